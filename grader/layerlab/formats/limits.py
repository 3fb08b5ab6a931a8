"""What one submission may use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    cpu_seconds: float = 10
    """For one ordinary task. Training and speed tasks carry their own."""
    memory_mb: int = 1024
    """On top of what the interpreter and its packages take before any student code runs."""
    output_characters: int = 2000
    """Kept for each task. The rest is discarded and costs nothing."""
    file_mb: int = 16
    """The largest file that may be written to the scratch folder."""


def idle_seconds(cpu_seconds: float) -> float:
    """For how many seconds code with this limit may sit idle before it counts as hung."""
    return min(max(cpu_seconds, 2), 10)
