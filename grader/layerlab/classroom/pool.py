"""Runs the jobs on this machine.

The standard library's pools outlive a killed parent, and one lost process fails all their jobs.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from layerlab.classroom.handins import Handin
from layerlab.classroom.jobs import Clerk, Marker, Options, Outcome, carry_out
from layerlab.errors import LayerlabError

if TYPE_CHECKING:
    from layerlab.pack import Pack

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from layerlab.classroom.job_process import main; main()"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_here(
    handins: list[Handin], clerk: Clerk, pack: "Pack", options: Options
) -> Generator[Outcome, None, None]:
    with contextlib.closing(Marker(pack, options)) as marker:
        for handin in handins:
            yield carry_out(clerk.prepare(handin), clerk, marker)


def run_in_processes(
    handins: list[Handin], download: Path, out_dir: Path, pack: "Pack", options: Options, count: int
) -> Generator[Outcome, None, None]:
    pending = iter(handins)
    finished: SimpleQueue[Outcome | Exception] = SimpleQueue()
    lanes = [_Lane((download, out_dir, pack.data, options)) for _ in range(count)]
    threads = [threading.Thread(target=lane.work, args=(pending, finished)) for lane in lanes]
    try:
        for thread in threads:
            thread.start()
        for _ in handins:
            if isinstance(outcome := finished.get(), Exception):
                raise outcome
            yield outcome
    except BaseException:
        for lane in lanes:
            lane.stop()
        raise
    finally:
        for thread in threads:
            if thread.is_alive():
                thread.join()


class _Lane:
    """Feeds one job process, and replaces it if it dies."""

    def __init__(self, setup: object) -> None:
        self._setup = setup
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._starting = threading.Lock()

    def work(self, pending: Iterator[Handin], finished: "SimpleQueue[Outcome | Exception]") -> None:
        try:
            for handin in pending:
                finished.put(self._carry_out(handin))
        except Exception as error:
            finished.put(error)
        finally:
            self._retire()

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
            if process := self._process:
                process.kill()

    def _carry_out(self, handin: Handin) -> Outcome:
        for failure in (None, None, "it twice ended the process that was grading it"):
            try:
                process = self._process or self._start()
                _send(process, (handin, failure))
                assert process.stdout is not None
                reply: Outcome | LayerlabError = pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                self._retire()
                continue
            if isinstance(reply, LayerlabError):
                raise reply
            return reply
        raise LayerlabError("The grading processes keep ending. Try again with --jobs 1.")

    def _start(self) -> "subprocess.Popen[bytes]":
        with self._starting:
            if self._stopped:
                raise LayerlabError("The run was stopped.")
            self._process = process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the parent alone.
            )
        _send(process, self._setup)
        return process

    def _retire(self) -> None:
        if process := self._process:
            process.communicate(pickle.dumps(None))
            self._process = None


def _send(process: "subprocess.Popen[bytes]", message: object) -> None:
    assert process.stdin is not None
    pickle.dump(message, process.stdin)
    process.stdin.flush()
