"""One student's stored result, and the work that it is the result of."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from layerlab.classroom.reuse.environment import digest
from layerlab.errors import LayerlabError
from layerlab.formats.result import FORMAT as RESULT_FORMAT
from layerlab.formats.result import Result
from layerlab.formats.submission import SourceFile, Submission

WORK_FORMAT = 1
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Damaged(LayerlabError):
    """A stored file is missing or fails its checks. What it held can be made again."""


@dataclass(frozen=True)
class Work:
    """What was read from a hand-in."""

    submission: Submission
    answers: dict[int, str] = field(default_factory=dict)
    """The written answers, by the question's number."""

    def to_json(self) -> str:
        data = {"format": WORK_FORMAT, **asdict(self.submission), "answers": self.answers}
        return json.dumps(data)

    @classmethod
    def from_json(cls, text: str) -> "Work":
        data = json.loads(text)
        modules = {name: SourceFile(**_frozen(file)) for name, file in data.pop("modules").items()}
        answers = {int(number): answer for number, answer in data.pop("answers").items()}
        del data["format"]
        return cls(Submission(modules, **_frozen(data)), answers)


def _frozen(data: dict[str, Any]) -> dict[str, Any]:
    def as_tuples(value: Any) -> Any:
        return tuple(map(as_tuples, value)) if isinstance(value, list) else value

    return {name: as_tuples(value) for name, value in data.items()}


@dataclass
class Record:
    """A result, with what the class run knows of it. Earlier versions stored the result alone."""

    result: Result
    work: str = ""
    """The name under which the graded work is stored."""
    entries: list[str] = field(default_factory=list)
    """Where it lay in the download."""
    earlier: dict[str, float] = field(default_factory=dict)
    """The work that it replaced, oldest first, each with its score."""
    went_back: bool = False
    """This work had been replaced before, by the last of `earlier`, which scored more."""
    gave_up: bool = False
    """The work was not graded, through no fault of the student's."""
    locating: str = ""
    """A digest of all that decides the suspect lines."""

    def to_json(self) -> str:
        own = {name: value for name, value in vars(self).items() if name != "result"}
        data = self.result.to_dict() | {"class_run": own}
        return json.dumps(data | {"checksum": digest(data)})


def read_record(path: Path) -> Record:
    try:
        data = json.loads(path.read_bytes())
        checksum = data.pop("checksum", None)
        is_whole = checksum == digest(data) if checksum or "class_run" in data else None
        if is_whole is not False and data["format"] > RESULT_FORMAT:
            raise LayerlabError(f"{path} was written by a newer layerlab. Upgrade to read it.")
        record = Record(Result.from_dict(data), **data.get("class_run", {}))
        if is_whole or (is_whole is None and _adds_up(record.result, data)):
            return record
    except OSError as error:
        raise Damaged(f"Cannot read {path}: {error.strerror}.") from None
    except _MALFORMED:
        pass
    raise Damaged(f"{path} is damaged, or was edited. Run `layerlab grade` again to renew it.")


def _adds_up(result: Result, data: dict[str, Any]) -> bool:
    """The checks that are left for a result without a checksum."""
    aspects = [aspect for task in result.tasks for aspect in task.aspects]
    return (
        not any(name for part in (result, *result.tasks, *aspects) for name in _nulls(part))
        and (result.score, result.max_score) == (data["score"], data["max_score"])
        and all(0 <= task.score <= task.max_score + 1e-4 for task in result.tasks)
        and isinstance(result.identity, dict)
        and isinstance(result.student, str)
    )


def _nulls(part: Any) -> Iterator[str]:
    for item in fields(part):
        if getattr(part, item.name) is None and item.default is not None:
            yield item.name
