"""Results as HTML. A page's template is in `templates/`, in the room that writes it."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from layerlab.catalog import PACKAGE
from layerlab.formats.result import Result, TaskResult
from layerlab.text import points, printable

if TYPE_CHECKING:
    from jinja2 import Environment
    from markupsafe import Markup

STATUS_WORDS = {
    "passed": "passed",
    "wrong": "wrong",
    "error": "error",
    "timeout": "out of time",
    "not_started": "not started",
    "skipped": "skipped",
}
_CURVE_POINTS = 240


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(
            sorted(PACKAGE.glob("*/templates")) + sorted(PACKAGE.glob("*/*/templates"))
        ),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(points=points, words=_words, code=_code)
    environment.globals.update(status_words=STATUS_WORDS, plot=_plot)
    return environment


def _code(text: str) -> "Markup":
    """Escaped text, with what stands between backticks set as code."""
    from markupsafe import Markup, escape

    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _words(name: str) -> list[str]:
    """Where a task's name may break across lines."""
    return re.split(r"(?<=_)|(?<=[a-zA-Z]{2})(?=[A-Z][a-z]{2})", name)


def render_result(result: Result) -> str:
    """A whole result as self-contained HTML that takes on the colours of the page around it."""
    return render("fragment.html", result=result, tasks=result.tasks)


def render_tasks(tasks: Iterable[TaskResult]) -> str:
    """Like `render_result`, for single tasks and without the total."""
    return render("fragment.html", result=None, tasks=list(tasks))


def render_card(task: TaskResult) -> "Markup":
    """One task, for a page that has the styles."""
    card: Markup = vars(_environment().get_template("result.html").module)["cards"]([task])
    return card


@dataclass
class _Plot:
    """A learning curve in a box of 100 by 100, with y pointing down."""

    line: str
    low: str
    high: str
    count: int
    diverged_at: int | None


def _plot(losses: Sequence[float]) -> _Plot | None:
    bad = next((index for index, loss in enumerate(losses) if not abs(loss) < 1e300), None)
    finite = losses[:bad]
    if len(finite) < 2:
        return None
    low, high = min(0.0, *finite), max(finite)
    stride = math.ceil(len(finite) / _CURVE_POINTS)
    # The worst of each stretch is drawn, so that thinning hides no spike.
    stretches = (range(i, min(i + stride, len(finite))) for i in range(0, len(finite), stride))
    kept = sorted({0, len(finite) - 1, *(max(s, key=finite.__getitem__) for s in stretches)})
    line = " ".join(
        f"{100 * i / (len(losses) - 1):.1f},{100 * (high - finite[i]) / (high - low or 1):.1f}"
        for i in kept
    )
    return _Plot(line, f"{low:.3g}", f"{high:.3g}", len(losses), None if bad is None else bad + 1)
