"""Hints and pictures are checked at build, and shipped."""

import pytest

from layerlab.authoring.aids import aid_files
from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.formats.hints import parse_hints
from tests.authoring.conftest import CHECKOUT

PICTURES = "assignments/mlp/pictures.py"


@pytest.fixture
def shipped(folder):
    folder.copy("mlp")
    pack = public_pack("mlp", CHECKOUT / "student_template")
    pack.tasks = [task for task in pack.tasks if task.name != "SGDMomentum"]
    return lambda: aid_files(folder.course(), pack)


def test_a_dropped_tasks_hints_are_not_shipped(shipped):
    files = shipped()
    hints = parse_hints(files["handouts/mlp/hints.toml"].decode())
    assert "SGD" in hints and "SGDMomentum" not in hints
    assert "handouts/mlp/pictures.py" in files


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("@picture('Dnse')\ndef f(work): ...", "Did you mean 'Dense'"),
        ("from solution.mlp import Dense", "pictures.py:2: .*cannot import solution.mlp"),
        ("def f(:", "pictures.py:2: SyntaxError"),
    ],
)
def test_faulty_pictures_are_refused(folder, shipped, code, words):
    folder.write(PICTURES, f"from layerlab.drawing import picture\n{code}\n")
    with pytest.raises(LayerlabError, match=words):
        shipped()
