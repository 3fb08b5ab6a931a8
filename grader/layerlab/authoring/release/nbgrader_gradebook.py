"""Writing the results of `layerlab grade` into an nbgrader course's gradebook."""

from collections.abc import Collection, Iterator
from contextlib import chdir, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack
from layerlab.formats.result import Result, read_result
from layerlab.student.notebooks.cells import checked_by
from layerlab.student.notebooks.hidden import read_hidden
from layerlab.text import one_line


def course_of(submissions: Path) -> Path | None:
    """The nbgrader course, if `submissions` is one or is its submitted/ folder."""
    here = submissions.resolve()
    for folder in [here.parent] if here.name == "submitted" else [here]:
        is_course = any(
            (folder / sign).is_file() for sign in ("nbgrader_config.py", "gradebook.db")
        )
        if is_course and (folder / "submitted").is_dir():
            return folder
    return None


def fixed_cells(root: Path, assignment: str) -> set[str] | None:
    """Once it has submissions, nbgrader lets no cell be added to an assignment or removed."""
    if not (root / "gradebook.db").is_file() or find_spec("nbgrader") is None:
        return None
    with _opened(root.resolve(), _configured(root.resolve())[1]) as gradebook:
        for found in gradebook.assignments:
            if found.name == assignment and found.submissions:
                own = [notebook for notebook in found.notebooks if notebook.name == assignment]
                return {cell.name for notebook in own for cell in notebook.source_cells}
    return None


def _configured(root: Path) -> tuple[Any, Any]:
    from nbgrader.apps.baseapp import NbGrader
    from nbgrader.coursedir import CourseDirectory

    with chdir(root):
        app = NbGrader(log_level="ERROR")
        app.load_config_file()
        return app.config, CourseDirectory(config=app.config, root=str(root))


@contextmanager
def _opened(root: Path, course: Any) -> Iterator[Any]:
    from nbgrader.api import Gradebook, InvalidEntry
    from sqlalchemy.exc import SQLAlchemyError

    try:
        with chdir(root), Gradebook(course.db_url, course.course_id) as book:
            yield book
    except (SQLAlchemyError, InvalidEntry) as error:
        raise LayerlabError(f"nbgrader's gradebook failed: {one_line(str(error))}") from None


class NbgraderBook:
    """One assignment in the gradebook. Whatever does not fit is refused before any grading."""

    def __init__(self, submissions: Path, assignment: str, pack: Pack | None) -> None:
        root = course_of(submissions)
        if root is None:
            raise LayerlabError(
                f"--gradebook needs an nbgrader course's submitted/ folder, not {submissions}."
            )
        if find_spec("nbgrader") is None:
            raise LayerlabError("--gradebook needs nbgrader: install layerlab's 'nbgrader' extra.")
        self._root = root
        self._warnings: list[str] = []
        self.pack = pack or read_hidden(root, assignment)
        self._config, self._course = _configured(root)
        with _opened(self._root, self._course) as gradebook:
            self._cells = self._check_cells(gradebook)

    def write(self, out_dir: Path, absent: Collection[str]) -> list[str]:
        """Set the automatic scores; what was given by hand stays. Gives the lines to print."""
        paths = sorted((out_dir / "results").glob("*.json"))
        results = (read_result(path) for path in paths if path.stem not in absent)
        with _opened(self._root, self._course) as gradebook:
            count = sum(self._write(gradebook, result) for result in results)
        students = f"{count} student{'s' * (count != 1)}"
        return [*self._warnings, f"Wrote the raw scores of {students} into nbgrader's gradebook."]

    def _check_cells(self, gradebook: Any) -> dict[str, tuple[str, str]]:
        """For each task, the names of its notebook and of its check cell."""
        name = self.pack.assignment
        released = [assignment for assignment in gradebook.assignments if assignment.name == name]
        if not released:
            raise LayerlabError(
                f"The gradebook has no {name}. Run `nbgrader generate_assignment {name}` first."
            )
        cells, worth = {}, {}
        for notebook in released[0].notebooks:
            sources = {cell.name: cell.source or "" for cell in notebook.source_cells}
            for cell in notebook.grade_cells:
                if found := checked_by(sources.get(cell.name, "")):
                    cells[found[1]] = notebook.name, cell.name
                    worth[found[1]] = round(cell.max_score, 4)
        # The cell of a task that was dropped after submissions stays, for no points.
        dropped = dict.fromkeys(worth, 0.0)
        if worth != dropped | {task.name: task.max_score for task in self.pack.tasks}:
            raise LayerlabError(
                f"The gradebook's tasks or points for {name} differ from the pack's. "
                "Release the assignment again, and run generate_assignment."
            )
        return cells

    def _write(self, gradebook: Any, result: Result) -> bool:
        student, name = str(result.identity.get("id")), self.pack.assignment
        folder = self._root / "submitted" / student / name
        if result.identity.get("platform") != "nbgrader" or not folder.is_dir():
            return False
        gradebook.update_or_create_student(student)
        submission = gradebook.update_or_create_submission(name, student, **self._time(folder))
        grades = {(nb.name, g.name): g for nb in submission.notebooks for g in nb.grades}
        scores = {task.name: task.score for task in result.tasks}
        for task, cell in self._cells.items():
            grade, score = grades[cell], scores.get(task, 0.0)
            # As in nbgrader: a grade given by hand stands, but wants a look if its basis moved.
            moved = grade.auto_score != score
            grade.needs_manual_grade = grade.manual_score is not None and (
                moved or grade.needs_manual_grade
            )
            grade.auto_score = score
        # A flag is never taken down: it may be the instructor's own.
        for notebook in submission.notebooks if result.review else []:
            notebook.flagged = True
        gradebook.db.commit()
        if submission.total_seconds_late > 0 or submission.late_submission_penalty:
            self._charge_lateness(student)
        return True

    def _time(self, folder: Path) -> dict[str, Any]:
        try:
            timestamp = self._course.get_existing_timestamp(str(folder))
        except Exception:  # nbgrader raises several kinds for a timestamp that it cannot read.
            self._warnings.append(f"Warning: {folder / 'timestamp.txt'} does not hold a time.")
            return {}
        return {"timestamp": timestamp} if timestamp else {}

    def _charge_lateness(self, student: str) -> None:
        """By the course's own late policy, as `nbgrader autograde` would."""
        from nbformat.v4 import new_notebook
        from nbgrader.preprocessors import AssignLatePenalties

        for notebook in {notebook for notebook, _ in self._cells.values()}:
            known = {"notebook": notebook, "assignment": self.pack.assignment, "student": student}
            resources = {"nbgrader": known | {"db_url": self._course.db_url}}
            AssignLatePenalties(config=self._config).preprocess(new_notebook(), resources)
