"""Runs the jobs in several processes of this machine.

The standard library's pools outlive a killed parent, and one lost process fails all their jobs.
"""

import os
import pickle
import sys
import threading
from queue import SimpleQueue
from typing import Any

from layerlab.classroom.executors.base import Failure
from layerlab.classroom.executors.job_process import JobProcess
from layerlab.classroom.jobs import Job, Setup
from layerlab.errors import LayerlabError

_TRIES = 3

_Waiting = SimpleQueue[tuple[int, Job[Any]] | None]
_Finished = SimpleQueue[tuple[int, Any]]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Processes:
    """They start with the first job, so a run with nothing to do starts none."""

    def __init__(self, setup: Setup, count: int) -> None:
        self.capacity = 3 * count
        self._count = count
        self._setup = setup
        self._waiting: _Waiting = SimpleQueue()
        self._finished: _Finished = SimpleQueue()
        self._feeders: list[_Feeder] = []
        self._unfinished = 0

    def submit(self, ticket: int, job: Job[Any]) -> None:
        if not self._feeders:
            self._start()
        self._unfinished += 1
        self._waiting.put((ticket, job))

    def next_finished(self) -> tuple[int, Any]:
        ticket, value = self._finished.get()
        if isinstance(value, Exception):
            raise value
        self._unfinished -= 1
        return ticket, value

    def close(self) -> None:
        for feeder in self._feeders:
            if self._unfinished:
                feeder.stop()
            self._waiting.put(None)
        for feeder in self._feeders:
            if feeder.is_alive():
                feeder.join()

    def _start(self) -> None:
        processes: list[JobProcess] = []
        for _ in range(self._count):
            processes.append(JobProcess(siblings=processes))
        self._feeders = [_Feeder(p, self._setup, self._waiting, self._finished) for p in processes]
        for feeder in self._feeders:
            feeder.start()


class _Feeder(threading.Thread):
    """Feeds one job process, and replaces it if it dies."""

    def __init__(
        self, process: JobProcess, setup: Setup, waiting: _Waiting, finished: _Finished
    ) -> None:
        super().__init__()
        self._process: JobProcess | None = process
        self._setup, self._waiting, self._finished = setup, waiting, finished
        self._is_set_up = self._must_stop = False
        self._changing = threading.Lock()

    def run(self) -> None:
        try:
            for ticket, job in iter(self._waiting.get, None):
                self._finished.put((ticket, self._carry_out(job)))
        except Exception as error:
            self._finished.put((-1, error))
        finally:
            self._retire()

    def stop(self) -> None:
        with self._changing:
            self._must_stop = True
            if self._process:
                self._process.kill()

    def _carry_out(self, job: Job[Any]) -> Any:
        for _ in range(_TRIES):
            try:
                process = self._ready_process()
                process.send(job)
                return process.receive()
            except (EOFError, OSError, pickle.UnpicklingError):
                self._retire()
        return Failure(f"the process that was grading it ended {_TRIES} times")

    def _ready_process(self) -> JobProcess:
        with self._changing:
            if self._must_stop:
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
