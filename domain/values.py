"""Defines the base class of stored values, and the domain's errors."""

from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:  # mypy checks the field names that this function is given
    from dataclasses import replace as replace
else:

    def replace(state, /, **fields):
        """Does what `dataclasses.replace` does, many times faster on a state with many fields."""
        copy = object.__new__(type(state))
        copy.__dict__.update(state.__dict__, **fields)
        return copy


class Value(BaseModel):
    # Validators are built on first use, so that a CLI command builds only those it needs.
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    def replace(self, **fields: object) -> Self:
        """Returns a copy with new values in these fields."""
        if not fields.keys() <= self.__dict__.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(fields.keys() - self.__dict__.keys())}")
        return self.model_copy(update=fields)


class Refused(Exception):
    """A request cannot be carried out. The text is shown to the person: the cause, then the next step."""


class IllegalTransition(Exception):
    """An event is not allowed in the current phase. This is a bug in Tapeline, never the person's mistake."""
