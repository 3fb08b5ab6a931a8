"""The work that a class run hands to an executor. A job needs a pack, and no disk."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from layerlab.classroom.reuse.runs import RememberingRunner
from layerlab.formats.pack import Pack, pack_from_bytes
from layerlab.formats.result import Result
from layerlab.formats.submission import Submission

if TYPE_CHECKING:
    from layerlab.grading.grader import Grader

Value_co = TypeVar("Value_co", covariant=True)


@dataclass(frozen=True)
class Options:
    """All that decides a grade, apart from the pack and the submission."""

    quick: bool = False
    timeout: float | None = None
    memory_mb: int | None = None
    require_sandbox: bool = False


@dataclass(frozen=True)
class Setup:
    """What another process needs for a workbench of its own."""

    pack_data: bytes
    given_sources: dict[str, str]
    options: Options

    def workbench(self) -> "Workbench":
        pack = pack_from_bytes(self.pack_data)
        pack.given_sources = self.given_sources
        return Workbench(pack, self.options)


class Workbench:
    """A grader that starts when it is first needed, and afresh after it was closed."""

    def __init__(self, pack: Pack, options: Options) -> None:
        self._pack = pack
        self._options = options
        self._grader: Grader | None = None
        self.runner = RememberingRunner()

    @property
    def grader(self) -> "Grader":
        from layerlab.grading.grader import Grader

        if self._grader is None:
            self._grader = Grader(self._pack, **asdict(self._options), runner=self.runner)
        return self._grader

    def close(self) -> None:
        self._grader = None
        self.runner.close()


class Job(Protocol[Value_co]):
    def run(self, bench: Workbench) -> Value_co: ...


class Graded(NamedTuple):
    result: Result
    costly_runs: bytes


@dataclass(frozen=True)
class GradeJob:
    submission: Submission
    costly_runs: bytes = b""
    """What this student's last grading left, so that a run that would be the same is not made."""

    def run(self, bench: Workbench) -> Graded:
        grader = bench.grader
        with bench.runner.remembering(self.costly_runs) as memory:
            result = grader.grade(self.submission, locate=False)
        return Graded(result, memory.to_bytes())


@dataclass(frozen=True)
class LocateJob:
    submission: Submission
    result: Result

    def run(self, bench: Workbench) -> Result:
        located = Result.from_dict(self.result.to_dict())
        bench.grader.locate(self.submission, located)
        return located
