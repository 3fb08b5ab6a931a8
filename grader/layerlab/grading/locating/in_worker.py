"""The jobs that `session.call` can ask for. They run beside the student's code.

A confined worker cannot read this package, so all that a job needs is imported at the top. None of
it may hold an answer.
"""

from collections.abc import Callable
from typing import Any

from layerlab.grading.worker.loader import Loader
from layerlab.kinds.common.trial import Setting

Job = Callable[[dict[str, Any], Loader, Setting], dict[str, Any]]
"""The request and the reply are plain data with arrays in it, as `formats.codec` takes."""

JOBS: dict[str, Job] = {}
