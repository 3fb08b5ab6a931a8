"""One of the processes of `--jobs`. It takes jobs from its parent, and ends with it.

Both ends of these pipes are ours: student code runs in a fresh interpreter further down.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterable
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from layerlab.classroom.executors.base import attempt
from layerlab.errors import LayerlabError

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from layerlab.classroom.executors.job_process import main; main()"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class JobProcess:
    """The parent's side. It has a session of its own, so that Ctrl-C is for the parent alone."""

    def __init__(self, siblings: Iterable["JobProcess"] = ()) -> None:
        self._spawned: subprocess.Popen[bytes] | None = None
        # Forking saves importing everything again, but is safe only without other threads.
        if sys.platform == "linux" and threading.active_count() == 1:
            self._pid, self._requests, self._replies = _fork(siblings)
            return
        self._spawned = process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert process.stdin is not None and process.stdout is not None
        self._pid, self._requests, self._replies = process.pid, process.stdin, process.stdout

    def send(self, message: object) -> None:
        _send(self._requests, message)

    def receive(self) -> Any:
        return pickle.load(self._replies)

    def kill(self) -> None:
        if self._spawned:
            self._spawned.kill()
        else:
            os.kill(self._pid, signal.SIGKILL)

    def finish(self) -> None:
        """Ask it to end, and wait until it has."""
        with contextlib.suppress(OSError):
            self.send(None)
        if self._spawned:
            self._spawned.wait()
        else:
            os.waitpid(self._pid, 0)
        self.close_pipes()

    def close_pipes(self) -> None:
        self._replies.close()
        with contextlib.suppress(OSError):
            self._requests.close()


def _fork(siblings: Iterable[JobProcess]) -> tuple[int, IO[bytes], IO[bytes]]:
    requests, replies = os.pipe(), os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setsid()
            # A copy of the parent's end of a pipe would hide the parent's death.
            for sibling in siblings:
                sibling.close_pipes()
            os.close(requests[1])
            os.close(replies[0])
            _serve(os.fdopen(requests[0], "rb"), os.fdopen(replies[1], "wb"))
        finally:
            os._exit(1)
    os.close(requests[0])
    os.close(replies[1])
    return pid, os.fdopen(requests[1], "wb"), os.fdopen(replies[0], "rb")


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    _serve(sys.stdin.buffer, replies)


def _serve(requests: IO[bytes], replies: IO[bytes]) -> NoReturn:
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    try:
        if (setup := inbox.get()) is not None:
            with contextlib.closing(setup.workbench()) as bench:
                for job in iter(inbox.get, None):
                    _send(replies, attempt(job, bench))
    except LayerlabError as error:
        _send(replies, error)
    except BrokenPipeError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _listen(requests: IO[bytes], inbox: "SimpleQueue[Any]") -> None:
    """The pipe closes however the parent ends. The fork server then notices our end in turn."""
    try:
        while (request := pickle.load(requests)) is not None:
            inbox.put(request)
    except (EOFError, OSError, pickle.UnpicklingError):
        os._exit(1)
    inbox.put(None)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
