"""A student's workspace with a notebook in place of each module."""

from pathlib import Path

from layerlab.catalog import public_packs
from layerlab.student.notebooks.writing import notebook

_README = """\
# Your layerlab workspace

You are going to write a small deep-learning library, one task at a time. Each assignment is a
notebook that holds its handout, the code to complete, and a check for each task.

1. Install Jupyter beside layerlab (`pip install jupyterlab`), and run `jupyter lab` in this folder.
2. Work through the notebooks in this order: {order}.
3. Hand in the notebook, with the earlier ones that its introduction names.

| In a notebook | Does |
|---|---|
| `layerlab.check("{first}", "{task}")` | Checks one task, using the cells that you have run |
| `layerlab.check("{first}")` | Checks every task; `quick=True` skips training |
| `layerlab.hint("{task}")` | Gives the next hint |
| `layerlab.show("{task}")` | Draws what your code does |
| `layerlab.load_data("mnist", flat=True)` | Gives images for your own experiments |

In a terminal, `layerlab check {first}` checks the notebook as you last saved it, which is what
will be graded. Grading uses the same kinds of case with other random numbers. `layerlab status`
shows your progress, `layerlab read` opens the lessons, and `layerlab submit {first}` gathers what
you hand in.

The notebooks are yours. The rest is given, and `layerlab init .` brings it up to date without
touching your work. Do read `interface.py`, but do not edit it: grading uses the course's own copy.
"""


def with_notebooks(files: dict[str, bytes], template: Path) -> dict[str, bytes]:
    """The files of `template`, with each assignment's stub turned into a notebook."""
    files = dict(files)
    packs = public_packs(template)
    for pack in packs:
        name = pack.assignment
        stub = files.pop(f"solution/{name}.py").decode().replace("\r\n", "\n")
        handout = files[f"handouts/{name}/README.md"].decode("utf-8-sig").replace("\r\n", "\n")
        figures = (template / "handouts" / name).glob("figures/*")
        files[f"{name}.ipynb"] = notebook(pack, stub, handout, figures)
    order = ", ".join(f"`{pack.assignment}.ipynb`" for pack in packs)
    readme = _README.format(order=order, first=packs[0].assignment, task=packs[0].tasks[0].name)
    return files | {"README.md": readme.encode()}
