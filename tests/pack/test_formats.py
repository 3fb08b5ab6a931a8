"""What users have stored opens in every later release. The samples are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from layerlab.errors import LayerlabError
from layerlab.formats import codec
from layerlab.formats.pack import pack_from_bytes, read_pack, seal, storage
from layerlab.formats.result import read_result
from layerlab.grading.grader import Grader
from layerlab.student.workspace import install
from tests.support import PARTLY_RIGHT, handed_in

SAMPLES = Path(__file__).parent / "samples"
PACK = (SAMPLES / "format-1.pack").read_bytes()


def test_a_pack_of_format_1_still_grades_and_names_mistakes():
    with Grader(read_pack(SAMPLES / "format-1.pack"), quick=True) as grader:
        result = grader.grade(handed_in(mlp=PARTLY_RIGHT))
    assert (result.score, result.max_score) == (7, 7.5)
    assert result.tasks[4].mistake == "weights-gradient-averaged-over-batch"


def test_a_pack_of_format_1_asks_no_more_than_it_did(grade_source):
    reusing = (
        "from interface import *\nBUFFERS = {}\nclass ReLU(Layer):\n"
        "    def forward_impl(self, x):\n"
        "        return np.maximum(x, 0, out=BUFFERS.setdefault(x.shape, np.empty(x.shape)))\n"
        "    def backward_impl(self, g): return g * (self.forward_inputs > 0)\n"
    )
    with Grader(read_pack(SAMPLES / "format-1.pack"), quick=True) as grader:
        assert grader.grade(handed_in(mlp=reusing), tasks=["ReLU"]).passed
    assert not grade_source(reusing, "ReLU").passed


def test_a_pack_of_format_2_grades_with_its_seeded_arrays():
    with Grader(read_pack(SAMPLES / "format-2.pack"), quick=True) as grader:
        result = grader.grade(handed_in(mlp=PARTLY_RIGHT), locate=False)
    assert (result.score, result.max_score) == (7, 7.5)


def test_a_result_of_format_1_opens_whole():
    stored = json.loads((SAMPLES / "result-format-1.json").read_text())
    opened = read_result(SAMPLES / "result-format-1.json").to_dict()
    for task, now in zip(stored.pop("tasks"), opened["tasks"], strict=True):
        assert {key: now[key] for key in task} == task
    assert {key: opened[key] for key in stored} | {"format": 1} == stored


def test_a_workspace_of_format_1_is_updated_and_keeps_the_work(tmp_path):
    root = shutil.copytree(SAMPLES / "workspace-format-1", tmp_path / "work")
    new = {"solution/worked.py": b"new", "solution/untouched.py": b"new", "README.md": b"new"}
    changes = install(new, root, tmp_path)
    assert (root / "solution/worked.py").read_text() == "work = 1\n"
    assert sorted(changes.updated) == ["README.md", "solution/untouched.py"]
    assert (root / changes.offered["solution/worked.py"]).read_text() == "new"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, len(PACK) - 1), st.booleans())
def test_any_damage_is_refused(position, truncate):
    rest = b"" if truncate else bytes([PACK[position] ^ 1]) + PACK[position + 1 :]
    with pytest.raises(LayerlabError, match=r"damaged|newer"):
        pack_from_bytes(PACK[:position] + rest)


def test_a_newer_pack_says_so(monkeypatch):
    pack = pack_from_bytes(PACK)
    monkeypatch.setattr(storage, "FORMAT", storage.FORMAT + 1)
    newer = seal(pack).data
    monkeypatch.undo()
    with pytest.raises(LayerlabError, match="newer layerlab"):
        pack_from_bytes(newer)


def test_the_codec_keeps_tuples_scalars_and_strided_arrays():
    turned = np.arange(6).reshape(2, 3).T
    tree = codec.loads(codec.dumps({"a": (1, [2.5, None]), "b": turned, "c": np.array(3.0)}))
    assert tree["a"] == (1, [2.5, None]) and tree["c"].shape == ()
    assert tree["b"].tolist() == turned.tolist()
