"""What `assignments/<name>/tasks.py` defines, under the name `assignment`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from layerlab.authoring.kinds.base import Declaration


@dataclass
class Assignment:
    tasks: list[Declaration]
    order: float = 100
    """Its place in the course."""
    packages: Sequence[str] = ()
    """What students may import besides NumPy, tqdm and the standard library."""
    limits: dict[str, Any] = field(default_factory=dict)
    """Fields of `layerlab.limits.Limits` that differ from their defaults."""
