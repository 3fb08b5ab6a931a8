"""What `Grader` asks of a runner."""

from collections.abc import Callable
from typing import Any, Protocol

from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack
from layerlab.formats.report import LeftOut, Session
from layerlab.formats.submission import Submission

Progress = Callable[[str, int, float], None]
"""Told a training task's name, how many batches it has done, and its latest loss."""


class OpenSubmission(Session, Protocol):
    """A session, with what its runner has learnt in loading the submission."""

    protections: list[str]

    @property
    def left_out(self) -> list[LeftOut]: ...

    def call(self, job: str, request: dict[str, Any], cpu_seconds: float) -> dict[str, Any] | None:
        """The reply of a job in `locating.in_worker`, or None if it raised, hung or crashed.

        The reply is only the student's word. Successive calls share the loaded submission, until
        one gives None. Whatever they do to it, `run` starts from a fresh one.
        """

    def close(self) -> None: ...


class Runner(Protocol):
    def open(
        self, submission: Submission, pack: Pack, limits: Limits, progress: Progress | None = None
    ) -> OpenSubmission: ...

    def close(self) -> None:
        """Let go of whatever is kept from one submission to the next."""
