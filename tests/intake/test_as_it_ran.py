"""Right work earns full marks in any surroundings, or else is flagged with the cause.

All submissions here are synthetic.
"""

from dataclasses import replace
from textwrap import indent

import pytest

from layerlab.catalog import public_pack
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.grading.runners.in_process import InProcessRunner
from tests.intake.making import notebook, write
from tests.support import MLP, ROOT

HEAD = "import numpy as np\nfrom interface import Layer\n"
FORWARD = "return np.maximum(inputs, 0)"
BACKWARD = "return grad_outputs * (self.forward_inputs > 0)"
RAISE = "raise NotImplementedError"


def relu(forward=FORWARD, backward=BACKWARD, decorator=""):
    return (
        f"class ReLU(Layer):\n    {decorator}\n    def forward_impl(self, inputs):\n"
        f"{indent(forward, ' ' * 8)}\n\n"
        f"    def backward_impl(self, grad_outputs):\n{indent(backward, ' ' * 8)}\n"
    )


RELU, STUB, WRONG = relu(), relu(RAISE, RAISE), relu("return np.abs(inputs)")
WITH_FLOOR = "floor = 0\n" + relu("return np.maximum(inputs, floor)")


def doing(imports, statements):
    return [HEAD + imports, relu(f"{statements}\n{FORWARD}")]


def cell(kind, source, **metadata):
    return {"cell_type": kind, "source": source, "metadata": metadata}


@pytest.fixture(scope="module")
def grader():
    with Grader(public_pack("mlp"), quick=True, timeout=2) as grader:
        yield grader


@pytest.fixture
def grade(grader, tmp_path):
    """A list is a notebook's cells, a string a module, and a dict a folder."""

    def grade(work, grader=grader):
        if isinstance(work, list):
            work = {"mlp.ipynb": notebook(*work)}
        files = {"mlp.py": work} if isinstance(work, str) else work
        submission = read_submission(write(tmp_path, files), grader.pack.modules)
        return grader.grade(submission, tasks=["ReLU"])

    return grade


TEST_MARKS = {"grade": True, "grade_id": "check-ReLU", "locked": True, "solution": False}
CHECK = 'import layerlab\nlayerlab.check("mlp", "ReLU")'
COLAB = "# Commented out IPython magic to ensure Python compatibility.\n"
USES_HELPER = relu("return positive(inputs)")
HELPER = "def positive(x):\n    return x * (x > 0)\n"

RIGHT = {
    "magics": ["%matplotlib inline\n!pip install \\\n  x\nfiles = !ls\nnp.dot?\n" + HEAD, RELU],
    "automagic": ["pip install numpy", "cd /content", "ls", HEAD, RELU],
    "magic in a method": doing("", "%time y = inputs + 1\n!echo {y}\nassert y.shape"),
    "time and capture": [HEAD, "%%capture out\n%%time\n" + RELU],
    "pylab": [
        "%pylab inline\nfrom interface import Layer",
        relu("plot(1)\nreturn maximum(inputs, 0)"),
    ],
    "writefile": ['%%writefile -a "My Drive/mlp.py"\n' + HEAD + RELU],
    "run": {"mlp.ipynb": notebook(HEAD, "%run -i util.py", USES_HELPER), "util.py": HELPER},
    "colab test": [
        'if "colab" in str(get_ipython()):\n    !ls\nelse:\n' + indent(HEAD, "    "),
        RELU,
    ],
    "await": ["import asyncio\nfloor = await asyncio.sleep(0, 0)", HEAD, WITH_FLOOR[10:]],
    "indented": [indent(HEAD, "  "), "\n" + indent(RELU, "    ")],
    "prompts": [">>> import numpy as np\n>>> if 1:\n...     from interface import Layer", RELU],
    "IPython's prompts": ["In [1]: import numpy as np\nIn [2]: from interface import *", RELU],
    "main": [HEAD, 'if __name__ == "__main__":\n' + indent(RELU, "    ")],
    "imports at the bottom": [RELU, HEAD],
    "checks": [
        HEAD,
        RELU,
        CHECK,
        "assert layerlab.check('mlp') == 1\nfloat(layerlab.check('mlp'))",
    ],
    "in a check cell": [HEAD, STUB, cell("code", RELU + CHECK, nbgrader=TEST_MARKS)],
    "stub above": [HEAD, STUB, WRONG, RELU],
    "old version as Markdown": [HEAD, cell("markdown", WRONG), RELU],
    "display": doing("", "display(inputs.shape)"),
    "IPython": doing(
        "import IPython\nfrom IPython.display import *", "clear_output()\nIPython.embed()"
    ),
    "debuggers": doing(
        "import pdb", "pdb.set_trace()\nimport ipdb; ipdb.set_trace()\nbreakpoint()"
    ),
    "plots": doing(
        "import matplotlib.pyplot as plt\nplt.rcParams['a'] = 1",
        "fig, (a, b) = plt.subplots(1, 2)\nfor ax in fig.axes:\n    ax.hist(inputs)\n"
        "with plt.xkcd():\n    self.line, = a.plot(inputs)\nprint(f'{a.get_xlim()[0] * 2:.1f}')",
    ),
    "axes": doing(
        "import matplotlib.pyplot as plt",
        "fig, *rest = plt.subplots(2, 2)\nnp.ravel(rest[0])[3].imshow(inputs)\nhelp(fig)",
    ),
    "two saved modules": [
        f"%%writefile helper.py\n{HELPER}",
        f"%%writefile mlp.py\n{HEAD}import helper\n" + relu("return helper.positive(inputs)"),
        "from mlp import ReLU",
    ],
    "wandb": doing("import wandb", "if wandb.run:\n    wandb.log({'x': inputs.mean()})"),
    "unknown logger": doing(
        "import mylog\nlog = mylog.get('a')", "with log.timer():\n    log.info(1)"
    ),
    "result only printed": doing(
        "import torch", "print(torch.relu(torch.tensor(inputs)).sum() + 1)"
    ),
    "icecream": [HEAD + "from icecream import ic", relu("return ic(np.maximum(inputs, 0))")],
    **{
        f"bar: {imports}": [HEAD + imports, relu(f"for _ in bar(range(1)):\n    {FORWARD}")]
        for imports in (
            "from tqdm.notebook import tqdm as bar",
            "from tqdm import tqdm_notebook as bar",
            "import tqdm.auto\nbar = tqdm.auto.tqdm",
            "from rich.progress import track as bar",
        )
    },
    **{
        decorator: [HEAD + imports, relu(decorator=decorator)]
        for imports, decorator in (
            ("from typing_extensions import override", "@override"),
            ("from typing import no_such_decorator", "@no_such_decorator"),
            ("import numba", "@numba.jit(forceobj=True)"),
            ("import torch", "@torch.no_grad()"),
        )
    },
    "thread pool": [
        HEAD + "from multiprocessing.pool import ThreadPool",
        relu("with ThreadPool(2) as pool:\n    return pool.apply(np.maximum, (inputs, 0))"),
    ],
    **{
        f"one try: {first}": f"try:\n    import {first}\n{indent(HEAD, '    ')}"
        f"except ImportError:\n    print('install it')\n{RELU}"
        for first in ("matplotlib.pyplot as plt", "scipy, math")
    },
    "fallback": "try:\n    import cupy as np\n    GPU = 1\nexcept ImportError:\n    GPU = 0\n"
    + indent(HEAD, "    ")
    + relu(f"assert not GPU\n{FORWARD}"),
    "later import for np": [HEAD, RELU, "import jax.numpy as np"],
    "exported check": HEAD + RELU + CHECK,
    "nbconvert": f"{HEAD}get_ipython().system('ls')\n"
    f"get_ipython().run_cell_magic('time', '', {RELU!r})",
    "Colab's export": f"!pip install x\n{HEAD}\n{COLAB}# %%time\n" + indent(RELU, "# ", bool),
    "jupytext": f"# %%\n# %pylab inline\nfrom interface import Layer\n# %%\n# %%time\n{RELU}",
    "folder": {"mlp.py": f"{HEAD}from util.maths import *\n{USES_HELPER}", "util/maths.py": HELPER},
    "package": {
        "work/mlp.py": f"{HEAD}import lib.deep\npositive = lib.deep.positive\n{USES_HELPER}",
        "work/lib/__init__.py": "",
        "work/lib/deep/__init__.py": "from ..maths import positive",
        "work/lib/maths.py": HELPER,
        "work/lib/train.py": "while True: pass",
    },
    "in solution/": {
        "solution/mlp.py": f"{HEAD}from .util import maths\n"
        + relu("return maths.positive(inputs)"),
        "solution/util/maths.py": HELPER,
    },
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_work_passes_without_a_word(grade, name):
    result = grade(RIGHT[name])
    assert result.passed, [result.tasks[0].feedback(), result.notes]
    assert (result.notes, result.review) == ([], [])


@pytest.mark.parametrize("name", ["plots", "package", "exported check", "one try: scipy, math"])
def test_it_passes_in_this_process_too(grade, name):
    assert grade(RIGHT[name], Grader(public_pack("mlp"), runner=InProcessRunner())).passed


NOTED = {
    "later import": ([HEAD, RELU, "from torch.nn import ReLU"], "cell 3, line 1"),
    "later library": ([HEAD, RELU, "import torch\nReLU = torch.nn.ReLU"], "cell 3, line 2"),
    "later star": ([HEAD, HELPER, USES_HELPER, "from numpy import *"], "library's positive"),
    "open quotes": ([HEAD, "'''\nprint(1)", RELU, "print(2)\n'''"], "cell 2, line 1"),
    "huge list": (f"{HEAD}{RELU}DATA = [{'0.5,' * 1_200_000}]", "DATA was left out"),
    "tall list": (HEAD + "DATA = [\n" + "1,\n" * 150_000 + f"]\n{RELU}", "too much data"),
}


@pytest.mark.parametrize("name", NOTED)
def test_what_was_dropped_at_no_cost_is_only_noted(grade, name):
    work, words = NOTED[name]
    result = grade(work)
    assert result.passed and not result.review
    assert words in result.notes[0]


FLAGGED = {
    "scratch cell": ([HEAD, WITH_FLOOR, "x = 1", "floor = 1e-2"], "cell 4, line 1: `floor = 1e-2`"),
    "scratch loop": ([HEAD, WITH_FLOOR, "for floor in (1, 2): pass"], "changes floor"),
    "two scratch cells": (
        [HEAD, WITH_FLOOR, "floor = 1", "floor = 2"],
        "those at mlp.ipynb, cell 3",
    ),
    "builtin": ([HEAD, relu("return (inputs + abs(inputs)) / 2"), "abs = 3"], "changes abs"),
    "later import": (
        [
            HEAD + "from numpy import fabs",
            relu("return (inputs + fabs(inputs)) / 2"),
            "from math import fabs",
        ],
        "cell 3, line 1",
    ),
    "instance": ([HEAD, RELU, "ReLU = ReLU()"], "changes ReLU"),
    "patched": ([HEAD, RELU, "ReLU.forward_impl = lambda self, x: x"], "cell 3, line 1"),
    "wrong copy below": ([HEAD, RELU, WRONG], "cell 3, line 1: This definition of ReLU replaces"),
    "stub below": ([HEAD, RELU, STUB], "copy of ReLU replaces the one at mlp.ipynb, cell 2"),
    "Markdown": ([HEAD, cell("markdown", RELU)], "cell 2 is a Markdown cell"),
    "raw": ([HEAD, STUB, cell("raw", RELU)], "cell 3 is a raw cell"),
    "timeit": ([HEAD, STUB, "%%timeit\n" + RELU], "cell 3 starts with %%timeit"),
    "web page": ({"mlp.ipynb": "<!DOCTYPE html>\n<pre>class ReLU</pre>"}, "is a web page"),
    "below the raise": (HEAD + relu(f"{RAISE}\n{FORWARD}"), "mlp.py:6: A leftover `raise"),
    "wrong below the raise": (HEAD + relu(f"{RAISE}\nreturn -inputs"), "mlp.py:6: A leftover"),
    "above the raise": (HEAD + relu(f"y = inputs.clip(0)\n{RAISE}\nreturn y"), "mlp.py:7"),
    "syntax in an import": (
        HEAD.replace("np", "np)") + RELU,
        "mlp.py:1: the statement was left out",
    ),
    "syntax in the task": (HEAD + relu(FORWARD + ")"), "mlp.py:6: ReLU was left out"),
    "exported line numbers": (
        f"get_ipython().run_cell_magic('time', '', {HEAD!r})\n{relu(FORWARD + ')')}",
        "mlp.py:5: ",
    ),
    "at the margin": (HEAD + RELU.replace("\n\n", "\nprint(1\n"), "syntax error"),
    "deleted import": (["from interface import Layer", RELU], "np is not defined"),
    "renamed": (HEAD + RELU.replace("ReLU", "Relu"), "Is Relu meant to be it?"),
    "in a string": (f"{HEAD}'''\n{RELU}'''", "mlp.py:4: ReLU is written here"),
    "in main": (f"{HEAD}if __name__ == '__main__':\n{indent(RELU, '  ')}", "mlp.py:4"),
    "helper not handed in": (f"{HEAD}from mine import *\n{USES_HELPER}", "It uses mine"),
    "changed by a method": (
        [
            HEAD,
            "floors = [0]\n" + relu("return np.maximum(inputs, floors[-1])"),
            "floors.append(-9)",
        ],
        "`floors.append(-9)` changes floors",
    ),
    "changed by a function": (
        [HEAD, WITH_FLOOR, "def lower():\n    global floor\n    floor = -9", "lower()"],
        "`lower()` changes floor",
    ),
    "input": (doing("", "input()"), "asks for input"),
    "file": (doing("", "open('logs/a.txt', 'w')"), "not there in grading"),
    "older NumPy": (doing("", "np.float(1)"), "np.float"),
    "torch": (
        [HEAD + "import torch", relu("y = torch.tensor(inputs).relu()\nreturn y.numpy()")],
        "line 4, in forward_impl: It uses torch",
    ),
    "scipy": ([HEAD + "import scipy", relu("return inputs * scipy.step(inputs)")], "It uses scipy"),
    "library class": ("from torch.nn import ReLU", "torch"),
    "in place": (
        [HEAD + "import scipy", relu("y = inputs.copy()\nscipy.clip(y, out=y)\nreturn y")],
        "line 5: this call did nothing",
    ),
    "imported on an if's line": (
        [HEAD + "if True: import scipy", relu("y = inputs.copy()\nscipy.clip(y, out=y)\nreturn y")],
        "line 5: this call did nothing",
    ),
}


@pytest.mark.parametrize("name", FLAGGED)
def test_points_lost_to_the_surroundings_are_flagged_with_the_cause(grade, name):
    work, words = FLAGGED[name]
    result = grade(work)
    assert not result.passed
    assert words in " ".join(result.review), result.review
    told = " ".join([result.tasks[0].feedback(), *result.notes])
    assert words.rpartition(": ")[2] in told


def test_the_right_method_is_not_blamed_for_a_scratch_cell_and_the_score_stands(grade, grader):
    with Grader(replace(grader.pack, hidden=True)) as hidden:
        result = grade([cell("markdown", "## `ReLU`"), HEAD, WITH_FLOOR, "floor = -9"], hidden)
    (task,) = result.tasks
    assert task.place == 'mlp.ipynb, cell 4, line 1 (under "ReLU")'
    assert task.mistake is None and task.score < task.max_score


@pytest.mark.parametrize("scratch, is_flagged", [("EPOCHS = 0", True), ("epochs = 5", False)])
def test_a_scratch_cell_that_may_spoil_only_training_is_flagged(tmp_path, scratch, is_flagged):
    training = """def train_mnist_model(x, y, *valid):
    model = Model(CategoricalCrossentropy(), SGD(0))
    model.add(Dense(10, input_shape=(784,)))
    model.fit(x[:9], y[:9], batch_size=9, epochs=EPOCHS)
    return model"""
    pack = public_pack("mlp")
    cells = [MLP[: MLP.index("def train_mnist_model")], "EPOCHS = 1", training, scratch]
    submission = read_submission(write(tmp_path, {"mlp.ipynb": notebook(*cells)}), pack.modules)
    with Grader(pack) as grader:
        result = grader.grade(submission, tasks=["train_mnist_model"])
    assert not result.passed
    assert ("cell 4, line 1: `EPOCHS = 0` changes EPOCHS" in " ".join(result.review)) == is_flagged


HALF = relu(backward="return grad_outputs")
PLAINLY_WRONG = {
    "numbers": [HEAD, HALF],
    "unwritten": [HEAD, relu(backward=RAISE)],
    "half written": [HEAD, relu(backward=f"mask = self.forward_inputs > 0\n{RAISE}")],
    "misspelt": [HEAD, relu(backward="return grads")],
    "shapes": [HEAD, relu(backward="return grad_outputs @ np.ones(99)")],
    "twice": [HEAD, relu(backward="return -grad_outputs"), HALF],
    "subclass": [HEAD, RELU, HALF.replace("(Layer)", "(ReLU)")],
    "kept under another name": [HEAD, RELU, "First = ReLU", HALF.replace("(Layer)", "(First)")],
    "with a scratch cell": [HEAD, "k = 2\n" + relu(backward="return k * grad_outputs"), "k = 3"],
    "with plots": [HEAD + "import wandb", relu(backward="wandb.log(1)\nreturn grad_outputs")],
    "with a broken cell": [HEAD, relu(backward="return grads"), "print(1"],
}


@pytest.mark.parametrize("name", PLAINLY_WRONG)
def test_plainly_wrong_work_is_not_flagged(grade, name):
    result = grade(PLAINLY_WRONG[name])
    assert 0 < result.score < result.max_score
    assert result.review == []


def test_an_untouched_stub_is_only_not_started(grader):
    stub = ROOT / "student_template/solution/mlp.py"
    result = grader.grade(read_submission(stub, grader.pack.modules))
    assert {task.status for task in result.tasks} == {"not_started", "skipped"}
    assert result.review == ["No task was started."]
