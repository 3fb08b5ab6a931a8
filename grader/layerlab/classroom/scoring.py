"""Giving everyone in a plan a result, and grading only where the stored one no longer holds."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace

from layerlab.classroom.executors.base import Executor, Failure, run_jobs
from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.jobs import Graded, GradeJob, Options
from layerlab.classroom.moves import Moves
from layerlab.classroom.plan import Item
from layerlab.classroom.records import Record, Work
from layerlab.classroom.reuse.environment import digest, environment
from layerlab.classroom.stores import Store, Unreadable
from layerlab.classroom.suspects import copy_suspects, search_key, searched_with
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack
from layerlab.formats.submission import Submission
from layerlab.text import one_line


@dataclass(frozen=True)
class _Pending:
    item: Item
    work: Work
    name: str
    """Under which the work is stored."""
    key: str


class Scoring:
    """`before_change` is called before the first result is replaced or added."""

    def __init__(
        self,
        folder: GradedFolder,
        store: Store,
        pack: Pack,
        options: Options,
        before_change: Callable[[], None],
    ) -> None:
        self._folder, self._store, self._pack = folder, store, pack
        self._before_change = before_change
        self._settings = digest(pack.digest, asdict(options), environment(pack))
        self._search_settings = digest(searched_with(pack), asdict(options))
        self._moves = Moves(folder)
        self._given_up: list[tuple[_Pending, str]] = []
        self._advance: Callable[[Item], None] = lambda item: None
        self.graded = self.reused = 0
        self.unreadable: list[Unreadable] = []

    def run(
        self, items: list[Item], executor: Executor, progress: Callable[[int, int], None]
    ) -> None:
        done, total = 0, sum(len(item.people) for item in items)

        def advance(item: Item) -> None:
            nonlocal done
            done += len(item.people)
            progress(done, total)

        self._advance = advance
        progress(done, total)
        for pending, graded in run_jobs(executor, self._jobs(items)):
            if isinstance(graded, Failure):
                self._given_up.append((pending, graded.cause))
            else:
                self._record(pending, graded)
        stand_ins = [(pending, GradeJob(_not_graded(cause))) for pending, cause in self._given_up]
        for pending, graded in run_jobs(executor, stand_ins):
            if isinstance(graded, Failure):
                raise LayerlabError(f"Nothing can be graded here: {one_line(graded.cause)}.")
            self._record(pending, graded, gave_up=True)

    def _jobs(self, items: list[Item]) -> Iterator[tuple[_Pending, GradeJob]]:
        for item in items:
            if (pending := self._read(item)) is None:
                continue
            records = [self._folder.record(student) for student in item.people]
            if valid := next((r for r in records if r and _holds(r, pending.key)), None):
                for student, old in zip(item.people, records, strict=True):
                    self._store_for(student, pending, valid, old)
                self.reused += 0 if item.is_absent else len(item.people)
                self._advance(item)
            else:
                runs = self._folder.costly_runs(next(iter(item.people)))
                yield pending, GradeJob(pending.work.submission, runs)

    def _read(self, item: Item) -> _Pending | None:
        try:
            work = self._work_of(item)
        except Unreadable as error:
            self._store.confirm([])
            self.unreadable.append(error)
            return None
        except LayerlabError:
            raise
        except Exception as error:  # Even a fault of ours must not stop the class.
            self._store.confirm([])
            empty = _Pending(item, Work(Submission()), "", "")
            self._given_up.append((empty, f"reading it failed ({error!r})"))
            return None
        if work is None:
            self._advance(item)
            return None
        key = digest(work.submission.digest(), self._settings)
        return _Pending(item, work, self._folder.store_work(work), key)

    def _work_of(self, item: Item) -> Work | None:
        if not isinstance(item.source, str):
            return item.source.read(self._store, self._pack.modules)
        work = self._folder.work(item.source)
        if work is None and item.is_pinned:
            raise LayerlabError(
                f"The work pinned for {next(iter(item.people))} is damaged or gone from "
                f"{self._folder.path / 'work'}. Pin it again, or remove the pin."
            )
        return work

    def _record(self, pending: _Pending, graded: Graded, gave_up: bool = False) -> None:
        item, submission = pending.item, pending.work.submission
        try:
            # A folder that was being deleted may have been read when half of it was gone.
            self._store.confirm([] if isinstance(item.source, str) else item.source.entries)
        except Unreadable as error:
            self.unreadable.append(error)
            return
        result = replace(graded.result, key=pending.key, final=graded.result.final and not gave_up)
        locating = "" if gave_up else search_key(submission, result, self._search_settings)
        fresh = Record(result, gave_up=gave_up, locating=locating)
        for student in item.people:
            old = self._folder.record(student)
            if (
                locating
                and old
                and old.locating == locating
                and (was := self._folder.work(old.work))
            ):
                copy_suspects(old.result, was.submission, result, submission)
            if not gave_up:
                self._folder.store_costly_runs(student, graded.costly_runs)
            self._store_for(student, pending, fresh, old)
        self.graded += 0 if item.is_absent else len(item.people)
        self._advance(item)

    def _store_for(
        self, student: str, pending: _Pending, graded: Record, old: Record | None
    ) -> None:
        item = pending.item
        result = replace(graded.result, student=student, identity=item.people[student])
        new = Record(result, pending.name, gave_up=graded.gave_up, locating=graded.locating)
        if not isinstance(item.source, str):
            new.entries = [entry.location for entry in item.source.entries]
        if old:
            _carry_history(old, new, item)
        if old and old.to_json() == new.to_json():
            return
        self._before_change()
        if old and (old.result.key != result.key or not old.result.final):
            self._moves.note_replaced(old.result)
        self._folder.store(new)


def _holds(record: Record, key: str) -> bool:
    return record.result.key == key and record.result.final and bool(record.work)


def _carry_history(old: Record, new: Record, item: Item) -> None:
    new.entries = new.entries or old.entries
    new.earlier, new.went_back = dict(old.earlier), old.went_back
    if old.work and old.work != new.work:
        was_replaced = new.earlier.pop(new.work, None) is not None
        was_better = old.result.score > new.result.score and not old.result.review
        new.went_back = was_replaced and was_better and not new.gave_up
        new.earlier[old.work] = old.result.score
    if item.is_pinned:
        new.went_back = False


def _not_graded(cause: str) -> Submission:
    problem = f"This submission was not graded: {one_line(cause)}. The next run tries it again."
    return Submission(review=(problem,), problem=problem)
