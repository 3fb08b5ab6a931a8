"""`layerlab status`."""

import json
import sys
from dataclasses import asdict

import click


@click.argument("assignment", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(assignment: str | None, as_json: bool) -> None:
    """Show how far you are, and the next task.

    It checks what you have changed. For training and speed, it recalls your latest check.
    """
    from layerlab.grading.views.terminal import Style
    from layerlab.student.status import measure_course, next_in
    from layerlab.student.status_text import status_text

    course = measure_course([assignment] if assignment else [])
    if not as_json:
        print(status_text(course, Style.of(sys.stdout)))
        return
    assignments = [
        {
            "assignment": progress.pack.assignment,
            "score": progress.score,
            "max_score": progress.max_score,
            "tasks": [asdict(step) for step in progress.steps],
        }
        for progress in course
    ]
    found = next_in(course)
    following = {"assignment": found[0].pack.assignment, "task": found[1].name} if found else None
    print(json.dumps({"assignments": assignments, "next": following}, indent=2))
