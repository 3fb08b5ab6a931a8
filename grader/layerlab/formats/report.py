"""What a worker said, checked for form. Its content is still only the student's word."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Task

NATIVE_CODE = "<native code>"


class Frame(NamedTuple):
    path: str
    line: int
    function: str


@dataclass
class Fault:
    """Why there is no output: an exception, a missing return, a timeout, ..."""

    kind: str
    type: str = ""
    message: str = ""
    name: str = ""
    """What it is about: the undefined name, the missing package, the slowest layer."""
    frames: list[Frame] = field(default_factory=list)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    stuck_in: str = ""
    """For a timeout: the function whose call never returned, if there was one, or NATIVE_CODE."""
    hung_task: str = ""
    """The earlier task that hung in the same function. Only the runner sets this."""
    doubtful: bool = False
    """The machine may be to blame, though it was tried again. Only the runner sets this."""

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Fault":
        texts = [_text(data.get(key, ""), 600) for key in ("kind", "type", "message", "name")]
        shapes = list(data.get("shapes", {}).items())[:8]
        return cls(
            *texts,  # type: ignore[arg-type]
            frames=[_frame(frame) for frame in data.get("frames", [])[-8:]],  # type: ignore[misc]
            shapes={_text(name): tuple(_number(n) for n in shape[:8]) for name, shape in shapes},
            stuck_in=_text(data.get("stuck_in", "")),
        )


@dataclass
class LeftOut:
    """A top-level statement that did not run to its end."""

    path: str
    line: int
    defines: str
    fault: Fault

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "LeftOut":
        place = _frame([data["path"], data["line"], data["defines"]])
        return cls(*place, Fault.parse(data["fault"]))


@dataclass
class CaseReport:
    outputs: dict[str, Array]
    faults: dict[str, Fault]
    warning: tuple[str, list[Frame]] | None = None

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "CaseReport":
        outputs, warning = data["outputs"], data["warning"]
        for array in outputs.values():
            if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
                raise ValueError("an output is not an array of real numbers")
        return cls(
            outputs,
            {name: Fault.parse(fault) for name, fault in data["faults"].items()},
            (_text(warning[0]), [_frame(frame) for frame in warning[1][:1]]) if warning else None,
        )


@dataclass
class Report:
    """One run of one task."""

    cases: list[CaseReport] = field(default_factory=list)
    fault: Fault | None = None
    """What cost the whole task."""
    places: dict[str, Frame] = field(default_factory=dict)
    """Where each method is written; a function is under ""."""
    output: str = ""
    cpu_seconds: float = 0.0
    """Measured from outside the worker where the system allows it, and else by the worker."""

    @property
    def faults(self) -> list[Fault]:
        """What cost the whole task, or else the faults of all its cases."""
        if self.fault:
            return [self.fault]
        return [fault for case in self.cases for fault in case.faults.values()]

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Report":
        return cls(
            [CaseReport.parse(case) for case in data.get("cases", [])],
            Fault.parse(data["fault"]) if "fault" in data else None,
            {name: _frame(frame) for name, frame in data.get("places", {}).items()},
            _text(data.get("output", ""), 20_000),
        )


class Session(Protocol):
    """Runs tasks on one submission."""

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        """With `alone`, in a worker that runs nothing else. With `probe`, the driver's `probe`."""

    def run_source(self, source: str, task: Task) -> Report:
        """Run the task on this module instead, in a worker that never holds student code."""


def _text(value: Any, longest: int = 200) -> str:
    if not isinstance(value, str):
        raise ValueError("text was expected")
    return value[:longest]


def _number(value: Any) -> int:
    if not isinstance(value, int) or not 0 <= value < 2**63:
        raise ValueError("a whole number was expected")
    return value


def _frame(data: list[Any]) -> Frame:
    path, line, function = data
    return Frame(_text(path, 2000), _number(line), _text(function))
