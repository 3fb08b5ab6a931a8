"""Progress over the course, as text for a terminal."""

from collections.abc import Sequence

from layerlab.grading.views.pages import STATUS_WORDS
from layerlab.grading.views.terminal import Style
from layerlab.student.status import Progress, Standing, next_in
from layerlab.text import one_line, points

_BAR = 20
_GREEN, _RED, _DIM, _BOLD = "32", "31", "2", "1"


def status_text(course: Sequence[Progress], style: Style) -> str:
    """A bar for each assignment, the tasks of the one in hand, and what to do next."""
    following = next_in(course)
    width = max(len(progress.pack.assignment) for progress in course)
    lines = []
    for progress in course:
        lines.append(_summary(progress, width, style))
        if len(course) == 1 or (following and progress is following[0]):
            lines += [_step(step, style) for step in progress.steps]
    tasks = [task for progress in course for task in progress.tasks]
    passed = sum(task.status == "passed" for task in tasks)
    score, most = (points(sum(getattr(p, name) for p in course)) for name in ("score", "max_score"))
    lines += ["", f"{passed} of {len(tasks)} tasks pass, for {score} of {most} points."]
    if not all(task.is_current for task in tasks):
        lines += style.paragraph("* Checked before your last edit. `layerlab check` renews it.", "")
    for progress in course:
        if progress.missing:
            lines.append(f"To check {progress.pack.assignment}: pip install {progress.missing}")
    if following:
        lines += _advice(following[0].pack.assignment, following[1], style)
    else:
        lines.append("Nothing is left to write. `layerlab submit NAME` makes the zip to hand in.")
    return "\n".join(lines)


def _summary(progress: Progress, width: int, style: Style) -> str:
    filled = int(_BAR * progress.score / (progress.max_score or 1))
    full, empty = ("█", "░") if style.unicode else ("#", ".")
    bar = style.paint(full * filled, _GREEN) + style.paint(empty * (_BAR - filled), _DIM)
    score = f"{points(progress.score):>5} / {points(progress.max_score)}"
    line = f"{style.plain(progress.pack.assignment):<{width}}  {bar} {score}"
    if all(task.status == "passed" for task in progress.tasks):
        line += "  done" if all(task.is_current for task in progress.tasks) else "  done*"
    return line


def _step(step: Standing, style: Style) -> str:
    mark, colour = "·", _DIM
    if step.status == "passed":
        mark, colour = "✓", _GREEN
    elif step.is_attempted:
        mark, colour = "✗", _RED
    words = "not checked yet" if step.status == "unchecked" else STATUS_WORDS.get(step.status, "")
    if step.is_attempted and step.status == "not_started":
        words = "unfinished"
    if not step.is_current:
        words += "*"
    if step.leads_to:
        words = f"{words} (a step towards {step.leads_to}, for no points)"
    elif step.is_attempted:
        words = f"{words}, {points(step.score)} / {points(step.max_score)}"
    name = style.plain(one_line(step.name))
    return f"  {style.paint(style.plain(mark), colour)} {name:<26} {style.plain(words)}"


def _advice(assignment: str, step: Standing, style: Style) -> list[str]:
    commands = ["check"] if step.status == "unchecked" else ["read", "check", "hint"]
    heading = style.paint(style.plain(f"Next: {step.name}, in {assignment}"), _BOLD)
    return [
        "",
        heading,
        *(style.plain(f"  layerlab {command} {assignment} {step.name}") for command in commands),
    ]
