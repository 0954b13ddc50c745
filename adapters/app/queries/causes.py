"""Follows an event back through the events that caused it."""

from adapters.app.ports.store import Log
from domain.event import Event
from domain.values import Refused


def causes(log: Log, position: int) -> list[Event]:
    """Returns the event, its cause, that one's cause, and so on."""
    if not (event := log.event(position)):
        raise Refused(f"There is no event {position}. The log has {log.head().position} events, numbered from 1.")
    found = [event]
    while event.cause and (earlier := log.position_of(event.cause)) and earlier < event.position:
        found.append(event := log.event(earlier) or event)
    return found
