"""The jobs that `session.call` can ask for. They run beside the student's code.

A confined worker cannot read this package, so all that a job needs is imported at the top. None of
it may hold an answer.
"""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import process_time
from typing import Any

import numpy as np

from layerlab.formats import codec
from layerlab.formats.codec import Array
from layerlab.grading.locating.hooks import LAB, Lab
from layerlab.grading.locating.patching import LiveCode, Undo, expression
from layerlab.grading.worker.loader import PACKAGE, Loader
from layerlab.kinds import driver
from layerlab.kinds.common.returned import Returned
from layerlab.kinds.common.trial import Setting, Trial

Job = Callable[[dict[str, Any], Loader, Setting], dict[str, Any]]
"""The request and the reply are plain data with arrays in it, as `formats.codec` takes."""

# Kept on the submission's package, so that it goes when the submission does.
_KEPT_AS = "__experiments__"


class _Enough(BaseException):
    """The one output that was asked for is settled."""


class _ShortTrial(Trial):
    """Ends once the output `until` is settled, and notes when each output was made."""

    until: str | None
    lab: Lab

    def perform(self, run: Callable[..., None], target: Any, inputs: Any) -> None:
        self.reseed()
        noting = np.errstate(all="call", under="ignore", call=self._note_warning)
        with suppress(_Enough), noting, self.step(""):
            run(target, inputs, self)

    def record(self, name: str, *arguments: Any, **options: Any) -> Array | None:
        if self.lab.events:
            self.lab.events.append([name, []])
        return super().record(name, *arguments, **options)

    @contextmanager
    def step(self, *names: str) -> Iterator[None]:
        enough = self.until in self.outputs or self.until in self.faults
        if not enough:
            with super().step(*names):
                try:
                    yield
                except _Enough:
                    enough = True
                except Exception:
                    # Describing an exception takes longer than most runs.
                    if not (enough := self.until in names):
                        raise
                    self.faults[str(self.until)] = {"kind": "exception"}
        if enough:
            raise _Enough


class _Experiments:
    def __init__(self, setup: dict[str, Any], loader: Loader, setting: Setting) -> None:
        self._task = codec.loads(setup["task"].tobytes())
        self._setting, self._lab = setting, Lab()
        modules = {f["path"]: sys.modules[f"{PACKAGE}.{n}"] for n, f in loader.files.items()}
        for module in modules.values():
            vars(module)[LAB] = self._lab
        self._code = LiveCode(modules, setup["units"])

    def run(self, order: dict[str, Any], seconds: float) -> dict[str, Any] | None:
        """Run one case on edited code. None if the edit does not compile."""
        lab, undo = self._lab, list[Undo]()
        self._code.reset()
        try:
            lab.start(order["fuel"], seconds)
            lab.edits = {number: expression(text) for number, text in order["expressions"]}
            for number, text in order["units"]:
                undo += self._code.replace(number, text)
        except Exception:
            return None
        else:
            return self._run(order, seconds)
        finally:
            for step in reversed(undo):
                step()

    def _run(self, order: dict[str, Any], seconds: float) -> dict[str, Any]:
        lab, calls, returned = self._lab, 0, Returned()

        def count(frame: Any, event: str, argument: Any) -> None:
            nonlocal calls
            calls += 1

        profiler = sys.getprofile()
        if order.get("priced"):
            sys.setprofile(count)
        try:
            for earlier in order.get("after", ()):
                self._trial(earlier, None, returned)
                lab.start(lab.fuel, seconds)
            trial = self._trial(order["case"], order["until"], returned)
        finally:
            if order.get("priced"):
                sys.setprofile(profiler if callable(profiler) else None)
        outputs = trial.outputs
        if trial.until:
            outputs = {name: array for name, array in outputs.items() if name == trial.until}
        reply: dict[str, Any] = {
            "outputs": outputs,
            "faults": trial.flaws | trial.faults,
            "warning": [],
        }
        reply |= {"fuel": lab.fuel, "nudges": lab.nudges, "calls": calls}
        if not order.get("traced"):
            return reply
        values = [[site, lab.counts[site], value] for site, value in lab.values.items()]
        scopes = [[number, scope] for number, scope in lab.scopes.items()]
        trace = {"events": lab.events, "scopes": scopes, "values": values, "entries": lab.entries}
        return reply | {"trace": trace | {"overwriters": lab.overwriters}}

    def _trial(self, index: int, until: str | None, returned: Returned) -> _ShortTrial:
        task, case = self._task, self._task["cases"][index]
        trial = _ShortTrial(self._setting, task["options"], case["seed"], returned)
        trial.until, trial.lab = until, self._lab
        target = self._setting.find(task["name"])
        trial.perform(driver(task["driver"]).run, target, _fresh(case["inputs"]))
        return trial


def _fresh(inputs: Any) -> Any:
    """Drivers guard the arrays that they lend, but a list or a dict could be changed for good."""
    if isinstance(inputs, dict):
        return {key: _fresh(value) for key, value in inputs.items()}
    if isinstance(inputs, list | tuple):
        return type(inputs)(map(_fresh, inputs))
    return inputs


def experiment(request: dict[str, Any], loader: Loader, setting: Setting) -> dict[str, Any]:
    """Make the runs in order, until they are done or `seconds` have passed."""
    start, kept = process_time(), vars(sys.modules[PACKAGE])
    replies = []
    with warnings.catch_warnings(action="ignore"):
        if "setup" in request:
            kept[_KEPT_AS] = _Experiments(request["setup"], loader, setting)
        for order in request["runs"]:
            if (left := request["seconds"] - (process_time() - start)) <= 0:
                break
            replies.append(kept[_KEPT_AS].run(order, min(left, order["seconds"])))
    return {"replies": replies, "seconds": process_time() - start, "process": os.getpid()}


JOBS: dict[str, Job] = {"experiment": experiment}
