"""What helps a student besides the handout: checking it at build, and shipping it."""

import traceback
from pathlib import Path

from layerlab.authoring.course import Course
from layerlab.authoring.signatures import check_signatures
from layerlab.catalog import bundled_template
from layerlab.errors import LayerlabError, unknown
from layerlab.formats import hints
from layerlab.formats.course_folders import read_text
from layerlab.formats.handouts import stage_section
from layerlab.formats.pack import Pack
from layerlab.kinds.picture import driver as pictures
from layerlab.student.lessons import render_lesson


def aid_files(course: Course, pack: Pack) -> dict[str, bytes]:
    """The assignment's hints and pictures, by their path in the template."""
    name, files = pack.assignment, {}
    aspects = {task.name: list(task.points) for task in (*pack.tasks, *pack.stages)}
    declared = [task.name for task in (*course.declared(name).tasks, *course.stages(name))]
    path = f"assignments/{name}/{hints.FILE}"
    if course.file(name, hints.FILE).is_file() and (text := course.folders.read(path)):
        written = hints.parse_hints(text, path)
        # A dropped task's hints are neither checked nor shipped.
        known = {task: aspects.get(task) or list(written.get(task, [])) for task in declared}
        hints.parse_hints(text, path, known)
        kept = {task: lists for task, lists in written.items() if task in aspects}
        files[f"handouts/{name}/{hints.FILE}"] = hints.format_hints(kept).encode()
    for file, text in _picture_files(course, name, declared).items():
        files[f"handouts/{name}/{file}"] = text.encode()
    return files


def _picture_files(course: Course, name: str, tasks: list[str]) -> dict[str, str]:
    paths = {pictures.FILE: course.file(name, pictures.FILE)}
    if not paths[pictures.FILE].is_file():
        return {}
    if pictures.SHARED_MODULE in read_text(paths[pictures.FILE]):
        paths[pictures.SHARED_FILE] = _shared_pictures(course)
    files = {file: read_text(path) for file, path in paths.items() if path.is_file()}
    try:
        declared = pictures.declared_in(files)
    except Exception as error:
        places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((str(error.filename), error.lineno))
        file, line = next((p for p in reversed(places) if p[0] in files), (pictures.FILE, 1))
        raise LayerlabError(f"{paths[file]}:{line}: {type(error).__name__}: {error}") from None
    for task in (task for picture in declared for task in picture.tasks if task not in tasks):
        raise LayerlabError(f"{paths[pictures.FILE]}: {unknown('task', task, tasks)}")
    return files


def _shared_pictures(course: Course) -> Path:
    """The course's own, or else layerlab's, so that an assignment can be copied by itself."""
    own = course.folders.file(f"assignments/{pictures.SHARED_FILE}")
    bundled = sorted(bundled_template().glob(f"handouts/*/{pictures.SHARED_FILE}"))
    return own if own.is_file() or not bundled else bundled[0]


def check_stages(course: Course, pack: Pack) -> None:
    """Each stage has a heading in the handout, and under it the signature that the code has."""
    path, shipped = f"assignments/{pack.assignment}/handout.md", [s.name for s in pack.stages]
    written = course.folders.read(path)
    for stage in course.stages(pack.assignment):
        if stage.name in shipped:
            section = stage_section(written, stage.name)
            if section is None:
                raise LayerlabError(f"{path} has no heading that names the stage `{stage.name}`.")
            check_signatures(f"## `{stage.name}`\n{section}", path, [stage])


def formula_remarks(course: Course, name: str) -> list[str]:
    problems = render_lesson(course.handout(name), {}).problems
    return [f"{name}: this formula will be shown as LaTeX: {problem}" for problem in problems]
