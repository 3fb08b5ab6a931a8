"""What a course's nbgrader_config.py switches on. Other notebooks are treated as before."""

import atexit
import os
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from textwrap import fill, indent
from typing import Any

from nbformat import from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from nbgrader import utils
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateAssignment
from nbgrader.preprocessors import ClearSolutions, DeduplicateIds, Execute
from traitlets import Bool
from traitlets.config import Config

from layerlab.errors import LayerlabError
from layerlab.formats.result import Result
from layerlab.formats.stubs import regions
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.student.notebooks.cells import checked_by, marks
from layerlab.student.notebooks.hidden import read_hidden
from layerlab.student.notebooks.showing import bundle
from layerlab.text import one_line, points

# Only a backstop: a check ends by itself, at its task's limit on CPU time.
CHECK_SECONDS = 3600

Processed = tuple[Any, Any]


def configure(config: Config) -> None:
    """Put the three classes below in the place of those that they extend."""
    swaps = {ClearSolutions: ClearAnswers, DeduplicateIds: RestoreCells, Execute: RunChecks}
    for converter, setting in (
        (GenerateAssignment, "preprocessors"),
        (Autograde, "sanitize_preprocessors"),
        (Autograde, "autograde_preprocessors"),
    ):
        section = config[converter.__name__]
        steps = section.get(setting)
        if not isinstance(steps, list):
            steps = converter.class_traits()[setting].default()
        section[setting] = [swaps.get(step, step) for step in steps]

    def seconds_for(cell: Any) -> int | None:
        usual = config.Execute.get("timeout", config.ExecutePreprocessor.get("timeout", 30))
        return CHECK_SECONDS if checked_by(cell.source) else usual

    if not callable(config.Execute.get("timeout_func")):
        config.Execute.timeout_func = seconds_for


class ClearAnswers(ClearSolutions):
    """Removes a helper of the reference whole, where nbgrader would leave a `raise`."""

    def preprocess(self, nb: Any, resources: Any) -> Processed:
        for cell in nb.cells if "layerlab" in nb.metadata else []:
            if utils.is_solution(cell) and cell.metadata.nbgrader.grade_id.startswith("answer-"):
                # A cell into which an instructor has put a magic is left for nbgrader to clear.
                with suppress(LayerlabError):
                    cell.source = _without_helpers(cell.source)
        return super().preprocess(nb, resources)


def _without_helpers(source: str) -> str:
    lines = source.split("\n")
    for region in reversed(regions(source, "cell")):
        start = region.first - 1
        while start > 0 and not lines[start - 1].strip():
            start -= 1
        if not region.in_function:
            del lines[start : region.last]
    return "\n".join(lines).strip("\n")


class RestoreCells(DeduplicateIds):
    """Gives every cell the marks that it was released with, and puts back the graded ones.

    Without this, one student's duplicated or pasted cell stops the whole run.
    """

    def preprocess(self, nb: Any, resources: Any) -> Processed:
        known = resources["nbgrader"]
        with Gradebook(known["db_url"]) as gradebook:
            released = gradebook.find_notebook(known["notebook"], known["assignment"])
            if not any(checked_by(cell.source or "") for cell in released.source_cells):
                return super().preprocess(nb, resources)
            copies: dict[str, list[Any]] = {}
            for cell in nb.cells:
                found = cell.metadata.pop("nbgrader", None)
                name = found.get("grade_id") if isinstance(found, dict) else cell.get("id")
                copies.setdefault(str(name), []).append(cell)
            graded = {c.name: c.max_score for c in [*released.grade_cells, *released.task_cells]}
            solutions = {cell.name for cell in released.solution_cells}
            tasks = {cell.name for cell in released.task_cells}
            for source in released.source_cells:
                name = source.name
                if name not in copies and name not in graded:
                    continue
                cell = _chosen(copies[name], source) if name in copies else _put_back(nb, source)
                restored = marks(name, solution=name in solutions, points=graded.get(name))
                restored |= {"grade": False, "task": True} if name in tasks else {}
                restored |= {"checksum": source.checksum, "cell_type": source.cell_type}
                cell.metadata.nbgrader = from_dict(restored)
                # A test that is tagged to be skipped has no output, which earns full marks.
                cell.metadata.pop("tags", None)
        return nb, resources


def _chosen(copies: list[Any], source: Any) -> Any:
    """Of a cell's copies, the last that the student has written in."""
    return next((cell for cell in reversed(copies) if cell.source != source.source), copies[0])


def _put_back(nb: Any, source: Any) -> Any:
    cell = (new_code_cell if source.cell_type == "code" else new_markdown_cell)(source.source)
    if nb.nbformat_minor < 5:
        del cell["id"]
    nb.cells.append(cell)
    return cell


class RunChecks(Execute):
    """Fills in the check cells from outside the kernel, where no cell can disturb them."""

    run_other_cells = Bool(
        False,
        help="Run students' cells, unconfined, even if no test but layerlab's needs them.",
    ).tag(config=True)

    def preprocess(self, nb: Any, resources: Any = None, km: Any = None) -> Processed:
        try:
            return self._run(nb, resources, km)
        except BaseException:
            # nbgrader leaves this set after an error, for the formgrader's kernels to inherit.
            os.environ.pop("NBGRADER_EXECUTION", None)
            raise

    def _run(self, nb: Any, resources: Any, km: Any) -> Processed:
        tests = [cell for cell in nb.cells if _is_test(cell)]
        checks = [(cell, found) for cell in tests if (found := checked_by(cell.source))]
        if not checks:
            return super().preprocess(nb, resources, km)
        results = {name: self._grade(name, resources) for name in {n for _, (n, _) in checks}}
        if self.run_other_cells or len(checks) < len(tests):
            nb, resources = super().preprocess(nb, resources, km)
        for cell, (assignment, task) in checks:
            cell.outputs = _outputs(results[assignment], task, cell.metadata.nbgrader.points)
        _show_positions(nb)
        if reasons := [reason for result in results.values() for reason in result.review]:
            _flag(nb, resources["nbgrader"], reasons)
        return nb, resources

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> Processed:
        if cell.cell_type == "code" and utils.is_locked(cell) and checked_by(cell.source):
            return cell, resources
        return super().preprocess_cell(cell, resources, index)

    def _grade(self, assignment: str, resources: Any) -> Result:
        course, known = self.parent.parent.coursedir, resources["nbgrader"]
        student = known["student"]
        folder = course.format_path(course.submitted_directory, student, known["assignment"])
        grader = _grader(Path(course.root), assignment, self.parent.parent)
        result = grader.grade(read_submission(folder, grader.pack.modules), student)
        for reason in result.review:
            self.log.warning("%s needs a look: %s", student, reason)
        return result


def _show_positions(nb: Any) -> None:
    """Advice names a cell by its position, so "cell 17" is to be the one marked [17]."""
    for position, cell in enumerate(nb.cells, 1):
        if cell.cell_type == "code":
            for numbered in (cell, *(out for out in cell.outputs if "execution_count" in out)):
                numbered.execution_count = position


def _flag(nb: Any, known: Any, reasons: list[str]) -> None:
    """Raise the formgrader's flag, and say why at the top of the notebook and its feedback."""
    with Gradebook(known["db_url"]) as gradebook:
        names = known["notebook"], known["assignment"], known["student"]
        gradebook.find_submission_notebook(*names).flagged = True
        gradebook.db.commit()
    # Indented, so that the student's words in them stay text.
    listed = "\n\n".join(indent(fill(one_line(reason, 600), 90), "    ") for reason in reasons)
    cell = new_markdown_cell(f"**Flagged for a person to look at:**\n\n{listed}")
    if nb.nbformat_minor < 5:
        del cell["id"]
    nb.cells.insert(0, cell)


def _is_test(cell: Any) -> bool:
    return bool(cell.cell_type == "code" and utils.is_grade(cell) and not utils.is_solution(cell))


@lru_cache(maxsize=1)
def _grader(course: Path, assignment: str, run: object) -> Grader:
    """Warm for the whole of one `run`. The formgrader's next run reads the pack afresh."""
    _close_graders()
    _open.append(Grader(read_hidden(course, assignment)))
    return _open[0]


_open: list[Grader] = []


@atexit.register
def _close_graders() -> None:
    while _open:
        _open.pop().close()


def _outputs(result: Result, name: str, cell_points: float) -> list[Any]:
    """What `layerlab.check` would have left in the cell."""
    task = next((task for task in result.tasks if task.name == name), None)
    if task is None and not cell_points:
        return [new_output("display_data", data={"text/plain": f"{name} is no longer graded."})]
    if task is None or abs(task.max_score - cell_points) > 1e-9:
        raise LayerlabError(
            f"The notebook gives {name} {points(cell_points)} points, and the hidden pack does "
            "not. Release the assignment again, and run generate_assignment."
        )
    score = {"text/plain": repr(float(min(task.score, cell_points)))}
    return [
        new_output("display_data", data=bundle(replace(result, tasks=[task]))),
        new_output("execute_result", data=score, execution_count=None),
    ]
