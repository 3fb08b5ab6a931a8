"""A result as text: readable in 80 columns, without colour, and without Unicode."""

import os
import shutil
import textwrap
import unicodedata
from dataclasses import dataclass
from typing import TextIO

from layerlab.formats.result import Lead, Result, TaskResult
from layerlab.text import one_line, points, printable

_ASCII = str.maketrans(
    {"✓": "+", "✗": "x", "·": ".", "−": "-", "–": "-", "—": "-", "±": "+-", "×": "x", "√": "sqrt"}
    | {"’": "'", "“": '"', "”": '"', "²": "^2", "≥": ">=", "≤": "<=", "…": "...", "→": "->"}
)
_GREEN, _RED, _YELLOW, _DIM, _BOLD = "32", "31", "33", "2", "1"
_STATUS = {"error": "error", "timeout": "out of time"}
_INDENT = " " * 6


@dataclass(frozen=True)
class Style:
    width: int = 80
    colour: bool = False
    unicode: bool = True

    @classmethod
    def of(cls, stream: TextIO) -> "Style":
        terminal = stream.isatty()
        # The old Windows console shows escape codes as text; its successor sets WT_SESSION.
        capable = os.environ.get("TERM") != "dumb" and (
            os.name != "nt" or "WT_SESSION" in os.environ
        )
        width = min(100, max(50, shutil.get_terminal_size().columns)) if terminal else 80
        unicode = (stream.encoding or "").lower().replace("-", "").startswith("utf")
        return cls(width, terminal and capable and not os.environ.get("NO_COLOR"), unicode)

    def paint(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour else text

    def plain(self, text: str) -> str:
        """Text that is safe to print here, whoever wrote it."""
        text = printable(text)
        if self.unicode:
            return text
        return "".join(map(_in_ascii, text.translate(_ASCII)))

    def paragraph(self, text: str, indent: str = _INDENT) -> list[str]:
        """Prose is wrapped. Text with line breaks keeps them, and is cut at the margin."""
        text = self.plain(text)
        if "\n" not in text:
            return textwrap.wrap(
                text,
                self.width,
                initial_indent=indent,
                subsequent_indent=indent,
                break_on_hyphens=False,
            )
        lines = [indent + line.expandtabs(4) for line in text.split("\n")]
        return [ln if len(ln) <= self.width else ln[: self.width - 3] + "..." for ln in lines]


def _in_ascii(character: str) -> str:
    if character.isascii():
        return character
    name = unicodedata.name(character, "")
    return name.rpartition(" ")[2].lower() if name.startswith("GREEK") else "?"


def render(result: Result, style: Style, debug_command: str | None = "", hint: bool = False) -> str:
    """`debug_command` is what to add to the suggested command, or None to suggest none.

    With `hint`, each failing task ends with the command that gives hints for it.
    """
    total = f"{result.assignment}  {_score(result)}".rstrip()
    lines = [style.paint(style.plain(total), _BOLD)]
    passed = [task for task in result.tasks if task.status == "passed"]
    lines += _flow([("✓", task.name) for task in passed], style, "  ")
    for task in passed:
        for note in task.notes:
            lines += style.paragraph(f"{task.name}: {note}")
        lines += _curve(task.curve, style)
    for task in result.tasks:
        if task.status in ("wrong", "error", "timeout"):
            lines += _failure(task, style)
            if debug_command is not None and task.file and task.case is not None and not task.curve:
                command = f"layerlab check {result.assignment} {task.name}{debug_command} --pdb"
                lines += [
                    style.paint(line, _DIM)
                    for line in _suggestion("Step through it:", command, style)
                ]
            if hint:
                command = f"layerlab hint {result.assignment} {task.name}"
                lines += [style.paint(line, _DIM) for line in _suggestion("Stuck?", command, style)]
    for status, words in (("not_started", "not started"), ("skipped", "skipped")):
        for task in result.tasks:
            if task.status == status:
                lines.append(style.paint(style.plain(f"  · {task.name}  {words}"), _DIM))
                lines += style.paragraph(task.message if status == "not_started" else "")
    for note in result.notes:
        lines += [style.paint(line, _YELLOW) for line in style.paragraph(f"Note: {note}", "  ")]
    return "\n".join(lines)


def render_leads(task: TaskResult, style: Style) -> str:
    """A task's suspects by themselves, for when its verdict has been shown already."""
    if not task.leads:
        return ""
    lines = [f"  {style.paint(style.plain(f'Where to look in {task.name}'), _BOLD)}"]
    for rank, lead in enumerate(task.leads):
        lines += _lead(lead, rank, style)
    return "\n".join(lines)


def _lead(lead: Lead, rank: int, style: Style) -> list[str]:
    place = f"Also suspect: {lead.place}" if rank else lead.place
    lines = [style.paint(line, _DIM) for line in style.paragraph(place)]
    parts = lead.code[: lead.start], lead.code[lead.start : lead.end], lead.code[lead.end :]
    before, marked, after = map(style.plain, parts)
    # The line is not wrapped, so what does not fit is cut from the ends that are not marked.
    indent = _INDENT + " " * 4
    room = style.width - len(indent)
    if len(before + marked) > room and len(before) > 13:
        before = "..." + before[-max(10, room - len(marked) - 6) :]
    if len(before + marked + after) > room:
        marked = marked[: room - len(before) - 3]
        after = after[: room - len(before + marked) - 3] + "..."
    if lead.code:
        lines.append(indent + before + style.paint(marked, _BOLD) + after)
    if marked:
        lines.append(indent + " " * _columns(before) + style.paint("^" * _columns(marked), _RED))
    return lines + style.paragraph(lead.reason)


def _columns(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def _score(scored: Result | TaskResult) -> str:
    """Nothing for a stage, which carries no points."""
    return f"{points(scored.score)} / {points(scored.max_score)}" if scored.max_score else ""


def _suggestion(words: str, command: str, style: Style) -> list[str]:
    """A command is never wrapped, so that it can be copied."""
    wrapped = style.paragraph(f"{words} {command}")
    if len(wrapped) == 1:
        return wrapped
    return [_INDENT + words, _INDENT + style.plain(command)]


def _flow(items: list[tuple[str, str]], style: Style, indent: str) -> list[str]:
    """Marked names side by side, on as many lines as they need."""
    lines: list[str] = []
    used = style.width
    for mark, name in items:
        painted = style.paint(style.plain(mark), _GREEN if mark == "✓" else _RED)
        cell = f"{painted} {style.plain(name)}"
        if used + len(name) + 5 > style.width:
            lines.append(indent + cell)
            used = len(indent) + len(name) + 2
        else:
            lines[-1] += "   " + cell
            used += len(name) + 5
    return lines


def _failure(task: TaskResult, style: Style) -> list[str]:
    head = "  ".join(filter(None, [task.name, _score(task), _STATUS.get(task.status)]))
    lines = [f"  {style.paint(style.plain('✗'), _RED)} {style.paint(style.plain(head), _BOLD)}"]
    if len(task.aspects) > 1:
        lines += _flow([("✓" if a.passed else "✗", a.name) for a in task.aspects], style, _INDENT)
    if task.leads:
        lines += _lead(task.leads[0], 0, style)
    elif task.place and not any(task.place in detail for detail in task.details):
        lines += [style.paint(line, _DIM) for line in style.paragraph(task.place)]
    opening = "Not a bug, but another convention: " if task.convention else ""
    lines += [style.paint(line, _YELLOW) for line in style.paragraph(opening + task.message)]
    lines += style.paragraph(task.hint)
    for rank, lead in enumerate(task.leads[1:], 1):
        lines += _lead(lead, rank, style)
    for text in (*task.details, *task.notes):
        lines += style.paragraph(text)
    lines += _curve(task.curve, style)
    if task.output:
        printed = task.output.split("\n")
        shown = printed[:15]
        if len(printed) > 15:
            shown.append(f"[{len(printed) - 15} more lines]")
        # The bar also keeps a printed line from being read as a command by a CI service.
        lines += style.paragraph("\n".join(["Your code printed:", *(f"| {ln}" for ln in shown)]))
    return lines


def _curve(losses: list[float], style: Style, height: int = 5) -> list[str]:
    """The learning curve as a small bar chart."""
    losses = losses[: style.width - 18]
    if len(losses) < 2:
        return []
    low, high = min(losses), max(losses)
    blocks = " ▁▂▃▄▅▆▇█" if style.unicode else " ...::||#"
    heights = [1 + round((loss - low) / (high - low or 1) * (8 * height - 1)) for loss in losses]
    labels = {height - 1: f"{high:.3g}", height // 2: "loss", 0: f"{low:.3g}"}
    return [
        f"{_INDENT}{labels.get(row, ''):>9} |"
        + "".join(blocks[max(0, min(8, bar - 8 * row))] for bar in heights).rstrip()
        for row in reversed(range(height))
    ]


class ProgressLine:
    """Shows how the work is going, on one line that is redrawn, and only on a terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._length = 0

    def __call__(self, task: str, batches: int, loss: float) -> None:
        self.say(f"Training {task}: {batches} batches, loss {loss:.4g}")

    def say(self, text: str) -> None:
        if self._stream.isatty():
            self._draw(one_line(text, 79))

    def clear(self) -> None:
        if self._length:
            self._draw("")

    def _draw(self, text: str) -> None:
        self._stream.write(f"\r{text.ljust(self._length)}\r")
        self._stream.flush()
        self._length = len(text)
