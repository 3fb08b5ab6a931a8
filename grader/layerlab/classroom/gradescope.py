"""What `run_autograder` runs: grade one submission and keep `results.json` valid throughout."""

import json
import signal
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.pack import Pack, read_pack
from layerlab.formats.result import Result, TaskResult
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.grading.sandbox import missing_protections
from layerlab.text import listing, printable

# What is left of a 768 MB container once the judge and the worker's packages are loaded.
MEMORY_MB = 448
MEMORY_MB_WITH_TORCH = 320


def results(pack: Pack, result: Result, visibility: str, seconds: float) -> dict[str, Any]:
    """Gradescope's form of a result. A task that it lacks was not reached in time."""
    done = {task.name: task for task in result.tasks}
    late = "Not graded: the autograder's time ran out first."
    tasks = [
        done.get(task.name) or TaskResult(task.name, "timeout", 0, task.max_score, message=late)
        for task in pack.tasks
    ]
    advice = f"To see values and your own prints, run: layerlab check {pack.assignment}"
    if not result.final:
        advice = f"The grading machine may have cost you points. Please submit again.\n{advice}"
    return {
        "score": result.score,
        "execution_time": round(seconds),
        "output": printable("\n".join([*result.notes, advice])),
        # The default for this field would be read as HTML.
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "visibility": visibility,
        "stdout_visibility": "hidden",
        "tests": [_test(task, number) for number, task in enumerate(tasks, 1)],
        "extra_data": {"layerlab": result.to_dict()},
    }


def _test(task: TaskResult, number: int) -> dict[str, Any]:
    aspects = [f"{a.name}: {'right' if a.passed else 'wrong'}" for a in task.aspects]
    head = "Not started." if task.status == "not_started" else ", ".join(aspects)
    return {
        "name": task.name,
        "number": str(number),
        "score": task.score,
        "max_score": task.max_score,
        "status": "failed" if task.failed else "passed",
        "output": printable(f"{head}\n{task.feedback()}".strip()),
    }


def run(root: Path, deadline: int, visibility: str) -> None:
    started = time.monotonic()
    pack = read_pack(root / "source" / "hidden.pack")

    def write(result: Result) -> None:
        content = results(pack, result, visibility, time.monotonic() - started)
        write_atomically(root / "results" / "results.json", json.dumps(content, indent=1))

    def stop(*ignored: object) -> NoReturn:
        # Running into Gradescope's own limit would score 0, so stop with what has been earned.
        raise SystemExit(0)

    write(Result("", pack.assignment, []))
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(deadline)
    memory = MEMORY_MB_WITH_TORCH if "torch" in pack.packages else MEMORY_MB
    try:
        with Grader(pack, memory_mb=min(memory, pack.limits.get("memory_mb", memory))) as grader:
            result = grader.grade(read_submission(root / "submission", pack.modules), so_far=write)
    except LayerlabError as error:
        problem = f"The autograder could not run. Please tell the course staff: {error}"
        tasks = [TaskResult(t.name, "error", 0, t.max_score, message=problem) for t in pack.tasks]
        result = Result("", pack.assignment, tasks, notes=[problem])
    signal.alarm(0)
    write(result)
    if result.protections and (missing := missing_protections(result.protections)):
        print(f"Student code ran without {listing(missing)}.")


if __name__ == "__main__":
    run(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
