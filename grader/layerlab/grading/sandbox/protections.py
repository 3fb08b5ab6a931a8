"""The names under which results record what the kernel enforced."""

from collections.abc import Iterable

_PHRASES = {
    "memory": "a memory limit",
    "file-size": "a limit on file size",
    "processes": "a ban on starting processes",
    "files": "protection of your files",
    "network": "a ban on network access",
    "signals": "protection of other processes",
}

FULL = tuple(_PHRASES)
"""A complete sandbox. A worker may also report "disk", which is a bonus and never required."""


def missing_protections(protections: Iterable[str]) -> list[str]:
    """What a sandbox lacks, as phrases that complete "Student code ran without ..."."""
    in_force = set(protections)
    return [phrase for name, phrase in _PHRASES.items() if name not in in_force]
