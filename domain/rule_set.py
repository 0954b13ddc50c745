"""Holds the "Always" rules of one folder. The stream's id is the folder's place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from domain.event import Body, Event, State
from domain.policy import Rule
from domain.values import Refused


class RuleGranted(Event, name="rule.granted"):
    rule: Body[Rule | None] = None


class RuleRevoked(Event, name="rule.revoked"):
    number: int


@dataclass(frozen=True)
class RuleSet(State):
    KIND = "folder"

    rules: Mapping[int, Rule] = field(default_factory=dict)  # by a number that is never used again

    def evolve(self, event: Event) -> Self:
        match event:
            case RuleGranted(rule=Rule() as rule):
                return replace(self, rules={**self.rules, event.version: rule})
            case RuleRevoked():
                return replace(self, rules={key: rule for key, rule in self.rules.items() if key != event.number})
        return self


def grant(folder: RuleSet, rules: tuple[Rule, ...]) -> Iterator[Event]:
    yield from (RuleGranted(rule=rule) for rule in rules if rule not in folder.rules.values())


def revoke(folder: RuleSet, number: int) -> Iterator[Event]:
    if number not in folder.rules:
        raise Refused("There is no such rule any more. /permissions lists the current ones.")
    yield RuleRevoked(number=number)
