"""Where right code would fail in the sandbox, grading stops and no student is blamed."""

from dataclasses import replace

import pytest

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.grading.grader import Grader
from tests.support import MLP, failures, handed_in


@pytest.mark.parametrize("sandbox", ["", "portable"])
def test_a_package_that_cannot_load_when_confined_stops_the_run(tmp_path, monkeypatch, sandbox):
    (tmp_path / "table.txt").write_text("kept outside the package")
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/scattered.py").write_text(f"open({str(tmp_path / 'table.txt')!r})")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    monkeypatch.setenv("LAYERLAB_SANDBOX", sandbox)
    pack = public_pack("mlp")
    with Grader(replace(pack, packages=[*pack.packages, "scattered"]), quick=True) as grader:
        for _ in range(2):
            with pytest.raises(LayerlabError, match=r"scattered.*PermissionError.*table\.txt"):
                grader.grade(handed_in(mlp=MLP))


def test_the_proof_is_not_held_to_the_students_time_limit():
    with Grader(public_pack("mlp"), timeout=1e-4) as grader, grader.open(handed_in()) as session:
        assert session.left_out == []


def test_late_imports_work_for_students_too(grade_source):
    late = (
        "import tqdm.auto, numpy.polynomial, decimal, statistics\nnumpy.polynomial.Polynomial(1)\n"
    )
    result = grade_source(f"{late}list(tqdm.auto.trange(2)), decimal.Decimal(1)\n{MLP}")
    assert (failures(result), result.notes) == ({}, [])
