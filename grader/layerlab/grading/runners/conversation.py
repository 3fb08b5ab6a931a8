"""Talking to one worker, under limits that are enforced from outside it."""

import math
import signal
import sys
import time
from typing import Any

from layerlab.formats import codec
from layerlab.formats.limits import idle_seconds
from layerlab.formats.report import NATIVE_CODE, Fault, Report
from layerlab.grading.runners import clocks
from layerlab.grading.runners.fork_server import Process
from layerlab.grading.worker.channel import Channel

LONGEST_REPLY = 64 << 20
LONGEST_REPLY_TEXT = 4 << 20
POLL_SECONDS = 0.2
SEND_SECONDS = 60
# The worker's own watchdog knows the student's line, so it gets time to speak first.
GRACE_SECONDS = 1.0

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)
# What a process brings on itself. Any other signal may be another's doing.
_OWN_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGTRAP", "SIGSYS", "SIGALRM")
_WINDOWS_CRASHES, _WINDOWS_CTRL_C = 0xC0000000, 0xC000013A


class WorkerLost(Exception):
    def __init__(self, fault: Fault, output: str = "") -> None:
        self.fault, self.output = fault, output


class Conversation:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._channel = Channel(process.connection, LONGEST_REPLY)
        self._ended = False
        self.allow(0)

    def allow(self, cpu_seconds: float, silent_seconds: float = math.inf) -> None:
        """Start the clock for the next piece of work, and for each gap between its messages."""
        self._limit, self._silent_limit = cpu_seconds, silent_seconds
        self._last_poll = time.perf_counter()
        self._cpu_at_start = self._cpu_seen = clocks.cpu_seconds(self._process.pid)
        self._used_when_heard = self._watched_seconds = self._silent_seconds = 0.0
        self._idle_polls = 0
        self._queued_at_first_silence: float | None = None

    def used(self) -> float | None:
        """CPU seconds since `allow`, where those can be read."""
        now = clocks.cpu_seconds(self._process.pid)
        return None if now is None or self._cpu_at_start is None else now - self._cpu_at_start

    def send(self, *messages: bytes) -> None:
        self._process.connection.settimeout(SEND_SECONDS)
        try:
            self._channel.send(*messages)
        except OSError:
            raise self._died() from None
        self._process.connection.settimeout(POLL_SECONDS)

    def receive(self) -> dict[str, Any]:
        """The next event. Raises WorkerLost, or one of MALFORMED."""
        while True:
            try:
                data = self._channel.poll()
            except TimeoutError:
                data = None
                self._note_silence()
            except (EOFError, OSError):
                raise self._died() from None
            if data is None:
                self._enforce_limits()
                continue
            message: dict[str, Any] = codec.loads(data, LONGEST_REPLY_TEXT)
            if message["event"] == "done":
                return message
            if message["event"] == "stopped":
                raise self._stopped(message)
            self._idle_polls, self._used_when_heard = 0, self.used() or 0.0
            self._silent_seconds = 0.0
            self._enforce_limits()
            if message["event"] != "alive":
                return message

    def end(self) -> None:
        if not self._ended:
            self._ended = True
            self._process.discard()

    def _note_silence(self) -> None:
        now = clocks.cpu_seconds(self._process.pid)
        self._idle_polls = self._idle_polls + 1 if now is not None and now == self._cpu_seen else 0
        self._cpu_seen = now
        if self._queued_at_first_silence is None:
            self._queued_at_first_silence = clocks.queued_seconds(self._process.pid)

    def _enforce_limits(self) -> None:
        # A longer gap than a poll means that this process was paused, or the machine asleep.
        now = time.perf_counter()
        watched = min(now - self._last_poll, 2 * POLL_SECONDS)
        self._watched_seconds += watched
        self._silent_seconds += watched
        self._last_poll = now
        allowed = min(self._limit, self._used_when_heard + self._silent_limit)
        if (self.used() or 0.0) > allowed + GRACE_SECONDS:
            fault = Fault("timeout", stuck_in=NATIVE_CODE)
        elif self._cpu_at_start is None and self._silent_seconds > 2 * allowed + 10:
            # Without its CPU clock, a loop in native code cannot be told from a pause.
            fault = Fault("timeout", stuck_in=NATIVE_CODE, doubtful=True)
        elif self._watched_seconds > 10 * self._limit + 60:
            fault = Fault("timeout", doubtful=True)
        elif self._idle_polls * POLL_SECONDS > 2 * idle_seconds(self._limit):
            # Not even its watchdog runs, so something has paused it.
            fault = Fault("waiting", doubtful=True)
        else:
            return
        self.end()
        raise WorkerLost(fault)

    def _stopped(self, message: dict[str, Any]) -> WorkerLost:
        report = Report.parse({key: message[key] for key in ("fault", "output")})
        assert report.fault is not None
        if report.fault.kind == "waiting":
            # From within, code that is given no core looks just like code that sleeps.
            queued = clocks.queued_seconds(self._process.pid)
            allowed = (self._queued_at_first_silence or 0) + idle_seconds(self._limit) / 2
            report.fault.doubtful = queued is None or queued > allowed
        self.end()
        return WorkerLost(report.fault, report.output)

    def _died(self) -> WorkerLost:
        self._ended = True
        return WorkerLost(_cause_of_death(self._process.end()))


def _cause_of_death(code: int | None) -> Fault:
    if code is None:
        return Fault("crash", doubtful=True)
    if sys.platform == "win32":
        # Whoever ends a process there chooses its exit code.
        return Fault("crash", doubtful=0 < code < _WINDOWS_CRASHES or code == _WINDOWS_CTRL_C)
    name = {-number.value: number.name for number in signal.Signals}.get(code, "")
    if name == "SIGXCPU":
        return Fault("timeout", doubtful=True)  # A worker's lifetime limit, or the system's own.
    if code >= 0 or name in _OWN_SIGNALS:
        return Fault("crash", name=name)
    return Fault("crash", doubtful=True)
