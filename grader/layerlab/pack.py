"""The public names for packs."""

from layerlab.formats.pack import Case, Check, Pack, Task, read_pack

__all__ = ["Case", "Check", "Pack", "Task", "read_pack"]
