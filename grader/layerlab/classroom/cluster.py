"""Runs the jobs on a Dask cluster. Code travels out and results back, so no disk is shared."""

import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any

from layerlab import __version__
from layerlab.classroom.handins import Handin
from layerlab.classroom.jobs import Job, JobStore, Marker, Options, Outcome, given_up
from layerlab.errors import LayerlabError
from layerlab.formats.result import Result
from layerlab.formats.submission import Submission
from layerlab.text import one_line

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack

CONNECT_SECONDS = 10
WORKER_PATIENCE_SECONDS = 120
_JOBS_FOR_EACH_THREAD = 4
_POLL_SECONDS = 2

# On a Dask worker: each thread's warm grader, and the run that it belongs to.
_markers: dict[int, tuple[str, Marker]] = {}


def run_on_cluster(
    handins: list[Handin], job_store: JobStore, pack: "Pack", options: Options, address: str
) -> Generator[Outcome, None, None]:
    with _connect(address) as client:
        run = _Run(client, job_store, pack, options, address)
        try:
            for handin in handins:
                job = job_store.prepare(handin)
                if job_store.is_done(job):
                    yield Outcome(len(handin.students), reused=True)
                    continue
                run.submit(job)
                while len(run.in_flight) >= run.window:
                    yield from run.collect()
            while run.in_flight:
                yield from run.collect()
        except OSError:
            raise run.lost() from None
        with contextlib.suppress(OSError):
            client.run(_close_markers, run.name, on_error="ignore")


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


class _Run:
    """Keeps only a few jobs in flight for each thread, so memory does not grow with the class."""

    def __init__(
        self, client: Any, job_store: JobStore, pack: "Pack", options: Options, address: str
    ) -> None:
        self.name = uuid.uuid4().hex
        self.in_flight: dict[Any, Job] = {}
        self.window = _JOBS_FOR_EACH_THREAD
        self._client, self._job_store, self._address = client, job_store, address
        # A task rather than scattered data: the scheduler can make it again when workers are lost.
        pack_data = client.submit(bytes, pack.data, key=f"layerlab-pack-{self.name}")
        self._arguments = (pack_data, options, self.name, __version__)
        self._news = threading.Event()
        self._workers_seen = time.monotonic()
        self._count_workers()

    def submit(self, job: Job) -> None:
        key = f"layerlab-grade-{uuid.uuid4().hex}"
        future = self._client.submit(_grade, job.submission, *self._arguments, key=key)
        future.add_done_callback(lambda _: self._news.set())
        self.in_flight[future] = job

    def collect(self) -> Iterator[Outcome]:
        if self._client.status != "running":
            raise self.lost()
        if time.monotonic() - self._workers_seen > _POLL_SECONDS:
            self._count_workers()
        self._news.wait(_POLL_SECONDS)
        self._news.clear()
        for future in [future for future in self.in_flight if future.done()]:
            job = self.in_flight[future]
            try:
                result = future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                continue  # Its worker was lost with the result, which is being made again.
            except CancelledError:
                raise self.lost() from None
            except LayerlabError:
                raise
            except Exception as error:
                cause = one_line(repr(error))
                if not job.key:
                    raise LayerlabError(f"The Dask workers cannot grade: {cause}") from None
                del self.in_flight[future]
                self.submit(given_up(job.handin, f"the Dask workers failed on it ({cause})"))
                continue
            del self.in_flight[future]
            yield self._job_store.record(job, result)

    def lost(self) -> LayerlabError:
        return LayerlabError(
            f"The Dask scheduler at {self._address} was lost. Run the same command to resume."
        )

    def _count_workers(self) -> None:
        if threads := sum(self._client.nthreads().values()):
            self.window = _JOBS_FOR_EACH_THREAD * threads
            self._workers_seen = time.monotonic()
        elif time.monotonic() - self._workers_seen > WORKER_PATIENCE_SECONDS:
            raise LayerlabError(
                f"The Dask scheduler at {self._address} has no workers. Start one with "
                f"`dask worker {self._address}`, then run the same command to resume."
            )


def _grade(
    submission: Submission, pack_data: bytes, options: Options, run: str, version: str
) -> Result:
    from layerlab.formats.pack import pack_from_bytes

    if version != __version__:
        raise LayerlabError(f"A Dask worker has layerlab {__version__}. Install {version} there.")
    thread = threading.get_ident()
    owner, marker = _markers.pop(thread, ("", None))
    if marker is None or owner != run:
        if marker is not None:
            marker.close()
        marker = Marker(pack_from_bytes(pack_data), options)
    result = marker.grade(submission)
    _markers[thread] = (run, marker)
    return result


def _close_markers(run: str) -> None:
    for thread, (owner, _) in list(_markers.items()):
        if owner == run and (idle := _markers.pop(thread, None)):
            idle[1].close()
