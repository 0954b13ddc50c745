"""The base of every stored value, and the errors of the domain."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    # Validators are built on first use, so a command pays only for the types that it meets.
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    def replace(self, **fields: object) -> Self:
        """A copy with other values in these fields."""
        if not fields.keys() <= self.__dict__.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(fields.keys() - self.__dict__.keys())}")
        return self.model_copy(update=fields)


class Refused(Exception):
    """What was asked cannot be done. The text is for the person: the cause, then the next step."""


class IllegalTransition(Exception):
    """A step that is in no transition table: a fault of Tapeline's, never of the person."""
