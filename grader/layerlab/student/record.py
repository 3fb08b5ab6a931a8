"""What a workspace remembers: the latest verdicts, and how many hints have been given."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.result import Result
from layerlab.formats.submission import Submission

FILE = ".layerlab/progress.json"
FORMAT = 1


@dataclass(frozen=True)
class Checked:
    status: str
    score: float
    work: str
    """A digest of the code and of the pack that gave this verdict."""


class Record:
    """Nothing here is precious, so a file that is damaged or cannot be written is no error.

    Without a workspace it lasts as long as the object.
    """

    def __init__(self, workspace: Path | None) -> None:
        self._path = workspace / FILE if workspace else None
        self.checked: dict[str, Checked] = {}
        """By `key`."""
        self.hints: dict[str, dict[str, int]] = {}
        """By `key` and aspect."""
        self._load()

    def remember(self, result: Result, submission: Submission) -> None:
        self._load()  # A watching check runs for hours, beside other commands.
        work = work_digest(submission, result.pack)
        for task in result.tasks:
            if task.status != "skipped" and result.final:
                checked = Checked(task.status, task.score, work)
                self.checked[key(result.assignment, task.name)] = checked
        self.save()

    def save(self) -> None:
        if self._path:
            checked = {name: asdict(verdict) for name, verdict in self.checked.items()}
            stored = {"format": FORMAT, "checked": checked, "hints": self.hints}
            with suppress(LayerlabError):
                write_atomically(self._path, json.dumps(stored))

    def _load(self) -> None:
        if self._path is None:
            return
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            stored = json.loads(self._path.read_bytes())
            if stored["format"] > FORMAT:
                self._path = None  # Leave it for the newer layerlab that wrote it.
                return
            self.checked = {
                name: Checked(str(item["status"]), float(item["score"]), str(item["work"]))
                for name, item in stored["checked"].items()
            }
            self.hints = {
                name: {aspect: max(0, int(count)) for aspect, count in counts.items()}
                for name, counts in stored["hints"].items()
            }


def key(assignment: str, task: str) -> str:
    return f"{assignment}/{task}"


def work_digest(submission: Submission, pack_digest: str) -> str:
    return f"{Submission(submission.modules).digest()[:16]}-{pack_digest[:16]}"
