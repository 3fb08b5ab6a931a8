"""Doing to a notebook what a student does."""

import json
from pathlib import Path

from layerlab.catalog import find_template, public_pack
from layerlab.student.notebooks.writing import notebook

ROOT = Path(__file__).parents[2]
TEMPLATE = find_template(ROOT)


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document), encoding="utf-8")


def cell(document, identifier):
    return next(cell for cell in document["cells"] if cell.get("id") == identifier)


def text(cell):
    return "".join(cell["source"])


def own_cell(source):
    empty = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    return empty | {"id": f"own-{sum(source.encode())}", "source": source}


def reference_notebook(name):
    source = (ROOT / "solution" / f"{name}.py").read_text(encoding="utf-8")
    folder, pack = ROOT / "assignments" / name, public_pack(name, TEMPLATE)
    handout = (folder / "handout.md").read_text(encoding="utf-8")
    return json.loads(notebook(pack, source, handout, folder.glob("figures/*"), for_nbgrader=True))


def answer(name, task):
    lines = text(cell(reference_notebook(name), f"answer-{task}")).split("\n")
    return "\n".join(line for line in lines if " SOLUTION" not in line)


def solve(document, name, tasks=None):
    pack = public_pack(name, TEMPLATE)
    for task in tasks or [task.name for task in pack.tasks + pack.stages]:
        cell(document, f"answer-{task}")["source"] = answer(name, task)
    return document


def averaging_dense():
    right = answer("mlp", "Dense")
    wrong = right.replace(".T @ grad_outputs", ".T @ grad_outputs / len(grad_outputs)")
    assert wrong != right
    return wrong
