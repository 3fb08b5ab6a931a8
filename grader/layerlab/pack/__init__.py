"""A pack: everything needed to grade one assignment, as data."""

from layerlab.pack.model import Case, Check, KnownMistake, Pack, Task
from layerlab.pack.storage import pack_from_bytes, read_pack, seal

__all__ = ["Case", "Check", "KnownMistake", "Pack", "Task", "pack_from_bytes", "read_pack", "seal"]
