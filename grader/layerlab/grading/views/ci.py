"""Results for CI services: JUnit XML, a Markdown summary, and GitHub's annotations."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from layerlab.formats.result import Result, TaskResult
from layerlab.text import points, printable

# GitHub drops a summary of over 1 MiB, and keeps ten annotations of each level.
LONGEST_SUMMARY = 200_000
MOST_ANNOTATIONS = 10


def junit(results: list[Result]) -> str:
    suites = ElementTree.Element("testsuites", name="layerlab")
    for result in results:
        suite = ElementTree.SubElement(suites, "testsuite", name=result.assignment)
        _add_scores(suite, result)
        for task in result.tasks:
            case = ElementTree.SubElement(
                suite, "testcase", classname=result.assignment, name=task.name
            )
            if task.file:
                case.attrib.update(file=_xml(task.file), line=str(task.line))
            _add_scores(case, task)
            if task.status != "passed":
                tag = {"skipped": "skipped", "error": "error", "timeout": "error"}.get(task.status)
                problem = ElementTree.SubElement(case, tag or "failure", type=task.status)
                problem.set("message", _xml(task.message or _status(task)))
                problem.text = _xml(task.feedback())
        suite.set("tests", str(len(result.tasks)))
        for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(suites)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(suites, "unicode")


def _add_scores(parent: ElementTree.Element, scored: Result | TaskResult) -> None:
    properties = ElementTree.SubElement(parent, "properties")
    for name, value in (("score", scored.score), ("max_score", scored.max_score)):
        ElementTree.SubElement(properties, "property", name=name, value=f"{value:g}")


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "?", printable(text))


def markdown(results: list[Result]) -> str:
    """Whatever a student wrote appears only inside code blocks that it cannot close."""
    parts: list[str] = []
    room = LONGEST_SUMMARY
    for result in results:
        parts.append(f"## {result.assignment}: {_score(result)}")
        if all(task.status in ("not_started", "skipped") for task in result.tasks):
            parts.append("Not started.")
        else:
            rows = [
                f"| `{task.name}` | {_status(task)} | {_score(task)} |" for task in result.tasks
            ]
            parts.append("\n".join(["| Task | Status | Score |", "|---|---|---|", *rows]))
        blocks = [(f"`{task.name}`", task.feedback()) for task in _attempted_failures(result)]
        if result.notes:
            blocks.append(("Notes", "\n".join(result.notes)))
        for title, text in blocks:
            if (room := room - len(text)) > 0:
                fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
                parts.append(f"### {title}\n\n{fence}text\n{printable(text)}\n{fence}")
    return "\n\n".join(parts) + "\n"


def annotations(results: list[Result]) -> Iterator[str]:
    """Workflow commands: each failure on the student's line, then each assignment's score."""
    failures = [task for result in results for task in _attempted_failures(result)]
    for index, task in enumerate(failures[: 2 * MOST_ANNOTATIONS]):
        properties = {"title": f"{task.name}: {_score(task)}"}
        if task.file:
            # A notebook's lines are those of its code cells, not of its file.
            line = {"line": str(task.line)} if task.file.lower().endswith(".py") else {}
            properties = {"file": task.file} | line | properties
        level = "error" if index < MOST_ANNOTATIONS else "warning"
        yield _command(level, properties, task.feedback())
    scores = [f"{result.assignment}: {_score(result)}" for result in results]
    yield _command("notice", {"title": "Score"}, "\n".join(scores))


def _command(level: str, properties: dict[str, str], message: str) -> str:
    def escape(text: str) -> str:
        return printable(text).replace("%", "%25").replace("\n", "%0A")

    pairs = (
        f"{key}={escape(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{level} {','.join(pairs)}::{escape(message)}"


def _attempted_failures(result: Result) -> list[TaskResult]:
    return [task for task in result.tasks if task.failed and task.status != "not_started"]


def _score(scored: Result | TaskResult) -> str:
    return f"{points(scored.score)} / {points(scored.max_score)}"


def _status(task: TaskResult) -> str:
    return task.status.replace("_", " ")
