"""What a class run asks of an executor. Only the run itself reads and writes files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from layerlab.classroom.jobs import Job, Workbench
from layerlab.errors import LayerlabError

Note = TypeVar("Note")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Failure:
    """In place of a job's value, where the fault is ours or the machine's."""

    cause: str


class Executor(Protocol):
    capacity: int
    """How many unfinished jobs keep it busy."""

    def submit(self, ticket: int, job: Job[Any]) -> None: ...

    def next_finished(self) -> tuple[int, Any]:
        """Wait for any job's ticket and value. A `LayerlabError` means that the run must stop."""

    def close(self) -> None:
        """Give up the unfinished jobs, and leave no process behind."""


def run_jobs(
    executor: Executor, jobs: Iterable[tuple[Note, Job[Value]]]
) -> Iterator[tuple[Note, Value | Failure]]:
    """Each job's note with its value, as they finish.

    Jobs are drawn only as there is room for them, so memory does not grow with the class.
    """
    unfinished: dict[int, Note] = {}

    def wait_until_fewer_than(count: int) -> Iterator[tuple[Note, Value | Failure]]:
        while len(unfinished) >= count:
            ticket, value = executor.next_finished()
            yield unfinished.pop(ticket), value

    for ticket, (note, job) in enumerate(jobs):
        unfinished[ticket] = note
        executor.submit(ticket, job)
        yield from wait_until_fewer_than(executor.capacity)
    yield from wait_until_fewer_than(1)


def attempt(job: Job[Value], bench: Workbench) -> Value | Failure:
    try:
        return job.run(bench)
    except LayerlabError:
        raise
    except Exception as error:  # Even a fault of ours must not stop the class.
        bench.close()
        return Failure(f"the grader failed ({error!r})")


class InThisProcess:
    capacity = 1

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._waiting: list[tuple[int, Job[Any]]] = []

    def submit(self, ticket: int, job: Job[Any]) -> None:
        self._waiting.append((ticket, job))

    def next_finished(self) -> tuple[int, Any]:
        ticket, job = self._waiting.pop(0)
        return ticket, attempt(job, self._bench)

    def close(self) -> None:
        self._bench.close()
