"""Runs the jobs on a Dask cluster. Code travels out and results back, so no disk is shared."""

import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from copy import copy
from typing import Any

from layerlab import __version__
from layerlab.classroom.executors.base import Failure, attempt
from layerlab.classroom.jobs import Job, Setup, Workbench
from layerlab.errors import LayerlabError
from layerlab.text import one_line

CONNECT_SECONDS = 10
WORKER_PATIENCE_SECONDS = 120
_JOBS_FOR_EACH_THREAD = 4
_POLL_SECONDS = 2

# On a Dask worker: each thread's warm grader, and the run that it belongs to.
_benches: dict[int, tuple[str, Workbench]] = {}


class Cluster:
    def __init__(self, setup: Setup, address: str) -> None:
        self.capacity = _JOBS_FOR_EACH_THREAD
        self._name = uuid.uuid4().hex
        self._address = address
        self._client = _connect(address)
        self._tickets: dict[Any, int] = {}
        self._news = threading.Event()
        self._workers_seen = time.monotonic()
        with self._minding_the_scheduler():
            # A task rather than scattered data: it can be made again when workers are lost.
            shared = self._client.submit(copy, setup, key=f"layerlab-pack-{self._name}")
            self._arguments = (shared, self._name, __version__)
            self._count_workers()

    def submit(self, ticket: int, job: Job[Any]) -> None:
        key = f"layerlab-job-{uuid.uuid4().hex}"
        with self._minding_the_scheduler():
            future = self._client.submit(_carry_out, job, *self._arguments, key=key)
        future.add_done_callback(lambda _: self._news.set())
        self._tickets[future] = ticket

    def next_finished(self) -> tuple[int, Any]:
        while True:
            with self._minding_the_scheduler():
                if time.monotonic() - self._workers_seen > _POLL_SECONDS:
                    self._count_workers()
                self._news.clear()
                for future in [future for future in self._tickets if future.done()]:
                    try:
                        value = future.result(timeout=_POLL_SECONDS)
                    except TimeoutError:
                        continue  # Its worker was lost with the result, which is being made again.
                    except (LayerlabError, CancelledError):
                        raise
                    except Exception as error:
                        value = Failure(f"the Dask workers failed on it ({error!r})")
                    return self._tickets.pop(future), value
            self._news.wait(_POLL_SECONDS)

    def close(self) -> None:
        if self._client.status == "running" and not self._tickets:
            with contextlib.suppress(OSError):
                self._client.run(_close_benches, self._name, on_error="ignore")
        self._client.close()

    @contextlib.contextmanager
    def _minding_the_scheduler(self) -> Iterator[None]:
        lost = LayerlabError(
            f"The Dask scheduler at {self._address} was lost. Run the same command to resume."
        )
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (OSError, CancelledError):
            raise lost from None

    def _count_workers(self) -> None:
        if threads := sum(self._client.nthreads().values()):
            self.capacity = _JOBS_FOR_EACH_THREAD * threads
            self._workers_seen = time.monotonic()
        elif time.monotonic() - self._workers_seen > WORKER_PATIENCE_SECONDS:
            raise LayerlabError(
                f"The Dask scheduler at {self._address} has no workers. Start one with "
                f"`dask worker {self._address}`, then run the same command to resume."
            )


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise LayerlabError("--scheduler needs Dask: install layerlab's `dask` extra.") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise LayerlabError(
            f"Cannot reach a Dask scheduler at {address}: {one_line(str(error))}"
        ) from None


def _carry_out(job: Job[Any], setup: Setup, run: str, version: str) -> Any:
    if version != __version__:
        raise LayerlabError(f"A Dask worker has layerlab {__version__}. Install {version} there.")
    thread = threading.get_ident()
    owner, bench = _benches.pop(thread, ("", None))
    if bench is None or owner != run:
        if bench is not None:
            bench.close()
        bench = setup.workbench()
    try:
        return attempt(job, bench)
    finally:
        _benches[thread] = (run, bench)


def _close_benches(run: str) -> None:
    for thread, (owner, _) in list(_benches.items()):
        if owner == run and (idle := _benches.pop(thread, None)):
            idle[1].close()
