"""Read the worked examples out of a handout, so that tests can run them."""

import re
from pathlib import Path

ASSIGNMENTS = Path(__file__).parents[2] / "assignments"


def handout_section(assignment, task):
    text = (ASSIGNMENTS / assignment / "handout.md").read_text(encoding="utf-8")
    return text.split(f"## `{task}`")[1].split("\n## ")[0].replace("−", "-")


def table(section):
    """The cells of the section's table, row by row, the header included."""
    rows = [line for line in section.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows]


def example_arguments(section):
    """The keywords of a line such as "With `a=3, b=-1`:"."""
    line = re.search(r"^With `(\w+=.*?)`", section, re.MULTILINE)
    pairs = re.findall(r"(\w+)=([-.\d]+)", line[1]) if line else []
    return {name: float(value) for name, value in pairs}
