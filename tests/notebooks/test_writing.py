import ast
import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from layerlab.authoring.release.nbgrader_plugin import ClearAnswers
from layerlab.catalog import assignment_names, public_pack
from layerlab.cli.init import init
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack, Task
from layerlab.formats.stubs import cut
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.grading.intake.notebooks import read_notebook, source_from_cells
from layerlab.student.notebooks.cells import checked_by
from layerlab.student.notebooks.layout import arrange, joined
from layerlab.student.notebooks.writing import notebook
from tests.notebooks.editing import (
    ROOT,
    TEMPLATE,
    cell,
    read,
    reference_notebook,
    solve,
    text,
    write,
)

NAMES = assignment_names(TEMPLATE)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    init(folder, TEMPLATE, notebooks=True)
    return folder


def statements(source):
    tree = ast.parse(source.replace("NotImplementedError()", "NotImplementedError"))
    ours = ("get_ipython()", "import layerlab", "layerlab.")
    return sorted(ast.dump(node) for node in tree.body if not ast.unparse(node).startswith(ours))


def code_of(document):
    return read_notebook(json.dumps(document), "notebook").source.text


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_holds_exactly_its_module_and_its_handout(name, workspace):
    document = read(workspace / f"{name}.ipynb")
    nbformat.validate(document)
    stub = (TEMPLATE / "solution" / f"{name}.py").read_text(encoding="utf-8")
    assert statements(code_of(document)) == statements(stub)
    checks = [found for c in document["cells"] if (found := checked_by(text(c)))]
    pack = public_pack(name)
    assert sorted(checks) == sorted((name, task.name) for task in pack.tasks + pack.stages)
    prose = "\n".join(text(c) for c in document["cells"] if c["cell_type"] == "markdown")
    handout = (TEMPLATE / "handouts" / name / "README.md").read_text(encoding="utf-8")
    assert prose.count('src="data:image/') == handout.count("](figures/")
    assert f"solution/{name}.py" not in prose
    assert sum(c["id"].startswith("reply-") for c in document["cells"]) >= 2


@pytest.mark.parametrize("name", NAMES)
def test_nbgrader_releases_the_stub_and_nothing_more(name):
    reference = (ROOT / "solution" / f"{name}.py").read_text(encoding="utf-8")
    source = nbformat.reads(json.dumps(reference_notebook(name)), 4)
    assert statements(code_of(source)) == statements(reference)
    released, _ = ClearAnswers().preprocess(source, {})
    assert statements(code_of(released)) == statements(cut(reference, name))


@pytest.mark.parametrize("name", NAMES)
def test_each_check_comes_after_all_the_code_that_its_task_uses(name):
    document = reference_notebook(name)
    tasks = set(public_pack(name).modules[name]) | {s.name for s in public_pack(name).stages}
    everything = ast.parse(code_of(document)).body
    so_far = []
    for current in document["cells"]:
        so_far += [text(current)] if current["cell_type"] == "code" else []
        if checked_by(text(current)):
            nodes = ast.parse(source_from_cells(so_far).text).body
            used = {n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name)}
            later = {getattr(node, "name", None) for node in everything[len(nodes) :]}
            assert not used & later - tasks, current["id"]


@pytest.mark.parametrize(
    "lesson", ["## `step`\n\nFirst.\n\n## `Whole`\n", "## `Whole`\n\n### One `step`\n"]
)
def test_a_stage_has_its_own_answer_and_check_before_its_task_and_no_points(lesson):
    body = "():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION\n\n\n"
    whole, step = Task("Whole", "", {"value": 2}, []), Task("step", "", {"value": 0}, [])
    pack = Pack("x", "X", [whole], {"x": ["Whole"]}, [], stages=[step])
    module = f"def step{body}def Whole{body}"
    document = json.loads(notebook(pack, module, f"# X\n\n{lesson}", [], for_nbgrader=True))
    code = [c for c in document["cells"] if c["cell_type"] == "code"][1:]
    assert [c["id"] for c in code] == ["answer-step", "check-step", "answer-Whole", "check-Whole"]
    assert [c["metadata"]["nbgrader"].get("points") for c in code] == [None, None, None, 2]


def test_given_code_follows_the_task_that_it_extends():
    source = (
        "import math\n\nclass A:\n    limit = 1\n\nclass Base(A):\n    pass\n\n"
        "class B(Base):\n    def f(self):\n        return _outer()\n\n"
        "# Why.\ndef _outer():\n    return _inner()\n\ndef _inner():\n    return 1\n\n"
        "class C:\n    pass\n\nclass Wrapper(C):\n    pass\n"
    )
    opening, sections = arrange(source, "x.py", [Task(name, "", {}, []) for name in "ABC"])
    assert joined(opening) == "import math"
    _, b, c = sections
    assert [piece.defines for piece in b.before] == [{"Base"}, {"_outer"}, {"_inner"}]
    assert "# Why.\ndef _outer" in joined(b.before)
    assert not c.before and joined(c.after).startswith("class Wrapper")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [("## `ReLU`", "## Other", "headed ## `ReLU`"), ("# A ", "![x](gone.svg)\n# A ", "gone.svg")],
)
def test_a_handout_that_cannot_be_a_notebook_is_refused(old, new, complaint):
    handout = (TEMPLATE / "handouts/mlp/README.md").read_text(encoding="utf-8")
    with pytest.raises(LayerlabError, match=complaint):
        notebook(public_pack("mlp"), "import math\n", handout.replace(old, new), [])


def test_init_needs_no_jupyter_remembers_the_choice_and_keeps_the_work(tmp_path):
    def layerlab(*arguments):
        hide = "import sys; sys.modules.update(nbformat=None, IPython=None, torch=None)"
        program = f"{hide}; from layerlab.__main__ import main; main()"
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "mlp.ipynb" in layerlab("init", ".", "--notebooks").stdout
    write(tmp_path / "mlp.ipynb", solve(read(tmp_path / "mlp.ipynb"), "mlp", ["ReLU"]))
    worked = (tmp_path / "mlp.ipynb").read_bytes()
    (tmp_path / "cnn.ipynb").unlink()
    assert "Added cnn.ipynb" in layerlab("init", ".").stdout
    assert not (tmp_path / "solution/mlp.py").exists()
    assert "Added solution/mlp.py" in layerlab("init", ".", "--modules").stdout
    assert (tmp_path / "mlp.ipynb").read_bytes() == worked
    tasks = json.loads(layerlab("check", "mlp", "--quick", "--json").stdout)["tasks"]
    assert [task["name"] for task in tasks if task["status"] == "passed"] == ["ReLU"]


def test_a_notebook_of_format_1_is_still_graded():
    sample = Path(__file__).parent / "samples" / "format1.ipynb.json"
    assert checked_by(text(cell(read(sample), "check-ReLU"))) == ("mlp", "ReLU")
    pack = public_pack("mlp")
    with Grader(pack, quick=True) as grader:
        assert grader.grade(read_submission(sample, pack.modules), tasks=["ReLU"]).passed
