"""Starting and ending worker processes."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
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
EXIT_SECONDS = 5
START_TRIES = 5


@dataclass
class Process:
    pid: int
    connection: socket.socket
    end: Callable[[], int | None]
    """Kill it with all that it started, and give its exit code, if that can be learnt."""
    discard: Callable[[], object]
    """The same, but it need not wait."""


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
            "forks": self._forks,
        }
        self._server: _Interpreter | None = None

    def start(self) -> Process:
        """A new worker. A server that was killed or paused is replaced."""
        for _ in range(START_TRIES):
            try:
                return self._fork() if self._forks else self._spawn()
            except (OSError, EOFError) as error:
                reason = self._close() or str(error) or "something keeps ending it"
            except BaseException:
                self.close()  # After Ctrl-C, an unread answer would be taken for the next one.
                raise
        raise LayerlabError(f"The worker could not start: {one_line(reason)}")

    def close(self) -> None:
        self._close()

    def _close(self) -> str:
        server, self._server = self._server, None
        return server.close() if server else ""

    def _fork(self) -> Process:
        server = self._server = self._server or _Interpreter(self._setup)
        ours, theirs = socket.socketpair()
        with theirs, contextlib.ExitStack() as unless_started:
            unless_started.enter_context(ours)
            socket.send_fds(server.control, [bytes(8)], [theirs.fileno()])
            pid = server.answer()
            unless_started.pop_all()

        def end(wait: bool = True) -> int | None:
            try:
                server.control.sendall((pid if wait else -pid).to_bytes(8, signed=True))
                return server.answer() if wait else None
            except BaseException as error:
                if server is self._server:
                    self.close()  # The kernel then ends its workers.
                if isinstance(error, OSError | EOFError):
                    return None
                raise
            finally:
                ours.close()

        return Process(pid, ours, end, lambda: end(wait=False))

    def _spawn(self) -> Process:
        worker = _Interpreter(self._setup)

        def end() -> int | None:
            worker.kill()
            worker.close()
            return worker.process.returncode

        return Process(worker.process.pid, worker.control, end, end)


class _Interpreter:
    """A fresh one that has been set up, with a temporary folder of its own."""

    def __init__(self, setup: dict[str, Any]) -> None:
        started: Interpreter = launch()
        self.process, self.control = started
        self._folder = ""
        try:
            self._folder = tempfile.mkdtemp(prefix="layerlab-")
            self.control.settimeout(STARTUP_SECONDS)
            channel = Channel(self.control)
            channel.send(json.dumps(setup | {"folder": self._folder}).encode())
            channel.receive()
        except (OSError, EOFError) as error:
            raise EOFError(self.close() or str(error)) from None
        except BaseException:
            self.kill()
            self.close()
            raise
        self.control.settimeout(ANSWER_SECONDS)

    def answer(self) -> int:
        data = self.control.recv(8)
        if len(data) < 8:
            raise EOFError
        return int.from_bytes(data, signed=True)

    def kill(self) -> None:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()

    def close(self) -> str:
        """End it, and give its last words."""
        self.control.close()
        try:
            words = self.process.communicate(timeout=EXIT_SECONDS)[1]
        except subprocess.TimeoutExpired:
            self.kill()
            words = self.process.communicate()[1]
        if self._folder:
            with contextlib.suppress(RecursionError):
                shutil.rmtree(self._folder, ignore_errors=True)
        return words.decode(errors="replace").strip().rpartition("\n")[2]
