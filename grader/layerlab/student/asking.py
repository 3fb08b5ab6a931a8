"""Asking for a hint, in a terminal or a notebook: check the task, choose, and remember."""

from pathlib import Path

from layerlab.formats.pack import Pack, Task
from layerlab.formats.submission import Submission
from layerlab.grading.grader import Grader
from layerlab.grading.views.terminal import Style
from layerlab.student.hints import Help, next_hint, read_hints
from layerlab.student.record import Record, key
from layerlab.student.stages import steps_of
from layerlab.text import listing


def ask(
    pack: Pack, task: Task, submission: Submission, template: Path, record: Record, advance: bool
) -> tuple[Help, list[str]]:
    """The help for a task, and those of its stages that do not pass yet."""
    stages = [stage.name for stage, to in steps_of(pack, template) if to == task.name]
    # A slow task is not run, but a fault in what it builds on is the likeliest trouble.
    needs = task.needs if task.slow else []
    with Grader(pack, quick=True) as grader:
        checked = grader.grade(submission, tasks=[task.name, *stages, *needs], locate=False)
    results = {result.name: result for result in checked.tasks}
    given = record.hints.setdefault(key(pack.assignment, task.name), {})
    help_ = next_hint(read_hints(template, pack.assignment), results[task.name], given, advance)
    if help_.hints:
        given[help_.aspect] = len(help_.hints)
        record.save()
    earlier = [name for name in (*stages, *needs) if results[name].failed]
    return help_, [] if help_.result.status == "passed" else earlier


def closing_words(help_: Help, earlier: list[str]) -> list[str]:
    words = []
    if earlier:
        words.append(f"Start smaller, by getting {listing(earlier)} to pass.")
    if len(help_.hints) < help_.total:
        words.append("Think it over, then ask again for the next hint.")
    elif help_.hints:
        words.append("That was the last hint. Now follow the lesson's example by hand.")
    elif help_.result.status != "passed":
        words.append("This task has no hints. Follow the lesson's example by hand.")
    return words


def help_text(help_: Help, earlier: list[str], style: Style) -> str:
    heading = f"{help_.result.name}: {help_.aspect}" if help_.aspect else help_.result.name
    lines = [style.paint(style.plain(heading), "1"), *style.paragraph(help_.situation, "  ")]
    for number, hint in enumerate(help_.hints, 1):
        colour = "33" if number == len(help_.hints) else "2"
        lines += ["", style.paint(f"  Hint {number} of {help_.total}", colour)]
        lines += [line for part in hint.split("\n") for line in style.paragraph(part, "    ")]
    for words in closing_words(help_, earlier):
        lines += ["", *style.paragraph(words, "  ")]
    return "\n".join(lines)
