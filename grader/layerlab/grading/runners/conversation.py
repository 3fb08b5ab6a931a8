"""Talking to one worker, under limits that are enforced from outside it."""

import signal
import time
from typing import Any

import safetensors

from layerlab.formats import codec
from layerlab.formats.limits import idle_seconds
from layerlab.formats.report import Fault, Report
from layerlab.grading.runners.fork_server import Process
from layerlab.grading.worker.channel import Channel

LONGEST_REPLY = 64 << 20
LONGEST_REPLY_TEXT = 4 << 20
POLL_SECONDS = 0.2
# The worker's own watchdog knows the student's line, so it gets time to speak first.
GRACE_SECONDS = 1.0

MALFORMED = (
    *(ValueError, KeyError, TypeError, IndexError, AttributeError, RecursionError, OverflowError),
    safetensors.SafetensorError,
)


class WorkerLost(Exception):
    def __init__(self, report: Report) -> None:
        self.report = report


class Conversation:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._channel = Channel(process.connection, LONGEST_REPLY)
        self._exit_code: int | None = None
        self._ended = False
        self.allow(0)

    def allow(self, cpu_seconds: float) -> None:
        """Start the clock for the next piece of work."""
        self._limit = cpu_seconds
        self._wall_at_start = time.monotonic()
        self._cpu_at_start = self._cpu_seen = self._process.cpu_seconds()
        self._idle_polls = 0

    def used(self) -> float:
        """CPU seconds since `allow`, or wall seconds where those cannot be read."""
        now = self._process.cpu_seconds()
        if now is None or self._cpu_at_start is None:
            return time.monotonic() - self._wall_at_start
        return now - self._cpu_at_start

    def send(self, *messages: bytes) -> None:
        self._process.connection.settimeout(60)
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
            message = codec.loads(data, LONGEST_REPLY_TEXT) if data is not None else None
            if message is not None and message["event"] == "stopped":
                self.end()
                raise WorkerLost(Report.parse({key: message[key] for key in ("fault", "output")}))
            self._enforce_limits()
            if message is not None:
                return message

    def end(self) -> int | None:
        if not self._ended:
            self._ended, self._exit_code = True, self._process.end()
        return self._exit_code

    def _note_silence(self) -> None:
        now = self._process.cpu_seconds()
        self._idle_polls = self._idle_polls + 1 if now is not None and now == self._cpu_seen else 0
        self._cpu_seen = now

    def _enforce_limits(self) -> None:
        wall = time.monotonic() - self._wall_at_start
        if self._cpu_at_start is None:
            late = wall > 4 * self._limit + 10
        else:
            late = self.used() > self._limit + GRACE_SECONDS or wall > 20 * self._limit + 60
        frozen = self._idle_polls * POLL_SECONDS > 2 * idle_seconds(self._limit)
        if late or frozen:
            self.end()
            raise WorkerLost(Report(fault=Fault("timeout" if late else "waiting")))

    def _died(self) -> WorkerLost:
        code = self.end() or 0
        name = {-number.value: number.name for number in signal.Signals}.get(code, "")
        kind = "timeout" if name == "SIGXCPU" else "crash"
        return WorkerLost(Report(fault=Fault(kind, name="" if name == "SIGKILL" else name)))
