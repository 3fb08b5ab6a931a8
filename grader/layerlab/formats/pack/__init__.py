"""A pack: everything needed to grade one assignment, as data."""

from layerlab.formats.pack.model import (
    Case,
    Check,
    Closeness,
    KnownMistake,
    Pack,
    Question,
    Task,
    TaskOptions,
    Traits,
)
from layerlab.formats.pack.storage import pack_from_bytes, read_pack, seal

__all__ = [
    "Case",
    "Check",
    "Closeness",
    "KnownMistake",
    "Pack",
    "Question",
    "Task",
    "TaskOptions",
    "Traits",
    "pack_from_bytes",
    "read_pack",
    "seal",
]
