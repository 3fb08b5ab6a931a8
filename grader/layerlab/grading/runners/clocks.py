"""Reading another process's use of the processor, which it cannot misreport. Only on Linux."""

import sys
import time
from contextlib import suppress


def cpu_seconds(pid: int) -> float | None:
    """As the kernel counts them."""
    if sys.platform == "linux":
        with suppress(OSError):
            return time.clock_gettime((~pid << 3) | 2)  # As clock_getcpuclockid(3) does.
    return None


def queued_seconds(pid: int) -> float | None:
    """How long it has been ready to run but given no core."""
    if sys.platform == "linux":
        with suppress(OSError, IndexError), open(f"/proc/{pid}/schedstat", "rb") as file:
            return int(file.read().split()[1]) / 1e9
    return None
