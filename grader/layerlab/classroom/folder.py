"""The graded folder. Its files are the only state of a run, so any run can pick up from them."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from layerlab.classroom.names import same_name
from layerlab.classroom.records import Damaged, Record, Work, read_record
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.pack import Question

FORMAT = 1
Stored = TypeVar("Stored")


@dataclass
class LatestRun:
    """What the commands after `grade` need to know without the pack or the download."""

    assignment: str
    pack: str
    platform: str
    tasks: dict[str, float | None]
    """The points of each. A skipped task has none."""
    modules: dict[str, list[str]]
    catalogue: dict[str, list[str]]
    """The ids of each task's known mistakes."""
    questions: list[Question] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """Students with a result who were not in the download."""
    finished: bool = True
    """False while some results are of this run and others are not."""


@dataclass
class Pin:
    """Work that is graded for a student, whatever a download holds."""

    work: str
    identity: dict[str, Any]
    by: str
    why: str
    on: str


class GradedFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.results = path / "results"

    def students(self) -> list[str]:
        paths = self.results.glob("*.json")
        return sorted(path.stem for path in paths if not path.name.startswith("."))

    def result_path(self, student: str) -> Path:
        return self.results / f"{student}.json"

    def record(self, student: str) -> Record | None:
        """Nothing if it is missing or damaged, or is a copy of another student's."""
        try:
            record = read_record(self.result_path(student))
        except Damaged:
            return None
        return record if same_name(record.result.student, student) else None

    def store(self, record: Record) -> None:
        write_atomically(self.result_path(record.result.student), record.to_json())

    def retire(self, student: str) -> None:
        """Take a result out of the class, without destroying it."""
        path = self.result_path(student)
        write_atomically(self.path / "retired" / path.name, path.read_bytes())
        path.unlink()

    def work(self, name: str) -> Work | None:
        """Nothing if it is missing or damaged, or was graded before work was kept."""
        data = _read_if_there(self.path / "work" / f"{name}.json")
        return Work.from_json(data.decode()) if name == _name_of(data) else None

    def store_work(self, work: Work) -> str:
        data = work.to_json().encode()
        path = self.path / "work" / f"{_name_of(data)}.json"
        if _read_if_there(path) != data:
            write_atomically(path, data)
        return path.stem

    def costly_runs(self, student: str) -> bytes:
        return _read_if_there(self.path / ".runs" / student)

    def store_costly_runs(self, student: str, runs: bytes) -> None:
        if runs != self.costly_runs(student):
            write_atomically(self.path / ".runs" / student, runs)

    def latest_run(self) -> LatestRun | None:
        """Nothing for a folder that an earlier version wrote."""

        def build(data: dict[str, Any]) -> LatestRun:
            questions = [Question(**question) for question in data["questions"]]
            return replace(LatestRun(**data), questions=questions)

        return self.read("run.json", build, "Run `layerlab grade` again to renew it.")

    def store_latest_run(self, run: LatestRun) -> None:
        self.write("run.json", asdict(run))

    def is_finished(self) -> bool:
        run = self.latest_run()
        return run.finished if run else not (self.path / ".regrade").exists()

    def pins(self) -> dict[str, Pin]:
        def build(data: dict[str, Any]) -> dict[str, Pin]:
            return {student: Pin(**pin) for student, pin in data["pins"].items()}

        return self.read("pins.json", build, "Delete it, and pin the work again.") or {}

    def store_pins(self, pins: dict[str, Pin]) -> None:
        self.write("pins.json", {"pins": {student: asdict(pin) for student, pin in pins.items()}})

    def read(
        self, name: str, build: Callable[[dict[str, Any]], Stored], remedy: str
    ) -> Stored | None:
        """One of the folder's small files, or nothing if there is none."""
        path = self.path / name
        try:
            data = json.loads(path.read_bytes())
            if data.pop("format") > FORMAT:
                raise LayerlabError(f"{path} was written by a newer layerlab. Upgrade to read it.")
            return build(data)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise Damaged(f"{path} is damaged. {remedy}") from None

    def write(self, name: str, data: dict[str, Any]) -> None:
        write_atomically(self.path / name, json.dumps({"format": FORMAT} | data, indent=1))


def _name_of(work: bytes) -> str:
    return hashlib.sha256(work).hexdigest()[:32]


def _read_if_there(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
