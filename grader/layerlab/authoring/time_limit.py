"""Stopping an oracle or a known mistake that never returns."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from layerlab.errors import LayerlabError

TICK = 0.1
# Code that waits uses no CPU time, so the clock limits it too, loosely enough for a busy machine.
WALL_FACTOR = 10


class _TimeIsUp(KeyboardInterrupt):
    """An interrupt, since drivers record every other exception as the implementation's fault."""


@contextmanager
def within(cpu_seconds: float, what: str) -> Iterator[None]:
    """Limit a block's time, where there are timer signals: in the main thread, on POSIX."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return
    cpu, wall = time.thread_time() + cpu_seconds, time.monotonic() + WALL_FACTOR * cpu_seconds

    def look_at_the_clock(*unused: object) -> None:
        if time.thread_time() > cpu or time.monotonic() > wall:
            raise _TimeIsUp

    handler = signal.signal(signal.SIGALRM, look_at_the_clock)
    timer = signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
    try:
        yield
    except _TimeIsUp:
        raise LayerlabError(f"{what} did not finish within {cpu_seconds:g} CPU seconds.") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
