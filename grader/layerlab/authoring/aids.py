"""What helps a student besides the handout: checking it at build, and shipping it."""

from layerlab.authoring.course import Course
from layerlab.authoring.signatures import check_signatures
from layerlab.errors import LayerlabError
from layerlab.formats import hints
from layerlab.formats.handouts import stage_section
from layerlab.formats.pack import Pack
from layerlab.student.lessons import render_lesson


def aid_files(course: Course, pack: Pack) -> dict[str, bytes]:
    """The assignment's hints, by their path in the template."""
    name, files = pack.assignment, {}
    aspects = {task.name: list(task.points) for task in (*pack.tasks, *pack.stages)}
    declared = [task.name for task in (*course.declared(name).tasks, *course.stages(name))]
    if text := _read(course, name, hints.FILE):
        path = f"assignments/{name}/{hints.FILE}"
        written = hints.parse_hints(text, path)
        # A dropped task's hints are neither checked nor shipped.
        known = {task: aspects.get(task) or list(written.get(task, [])) for task in declared}
        hints.parse_hints(text, path, known)
        kept = {task: lists for task, lists in written.items() if task in aspects}
        files[f"handouts/{name}/{hints.FILE}"] = hints.format_hints(kept).encode()
    return files


def check_stages(course: Course, pack: Pack) -> None:
    """Each stage has a heading in the handout, and under it the signature that the code has."""
    path, shipped = f"assignments/{pack.assignment}/handout.md", [s.name for s in pack.stages]
    written = _read(course, pack.assignment, "handout.md")
    for stage in course.stages(pack.assignment):
        if stage.name in shipped:
            section = stage_section(written, stage.name)
            if section is None:
                raise LayerlabError(f"{path} has no heading that names the stage `{stage.name}`.")
            check_signatures(f"## `{stage.name}`\n{section}", path, [stage])


def formula_remarks(course: Course, name: str) -> list[str]:
    problems = render_lesson(course.handout(name), {}).problems
    return [f"{name}: this formula will be shown as LaTeX: {problem}" for problem in problems]


def _read(course: Course, name: str, file: str) -> str:
    path = course.file(name, file)
    try:
        return path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError:
        raise LayerlabError(f"assignments/{name}/{file} is not UTF-8 text.") from None
