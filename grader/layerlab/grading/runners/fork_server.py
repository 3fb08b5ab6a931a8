"""Starting and ending worker processes."""

import contextlib
import json
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from layerlab.errors import LayerlabError
from layerlab.formats.limits import Limits
from layerlab.grading.worker.channel import Channel
from layerlab.grading.worker.launch import Interpreter, launch
from layerlab.text import one_line

STARTUP_SECONDS = 300
ANSWER_SECONDS = 30


@dataclass
class Process:
    pid: int
    connection: socket.socket
    end: Callable[[], int | None]
    """Kill it with all that it started, and give its exit code."""

    def cpu_seconds(self) -> float | None:
        """As the kernel counts them. None where another process's clock cannot be read."""
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                return time.clock_gettime((~self.pid << 3) | 2)  # As clock_getcpuclockid(3) does.
        return None


class ForkServer:
    """On Linux it forks workers from one warm server. Elsewhere each is a fresh interpreter."""

    def __init__(self, packages: list[str], drivers: dict[str, list[str]], limits: Limits) -> None:
        portable = os.environ.get("LAYERLAB_SANDBOX") == "portable"
        self._forks = sys.platform == "linux" and not portable
        self._setup = {
            "packages": packages,
            "drivers": drivers,
            "limits": asdict(limits),
            "portable": portable,
        }
        self._server: Interpreter | None = None

    def start(self) -> Process:
        if not self._forks:
            return self._spawn()
        try:
            return self._fork()
        except (OSError, EOFError):
            self.close()  # Where signals cannot be blocked, a submission may have killed it.
            return self._fork()

    def close(self) -> None:
        if self._server:
            (process, control), self._server = self._server, None
            control.close()
            try:
                process.communicate(timeout=5)
            except Exception:
                process.kill()
                process.communicate()

    def _fork(self) -> Process:
        server = self._server = self._server or _interpreter(self._setup)
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(server[1], [b"start"], [theirs.fileno()])
        pid = _answer(server[1])

        def end() -> int | None:
            ours.close()
            try:
                server[1].sendall(pid.to_bytes(8))
                return _answer(server[1])
            except (OSError, EOFError):
                _kill_group(pid)
                self.close()
                return None

        return Process(pid, ours, end)

    def _spawn(self) -> Process:
        scratch = tempfile.mkdtemp(prefix="layerlab-")
        process, connection = _interpreter(self._setup | {"scratch": scratch})

        def end() -> int | None:
            _kill_group(process.pid)
            process.kill()
            connection.close()
            if process.stderr:
                process.stderr.close()
            code = process.wait()
            with contextlib.suppress(RecursionError):
                shutil.rmtree(scratch, ignore_errors=True)
            return code

        return Process(process.pid, connection, end)


def _interpreter(setup: dict[str, Any]) -> Interpreter:
    process, control = launch()
    control.settimeout(STARTUP_SECONDS)
    try:
        channel = Channel(control)
        channel.send(json.dumps(setup).encode())
        channel.receive()
    except (OSError, EOFError):
        control.close()
        process.kill()
        reason = process.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
        raise LayerlabError(f"The worker could not start: {one_line(reason)}") from None
    control.settimeout(ANSWER_SECONDS)
    return process, control


def _answer(control: socket.socket) -> int:
    data = control.recv(8)
    if len(data) < 8:
        raise EOFError
    return int.from_bytes(data, signed=True)


def _kill_group(pid: int) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
