"""A thread that ends the worker when time is up, and can say where the time went.

This is the courteous limit. The judge enforces its own from outside, which nothing here can stop.
"""

import _thread
import os
import sys
from collections import Counter, deque
from collections.abc import Callable
from time import process_time, sleep
from typing import Any

from layerlab.formats.limits import idle_seconds
from layerlab.kinds.common.faults import Sources, stack

TICK = 0.05
# Code that is asleep uses almost no CPU time, so a CPU limit alone would never stop it.
IDLE_SHARE = 0.02


class Watchdog:
    def __init__(self, sources: Sources, report: Callable[[dict[str, Any]], None]) -> None:
        self._sources = sources
        self._report = report
        self._watched = _thread.get_ident()
        self._period: tuple[float, deque[float], Counter[str]] | None = None
        _thread.start_new_thread(self._watch, ())

    def allow(self, cpu_seconds: float) -> None:
        history: deque[float] = deque(maxlen=round(idle_seconds(cpu_seconds) / TICK))
        self._period = (process_time() + cpu_seconds, history, Counter())

    def rest(self) -> None:
        self._period = None

    def _watch(self) -> None:
        while True:
            sleep(TICK)
            if (period := self._period) is None:
                continue
            deadline, history, samples = period
            frames = stack(sys._current_frames().get(self._watched), self._sources)
            methods = [name for _, _, name in frames if "." in name and "<" not in name]
            samples.update(name.partition(".")[0] for name in methods[-1:])
            history.append(process_time())
            used = history[-1] - history[0]
            idle = len(history) == history.maxlen and used < IDLE_SHARE * TICK * len(history)
            if (idle or history[-1] > deadline) and period is self._period:
                slowest = "".join(name for name, _ in samples.most_common(1))
                kind = "waiting" if idle else "timeout"
                try:
                    self._report({"kind": kind, "frames": frames, "name": slowest})
                finally:
                    os._exit(0)
