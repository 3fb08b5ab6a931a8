"""`layerlab list`."""

import json

import click


@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_(as_json: bool = False) -> None:
    """List the assignments in order, with their tasks and points."""
    from layerlab.catalog import find_template, public_packs
    from layerlab.student.stages import steps_of
    from layerlab.text import one_line, points

    packs = public_packs()
    if as_json:
        course = [
            {
                "assignment": pack.assignment,
                "title": pack.title,
                "tasks": [{"name": task.name, "points": task.max_score} for task in pack.tasks],
                "stages": [stage.name for stage in pack.stages],
            }
            for pack in packs
        ]
        print(json.dumps(course, indent=2))
        return
    for pack in packs:
        total = points(sum(task.max_score for task in pack.tasks))
        print(one_line(f"{pack.assignment}: {pack.title} ({total} points)"))
        for task, leads_to in steps_of(pack, find_template()):
            if leads_to:
                print(f"  {task.name:<28}{'-':>5}  a step towards {leads_to}")
            else:
                remark = "  slow" if task.slow else ""
                print(f"  {task.name:<28}{points(task.max_score):>5}{remark}")
        print()
