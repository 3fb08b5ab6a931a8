"""Running the course's own code in this process. Never for a submission."""

import contextlib
import io
from types import ModuleType
from typing import Any

from layerlab import codec
from layerlab.catalog import load_interface
from layerlab.drivers.trial import Setting, run_cases
from layerlab.errors import LayerlabError
from layerlab.judge.report import Report
from layerlab.pack import Task


class LocalRunner:
    """Runs a known mistake, with the rest of the reference `module` around it."""

    def __init__(self, implementation: Any, module: ModuleType) -> None:
        self._implementation = implementation
        self._module = module

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        names = vars(self._module) | {task.name: self._implementation}
        setting = Setting(load_interface(), names.__getitem__)
        request = codec.loads(task.request) | {"probe": probe}
        with contextlib.redirect_stdout(io.StringIO()):
            return Report.parse({"cases": run_cases(self._implementation, request, setting)})

    def run_source(self, source: str, task: Task) -> Report:
        raise LayerlabError(f"{task.name} is timed, so it cannot have known mistakes.")
