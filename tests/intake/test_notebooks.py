import pytest

from layerlab.grading.intake import read_submission, source_from_cells
from layerlab.grading.worker.stand_ins import Unseen
from tests.intake.making import notebook, write


def run(*cells):
    source = source_from_cells(cells)
    assert source.text.count("\n") == sum(cell.count("\n") + 1 for cell in cells)
    names = {"get_ipython": Unseen("IPython")}
    exec(source.text, names)
    return names


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\n!echo it's (open\nx = 1",
        "!pip install \\\n  numpy\nx = 1",
        "pip install numpy\ncd /content\nls\nx = 1",
        "files = !ls\nbest = %timeit -o f()\nx = 1",
        "np.dot?\n?np.dot\nx = 1",
        "get_ipython().system(\n'ls')\nx = 1",
        "if True:\n    !ls\nx = 1",
        "%time x = max(0, 1)",
        "x = %time max(0, 1)",
        "%%time\nx = 1",
        "\n%%capture out\n%%time\nx = 1",
        "%%writefile solution/mlp.py\nx = 1",
        "  if True:\n    x = 1",
        "x = (7\n% 2)",
        "x = 7 \\\n%2",
        "x = int(1  # (\n!= 2)",
        "x = '''\n%d\n!'''.count('%')",
        "x = len(')' '\\'') - 1\n%pwd",
        "ls = [1]\ncd = ls\nx = cd [0]",
    ],
)
def test_only_the_python_runs(cell):
    assert run(cell)["x"] == 1


@pytest.mark.parametrize(
    "magic", ["bash", "html", "timeit", "writefile notes.txt", "writefile interface.py"]
)
def test_cells_that_define_nothing_are_blank(magic):
    assert run("x = 1", f"%%{magic}\nx = 2")["x"] == 1


def test_places_count_every_cell_and_test_cells_are_left_out(tmp_path):
    def graded(source, **marks):
        return {"cell_type": "code", "source": source, "metadata": {"nbgrader": marks}}

    text = notebook(
        {"cell_type": "markdown", "source": "class ReLU: 0"},
        "# A\nclass ReLU: n = 1",
        graded("assert False", grade=True, locked=True),
        graded("\nclass ReLU: n = 2", grade=True, solution=True),
    )
    source = read_submission(write(tmp_path, {"a.ipynb": text}), {"mlp": ["ReLU"]}).modules["mlp"]
    assert source.text == "# A\nclass ReLU: n = 1\n\nclass ReLU: n = 2\n"
    assert source.place(4) == "a.ipynb, cell 4, line 2"


def test_a_module_that_the_notebook_writes_can_be_imported(tmp_path):
    text = notebook("%%writefile layers.py\nclass ReLU: ...", "from layers import ReLU")
    modules = read_submission(write(tmp_path, {"a.ipynb": text}), {"mlp": ["ReLU"]}).modules
    assert modules["layers"] == modules["mlp"]
