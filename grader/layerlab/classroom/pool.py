"""Runs the jobs on this machine.

The standard library's pools outlive a killed parent, and one lost process fails all their jobs.
"""

import contextlib
import os
import pickle
import sys
import threading
from collections.abc import Generator, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from layerlab.classroom.handins import Handin
from layerlab.classroom.job_process import JobProcess
from layerlab.classroom.jobs import JobStore, Marker, Options, Outcome, carry_out
from layerlab.errors import LayerlabError

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_here(
    handins: list[Handin], job_store: JobStore, pack: "Pack", options: Options
) -> Generator[Outcome, None, None]:
    with contextlib.closing(Marker(pack, options)) as marker:
        for handin in handins:
            yield carry_out(job_store.prepare(handin), job_store, marker)


def run_in_processes(
    handins: list[Handin], download: Path, out_dir: Path, pack: "Pack", options: Options, count: int
) -> Generator[Outcome, None, None]:
    pending = iter(handins)
    finished: SimpleQueue[Outcome | Exception] = SimpleQueue()
    processes: list[JobProcess] = []
    for _ in range(count):
        processes.append(JobProcess(siblings=processes))
    lanes = [_Lane(process, (download, out_dir, pack.data, options)) for process in processes]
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

    def __init__(self, process: JobProcess, setup: object) -> None:
        self._process: JobProcess | None = process
        self._setup = setup
        self._is_set_up = self._stopped = False
        self._changing = threading.Lock()

    def work(self, pending: Iterator[Handin], finished: "SimpleQueue[Outcome | Exception]") -> None:
        try:
            for handin in pending:
                finished.put(self._carry_out(handin))
        except Exception as error:
            finished.put(error)
        finally:
            self._retire()

    def stop(self) -> None:
        with self._changing:
            self._stopped = True
            if self._process:
                self._process.kill()

    def _carry_out(self, handin: Handin) -> Outcome:
        for failure in (None, None, "it twice ended the process that was grading it"):
            try:
                process = self._ready_process()
                process.send((handin, failure))
                reply: Outcome | LayerlabError = process.receive()
            except (EOFError, OSError, pickle.UnpicklingError):
                self._retire()
                continue
            if isinstance(reply, LayerlabError):
                raise reply
            return reply
        raise LayerlabError("The grading processes keep ending. Try again with --jobs 1.")

    def _ready_process(self) -> JobProcess:
        with self._changing:
            if self._stopped:
                raise LayerlabError("The run was stopped.")
            process = self._process = self._process or JobProcess()
        if not self._is_set_up:
            process.send(self._setup)
            self._is_set_up = True
        return process

    def _retire(self) -> None:
        with self._changing:
            process, self._process, self._is_set_up = self._process, None, False
        if process:
            process.finish()
