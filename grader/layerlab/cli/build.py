"""`layerlab build`."""

import click


@click.argument("assignments", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the template is out of date.")
def build(assignments: tuple[str, ...], check: bool) -> None:
    """Verify the reference and regenerate student_template/."""
    from layerlab.authoring import template
    from layerlab.authoring.course import Course

    course = Course.find()
    changed = template.build(course, list(assignments), check)
    for remark in template.remarks(course, list(assignments)):
        print(remark)
    for path in changed:
        done = "Rebuilt" if (course.template / path).exists() else "Removed"
        print(f"{'Out of date:' if check else done} student_template/{path}")
    if check and changed:
        print("Run layerlab build.")
        raise SystemExit(1)
    what = "its part of student_template/" if assignments else "student_template/"
    print(f"The reference agrees with its oracles, and {what} is up to date.")
