"""Defines the channel names, error code and lock keys that all machines share."""

from zlib import crc32

APPENDED = "stored_events"  # the channel of eventsourcing's recorder
PREVIEWS = "tapeline_previews"
STALE_EPOCH = "TL001"  # an SQLSTATE
LOCKS = 0x74617065  # the first half of each advisory lock's key
WRITING, LEADING = 0, 1


def presence(machine: str) -> int:
    return crc32(machine.encode()) % (2**31 - 2) + 2
