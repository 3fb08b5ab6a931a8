"""Reading another process's use of the processor, which it cannot misreport."""

import sys
import time
from contextlib import suppress

# Windows charges CPU time in whole ticks of its clock.
CPU_TICK = 1 / 64 if sys.platform == "win32" else 0.0


def cpu_seconds(pid: int) -> float | None:
    """As the kernel counts them. None if they cannot be read."""
    if sys.platform == "linux":
        with suppress(OSError):
            return time.clock_gettime((~pid << 3) | 2)  # As clock_getcpuclockid(3) does.
    else:
        import psutil

        with suppress(psutil.Error, OSError):
            times = psutil.Process(pid).cpu_times()
            return float(times.user + times.system)
    return None


def queued_seconds(pid: int) -> float | None:
    """How long it has been ready to run but given no core. Only Linux says."""
    if sys.platform == "linux":
        with suppress(OSError, IndexError), open(f"/proc/{pid}/schedstat", "rb") as file:
            return int(file.read().split()[1]) / 1e9
    return None
