"""What one submission may use."""

from dataclasses import dataclass

# The same work takes more CPU time on a busy machine, whose cores and caches are shared. So work
# counts if it ends within MARGIN times its limit. Only at HOPELESS times the limit is it stopped,
# since by then no load explains it. What ends in between is in doubt.
MARGIN, HOPELESS = 1.5, 2.0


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
    """For how many seconds code that is stopped after this CPU time may sit idle."""
    return min(max(cpu_seconds / HOPELESS, 2), 10)
