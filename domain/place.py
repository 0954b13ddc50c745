"""Joins and splits places.

A place names a folder together with its machine: `MACHINE:/path`, or just the path on the machine that began the log.
"""


def placed(machine: str, path: str) -> str:
    return f"{machine}:{path}" if machine else path


def parts(place: str) -> tuple[str, str]:
    """Splits a place into its machine and its path."""
    machine, found, path = place.partition(":/")
    return (machine, f"/{path}") if found and "/" not in machine else ("", place)
