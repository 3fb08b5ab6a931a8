"""A thread that ends the worker when time is up, and can say where the time went.

This is the courteous limit. The judge enforces its own from outside, which nothing here can stop.
"""

import _thread
import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Mapping
from time import perf_counter, process_time, sleep
from types import FrameType
from typing import Any

from layerlab.formats.limits import idle_seconds
from layerlab.kinds.common.faults import Sources, stack

TICK = 0.05
# Code that is asleep uses almost no CPU time, so a CPU limit alone would never stop it.
IDLE_SHARE = 0.02
# Windows charges CPU time in whole ticks of its clock.
CPU_TICK = 1 / 64 if sys.platform == "win32" else 0.0


class Period:
    """One piece of work under one limit, as seen at each tick."""

    def __init__(self, cpu_seconds: float, call_limits: Mapping[str, float]) -> None:
        self.start, self._wall_at_start = process_time(), perf_counter()
        self.cpu_seconds, self.call_limits = cpu_seconds, call_limits
        self.history: deque[float] = deque(maxlen=round(idle_seconds(cpu_seconds) / TICK))
        self.classes: dict[str, int] = {}
        self.calls: dict[FrameType, float] = {}
        """The student's calls under way, innermost first, and when each was first seen."""

    def used(self) -> float:
        """CPU seconds. Within one tick of a coarse CPU clock, the wall clock is the finer."""
        cpu, wall = process_time() - self.start, perf_counter() - self._wall_at_start
        return min(wall, cpu + CPU_TICK)

    def observe(self, frame: FrameType | None, sources: Sources) -> None:
        self.history.append(now := process_time())
        earlier, self.calls = self.calls, {}
        while frame is not None:
            if frame.f_code.co_filename in sources:
                self.calls[frame] = earlier.get(frame, now)
            frame = frame.f_back
        for name in (frame.f_code.co_qualname for frame in self.calls):
            if "." in name and "<" not in name:
                owner = name.partition(".")[0]
                self.classes[owner] = self.classes.get(owner, 0) + 1
                break

    def fault(self) -> dict[str, Any] | None:
        now, ticks = self.history[-1], len(self.history)
        ages = [(frame.f_code.co_qualname, now - since) for frame, since in self.calls.items()]
        for name, age in ages:
            if name in self.call_limits and age > self.call_limits[name]:
                return {"kind": "timeout", "stuck_in": name}
        if ticks == self.history.maxlen and now - self.history[0] < IDLE_SHARE * TICK * ticks:
            return {"kind": "waiting"}
        if now - self.start > self.cpu_seconds:
            stuck = (name for name, age in ages if age > self.cpu_seconds / 2)
            return {"kind": "timeout", "stuck_in": next(stuck, "")}
        return None


class Watchdog:
    """While `held_up()`, the worker waits for the judge, which is no fault of the code's."""

    def __init__(
        self, sources: Sources, send: Callable[..., None], held_up: Callable[[], bool]
    ) -> None:
        self._sources, self._send, self._held_up = sources, send, held_up
        self._watched = _thread.get_ident()
        self._period: Period | None = None
        # A thread that started late would be taken for one that a task had left running.
        started = _thread.allocate_lock()
        started.acquire()
        _thread.start_new_thread(self._watch, (started.release,))
        started.acquire()

    def allow(self, cpu_seconds: float, call_limits: Mapping[str, float] | None = None) -> None:
        """`call_limits` has the CPU seconds for any one call of some functions, by name."""
        self._period = Period(cpu_seconds, call_limits or {})

    def rest(self) -> float:
        """Stop watching, and give the CPU seconds used since `allow`."""
        period, self._period = self._period, None
        return period.used() if period else 0.0

    def _watch(self, report_start: Callable[[], None]) -> None:
        report_start()
        while True:
            sleep(TICK)
            if (period := self._period) is not None and not self._held_up():
                self._check(period)

    def _check(self, period: Period) -> None:
        frame = sys._current_frames().get(self._watched)
        period.observe(frame, self._sources)
        if (fault := period.fault()) and period is self._period:
            slowest = "".join(name for name, _ in Counter(period.classes).most_common(1))
            fault |= {"frames": stack(frame, self._sources), "name": slowest}
            try:
                self._send(event="stopped", fault=fault)
            finally:
                os._exit(0)
        if period.call_limits:
            # Native code that never returns keeps this thread from running: the judge listens.
            self._send(event="alive")
