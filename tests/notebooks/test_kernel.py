"""`layerlab.check` and `layerlab.bring_in`, in a real kernel that is sent what JupyterLab sends."""

import os
import sys

import pytest
from jupyter_client.manager import start_new_kernel

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.grading.intake import read_submission
from layerlab.student.notebooks import earlier
from layerlab.student.notebooks.history import History
from tests.notebooks.editing import (
    TEMPLATE,
    answer,
    averaging_dense,
    cell,
    own_cell,
    reference_notebook,
    solve,
    text,
    write,
)

MLP = public_pack("mlp", TEMPLATE)


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, code, cell_id=None, deleted=(), interrupt=False):
        """With `interrupt`, the stop button is pressed at the cell's first output."""
        content = {"code": code, "silent": False, "store_history": True, "stop_on_error": False}
        metadata = {"cellId": cell_id, "deletedCells": list(deleted)}
        self.client.shell_channel.send(
            request := self.client.session.msg("execute_request", content, metadata=metadata)
        )
        outputs = []
        while True:
            message = self.client.get_iopub_msg(timeout=300)
            if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                continue
            if message["content"].get("execution_state") == "idle":
                return outputs
            if message["msg_type"] not in ("status", "execute_input"):
                outputs.append(message["content"] | {"type": message["msg_type"]})
                if interrupt and len(outputs) == 1:
                    self.manager.interrupt_kernel()

    def check(self, task, **options):
        *shown, value = self.run(f'import layerlab\nlayerlab.check("mlp", "{task}")', **options)
        assert value["type"] == "execute_result"
        assert all("display_data" in output["type"] for output in shown)
        return float(value["data"]["text/plain"]), [output["data"] for output in shown]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """In an empty folder, as in Colab."""
    folder = tmp_path_factory.mktemp("kernel")
    environment = os.environ | {"IPYTHONDIR": str(folder / ".ipython")}
    manager, client = start_new_kernel(cwd=folder, env=environment)
    kernel = Kernel(manager, client)
    assert kernel.run(text(cell(reference_notebook("mlp"), "setup")), "setup") == []
    yield kernel
    client.stop_channels()
    manager.shutdown_kernel()


def test_a_check_names_the_mistake_and_follows_the_cell_as_it_is_mended(kernel):
    full = MLP.task("Dense").max_score
    score, (shown,) = kernel.check("Dense")
    assert score == 0 and "since the kernel started" in shown["text/html"]
    kernel.run(averaging_dense(), "dense")
    (count,) = kernel.run("1")
    score, (shown,) = kernel.check("Dense")
    assert 0 < score < full
    for form in ("text/html", "text/plain"):
        assert "batch" in shown[form]
        assert f"mlp.ipynb, cell {count['execution_count'] - 1}, line" in shown[form]
    kernel.run(answer("mlp", "Dense"), "dense")
    kernel.run(text(cell(reference_notebook("mlp"), "setup")), "setup")
    assert kernel.check("Dense")[0] == full


def test_warnings_and_failing_cells_cost_nothing_and_a_deleted_cell_is_forgotten(kernel):
    noisy = answer("mlp", "ReLU").replace("        return", "        np.log(0.0)\n        return")
    kernel.run("def broken(:", "typo")
    kernel.run(f"raise ValueError\n{noisy}", "relu")
    assert kernel.check("ReLU")[0] == MLP.task("ReLU").max_score
    kernel.run("class ReLU(Layer):\n    pass", "scratch")
    assert kernel.check("ReLU")[0] == 0
    assert kernel.check("ReLU", deleted=["scratch", "typo"])[0] == MLP.task("ReLU").max_score


def test_a_crash_takes_only_the_worker(kernel):
    crash = "import os\nclass Softmax(Layer):\n    def forward_impl(self, x):\n        os.abort()"
    kernel.run(crash, "softmax")
    assert kernel.check("Softmax")[0] == 0


def test_training_shows_progress_and_then_its_curve(kernel):
    for task in MLP.tasks:
        kernel.run(answer("mlp", task.name), task.name)
    score, (first, *_, last) = kernel.check("train_mnist_model")
    assert score == MLP.task("train_mnist_model").max_score
    assert first["text/plain"].startswith("Training train_mnist_model")
    assert "<polyline" in last["text/html"]


def test_an_interrupted_check_is_one_line_and_the_next_one_works(kernel):
    for task in MLP.tasks:
        kernel.run(answer("mlp", task.name), task.name)
    *_, error = kernel.run('layerlab.check("mlp", "train_mnist_model")', interrupt=True)
    assert error["traceback"] == ["layerlab: Interrupted."]
    assert kernel.check("ReLU")[0] == MLP.task("ReLU").max_score


def test_an_interrupted_cell_keeps_its_definitions_and_is_not_run_again(kernel):
    endless = "print('going', flush=True)\nwhile True:\n    pass"
    kernel.run(f"{answer('mlp', 'ReLU')}\n{endless}", "ReLU", interrupt=True)
    *_, shown, _ = kernel.run('layerlab.check("mlp", quick=True)')
    said = " ".join(shown["data"]["text/plain"].split())
    assert "was interrupted" in said and "did not finish" not in said
    assert kernel.check("ReLU")[0] == MLP.task("ReLU").max_score


def test_a_slow_cell_keeps_only_what_definitions_need():
    history = History()
    history.record("def f(): return TABLE", 1)
    history.record("import math\nTABLE = [1]\nmodel = train()\nmodel.fit()", 2).slow = True
    kept = history.source("x").text.strip()
    assert kept == "def f(): return TABLE\nimport math\nTABLE = [1]"


def test_a_wrong_name_is_one_line_and_no_score(kernel):
    (error,) = kernel.run('import layerlab\nlayerlab.check("mlp", "Dens")')
    assert error["traceback"] == ["layerlab: Unknown mlp task 'Dens'. Did you mean 'Dense'?"]


def test_the_last_definition_wins_and_what_ran_in_between_still_finds_its_base():
    history = History()
    history.record("class Base: value = 1", 1, "a")
    history.record("class Child(Base): pass", 2, "b")
    history.record("class Base: value = 2", 3, "c")
    history.record("class Base: value = 3", 4, "a")
    names = {}
    exec(history.source("x").text, names)
    assert (names["Base"].value, names["Child"].value) == (3, 3)


@pytest.fixture
def fetched(tmp_path, monkeypatch):
    """Two fetched assignments side by side, with the student in the second."""
    document = solve(reference_notebook("mlp"), "mlp")
    document["cells"] += [own_cell("1 / 0"), own_cell("trained = SGD(0.1)")]
    write(tmp_path / "mlp/mlp.ipynb", document)
    write(tmp_path / "cnn/cnn.ipynb", solve(reference_notebook("cnn"), "cnn"))
    monkeypatch.chdir(tmp_path / "cnn")
    monkeypatch.setattr(earlier, "_borrowed", {})
    ours = {
        name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("solution")
    }
    yield tmp_path
    for name in ("solution", "solution.mlp"):
        sys.modules.pop(name, None)
    sys.modules.update(ours)


def test_earlier_work_is_imported_and_handed_in(fetched):
    earlier.bring_in("mlp")
    module = sys.modules["solution.mlp"]
    assert module.Dense(3).output_units == 3 and not hasattr(module, "trained")
    handed_in = read_submission(fetched / "cnn", public_pack("cnn").modules).modules
    assert handed_in["mlp"].path == "solution/mlp.py"
    checked = earlier.imported_modules(fetched / "cnn", "cnn", handed_in["cnn"])
    assert checked == handed_in


def test_a_copy_is_refreshed_until_the_student_edits_it(fetched):
    copy, origin = fetched / "cnn/solution/mlp.py", fetched / "mlp/mlp.ipynb"
    earlier.bring_in("mlp")
    origin.write_text(origin.read_text().replace("1 / 0", "newer = 1"))
    earlier.bring_in("mlp")
    assert "newer" in copy.read_text()
    copy.write_text(copy.read_text() + "mine = 1\n")
    earlier.bring_in("mlp")
    assert sys.modules["solution.mlp"].mine == 1
    with pytest.raises(LayerlabError, match="your own work"):
        earlier.bring_in("mlp", origin)


def test_a_reference_is_used_but_never_copied_to_where_students_would_get_it(fetched):
    write(fetched / "mlp/mlp.ipynb", reference_notebook("mlp"))
    earlier.bring_in("mlp")
    assert sys.modules["solution.mlp"].SGD(0.5).get_parameter_updater(())(1.0, 1.0) == 0.5
    assert [path.name for path in (fetched / "cnn").iterdir()] == ["cnn.ipynb"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["other"], "Say where it is"),
        (["mlp", "gone.ipynb"], "no file gone.ipynb"),
        (["../mlp/mlp.ipynb"], "Name the assignment first"),
    ],
)
def test_earlier_work_that_is_not_there_is_named(fetched, arguments, complaint):
    with pytest.raises(LayerlabError, match=complaint):
        earlier.bring_in(*arguments)
