"""Resource limits, on the platforms that have them."""

import math
import mmap
import os
import sys
import time

from layerlab.formats.limits import Limits

if sys.platform != "win32":
    import resource

_MB = 2**20
_OPEN_FILES = 256


def lower(name: str, soft: int, hard: int | None = None) -> bool:
    """Set a limit for good. One that is already stricter stays."""
    if sys.platform == "win32":
        return False
    try:
        limit = getattr(resource, name)
        ceiling = resource.getrlimit(limit)[1]
        hard = soft if hard is None else hard
        if ceiling != resource.RLIM_INFINITY:
            soft, hard = min(soft, ceiling), min(hard, ceiling)
        resource.setrlimit(limit, (soft, hard))
    except (AttributeError, OSError, OverflowError, ValueError):
        return False
    return True


def enforce(limits: Limits, cpu_seconds: float) -> set[str]:
    protections = set()
    if _limit_memory(limits.memory_mb * _MB):
        protections.add("memory")
    if lower("RLIMIT_FSIZE", limits.file_mb * _MB):
        protections.add("file-size")
    if math.isfinite(cpu_seconds):
        seconds = max(1, math.ceil(time.process_time() + cpu_seconds))
        lower("RLIMIT_CPU", seconds, seconds + 1)
    lower("RLIMIT_CORE", 0)
    if sys.platform == "darwin":
        lower("RLIMIT_NPROC", 0)  # On Linux this would forbid threads as well.
    return protections


def limit_open_files() -> None:
    """Bounds the memory that the kernel holds in pipes, which no other limit counts."""
    lower("RLIMIT_NOFILE", _OPEN_FILES)


def _limit_memory(allowance: int) -> bool:
    try:
        descriptor = os.open("/proc/self/statm", os.O_RDONLY)
    except OSError:
        return False
    in_use = int(os.read(descriptor, 100).split()[0]) * mmap.PAGESIZE
    os.close(descriptor)
    if not lower("RLIMIT_AS", in_use + allowance):
        return False
    # Emulated kernels accept the limit without applying it.
    try:
        mmap.mmap(-1, allowance + 16 * _MB).close()
    except OSError:
        return True
    return False
