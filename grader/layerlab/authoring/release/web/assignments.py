"""An assignment as its page shows it. `Step` and `GivenFile` are also in scripts/course.ts."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from layerlab.authoring.release.web.folder import digest
from layerlab.formats import answers, handouts
from layerlab.formats.course_folders import read_text
from layerlab.formats.pack import Pack
from layerlab.student.lessons import render_lesson
from layerlab.student.site.places import Runs, where_it_runs
from layerlab.student.stages import steps_of
from layerlab.student.workspace import template_files

_COMMAND = re.compile(r"<pre><code[^>]*>layerlab check \w+ (\w+)\s*</code></pre>")
_BUTTON = '<p><button class="button primary uses-python" data-checks="{0}">Check {0}</button></p>'
_HEADING = re.compile(r'<h\d id="')  # scripts/navigation.ts looks for each id with a prefix.
_PARAGRAPH = re.compile(r"(?s)<p>(.*?)</p>")


@dataclass
class Step:
    name: str
    points: float
    section: str
    runs: Runs
    starter: str


@dataclass
class GivenFile:
    path: str
    text: str
    digest: str
    editable: bool


@dataclass
class Section:
    title: str
    anchor: str
    html: Markup
    headings: list[str]
    opens: str = ""
    """The file that goes with it, unless that is the assignment's module."""


@dataclass
class Assignment:
    name: str
    title: str
    sections: list[Section]
    steps: list[Step]
    tasks: list[Step]
    """The steps that are no stages."""
    files: list[GivenFile]
    lacks: list[str]
    """The packages that it needs and a browser does not have."""

    @property
    def page(self) -> str:
        return f"lessons/{self.name}.html"

    @property
    def points(self) -> float:
        return round(sum(task.points for task in self.tasks), 4)

    @property
    def opening(self) -> str:
        """The lesson's first paragraph, as text."""
        paragraph = _PARAGRAPH.search(self.sections[0].html)
        return Markup(paragraph[1]).striptags() if paragraph else ""


def read_assignment(pack: Pack, built: Path, lacks: list[str]) -> Assignment:
    name = pack.assignment
    handout = read_text(built / "handouts" / name / "README.md")
    files = [_given(built, f"solution/{module}.py") for module in pack.modules]
    if blank := answers.blank(handout):
        files.append(GivenFile(answers.path_of(name), blank, digest(blank.encode()), True))
    files += [
        _given(built, f"{module}.py", editable=False) for module in ("interface", *pack.given)
    ]
    sections = _sections(pack, handout, template_files(built / "handouts" / name))
    starters = _definitions(files[0].text)
    graded = {task.name: task.max_score for task in pack.tasks}
    steps = [
        Step(
            task.name,
            graded.get(task.name, 0),
            _section_of(task.name, sections) or _section_of(leads_to or "", sections),
            where_it_runs(task, has_packages=not lacks),
            starters.get(task.name, ""),
        )
        for task, leads_to in steps_of(pack, built)
    ]
    tasks = [step for step in steps if step.name in graded]
    return Assignment(name, pack.title or name, sections, steps, tasks, files, lacks)


def _sections(pack: Pack, handout: str, figures: dict[str, bytes]) -> list[Section]:
    names = [task.name for task in (*pack.tasks, *pack.stages)]

    def button(command: re.Match[str]) -> str:
        if command[1] not in names:
            return command[0]
        return _BUTTON.format(command[1])

    sections = []
    for title, text in handouts.sections(handout):
        lesson = render_lesson(text, figures)
        html = Markup(_HEADING.sub(r"\g<0>on-", _COMMAND.sub(button, lesson.html)))
        if not title:
            sections.append(Section("Introduction", "introduction", html, []))
            continue
        words = [word for h in lesson.contents for word in (h.text, h.anchor)]
        opens = answers.path_of(pack.assignment) if title == "Questions" else ""
        sections.append(Section(words[0], words[1], html, words, opens))
    return sections


def _section_of(name: str, sections: list[Section]) -> str:
    return next((section.anchor for section in sections if name in section.headings), "")


def _definitions(source: str) -> dict[str, str]:
    lines = source.split("\n")
    return {
        node.name: "\n".join(
            lines[min(n.lineno for n in (node, *node.decorator_list)) - 1 : node.end_lineno]
        )
        for node in ast.parse(source).body
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
    }


def _given(built: Path, path: str, editable: bool = True) -> GivenFile:
    text = read_text(built / path)
    return GivenFile(path, text, digest(text.encode()), editable)
