"""Tracks whether one day's spending budget was nearly or fully used. The stream's id is the local date."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from domain.event import Event, State

WARNING_SHARE = 0.8


class BudgetWarned(Event, name="budget.warned"):
    pass


class BudgetReached(Event, name="budget.reached"):
    pass


class BudgetLifted(Event, name="budget.lifted"):
    pass


@dataclass(frozen=True)
class Budget(State):
    KIND = "budget"

    warned: bool = False
    reached: bool = False
    lifted: bool = False

    def evolve(self, event: Event) -> Self:
        match event:
            case BudgetReached():
                return replace(self, warned=True, reached=True)
            case BudgetLifted():
                return replace(self, lifted=True)
        return replace(self, warned=True)


def measure(budget: Budget, share: float) -> Iterator[Event]:
    if budget.lifted:
        return
    if share >= 1 and not budget.reached:
        yield BudgetReached()
    elif share >= WARNING_SHARE and not budget.warned:
        yield BudgetWarned()


def lift(budget: Budget) -> Iterator[Event]:
    if not budget.lifted:
        yield BudgetLifted()
