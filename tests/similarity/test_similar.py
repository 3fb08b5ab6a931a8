import csv
import math
from itertools import combinations

import pytest
from click.testing import CliRunner

from layerlab.classroom.similarity.fingerprints import Fingerprinter
from layerlab.classroom.similarity.search import course_code
from layerlab.cli import command
from layerlab.errors import LayerlabError
from layerlab.formats.result import TaskResult
from layerlab.formats.submission import SourceFile
from tests.gradebook import synthetic
from tests.similarity.classes import DISGUISES, disguised, graded, independent, stub, with_task_of

MLP, CNN = independent("mlp"), independent("cnn")


def similar(folder, *options):
    arguments = [str(folder), *map(str, options)]
    done = CliRunner().invoke(command("similar"), arguments, catch_exceptions=False)
    similar.printed = done.output
    with open(folder / "similar.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return {frozenset((row["student_a"], row["student_b"])): row for row in rows}


def pairs(*names):
    return {frozenset(pair.split()) for pair in names}


def steps(text, assignment="mlp"):
    prints, _ = Fingerprinter(course_code({assignment: []}, [])).take([SourceFile("a.py", text)])
    return {task: set(found.steps) for task, found in prints.items()}


@pytest.mark.parametrize("way", DISGUISES, ids=lambda way: way.__name__)
def test_a_disguise_changes_no_step(way):
    for assignment, text in [("mlp", MLP["own08"]), ("cnn", CNN["own01"]), ("cnn", CNN["own08"])]:
        assert disguised(text, [way]) != disguised(text, [])
        assert steps(disguised(text, [way]), assignment) == steps(text, assignment)


def test_helpers_aliases_and_swapped_branches_change_no_step():
    plain = """
class Softmax(Layer):
    def forward_impl(self, x):
        if x.ndim == 2:
            e = np.exp(x - x.max(axis=1, keepdims=True))
        else:
            e = np.exp(x)
        e /= e.sum(axis=1, keepdims=True)
        return e
"""
    dressed = """
import numpy as xp
from numpy import exp
ROWS = 1
def never_called(a):
    return a * 7
def shifted(values, axis):
    return values - values.max(keepdims=True, axis=axis)
class Softmax(Layer):
    def scale(self):
        return self.held / self.held.sum(axis=ROWS, keepdims=True)
    def forward_impl(self, scores):
        self.never_read = scores + 3
        self.held = exp(scores) if 2 != scores.ndim else xp.exp(shifted(scores, axis=ROWS) * 1.0)
        return self.scale()
"""
    assert steps(dressed) == steps(plain) != steps(plain.replace("x - x.max", "x + x.max"))


@pytest.mark.parametrize(
    ("assignment", "own", "layers"),
    [
        ("mlp", MLP, {"own06": "Softmax", "own08": "CategoricalCrossentropy"}),
        ("cnn", CNN, {"own01": "Pooling2D", "own05": "convolve_numpy", "own07": "BatchNorm"}),
    ],
    ids=["mlp", "cnn"],
)
def test_planted_copies_come_first_and_few_others_are_listed(tmp_path, assignment, own, layers):
    texts, planted = dict(own), set()
    for student in ("own00", "own03", list(own)[-1]):
        texts[f"copy-{student}"] = disguised(own[student])
        planted |= pairs(f"{student} copy-{student}")
    for (student, task), host in zip(layers.items(), ("own02", "own09", "own04"), strict=False):
        texts[host] = with_task_of(disguised(own[student]), own[host], task)
        planted |= pairs(f"{student} {host}")
    folder = graded(tmp_path, texts, assignment)
    before = {path: path.read_bytes() for path in folder.glob("results/*")}

    found = similar(folder)
    assert set(list(found)[: len(planted)]) == planted
    assert len(found) - len(planted) < 0.02 * (math.comb(len(texts), 2) - len(planted))
    assert list(found[frozenset(("own03", "copy-own03"))].values())[2] == "1.00"
    assert layers["own06" if assignment == "mlp" else "own01"] in similar.printed
    assert before == {path: path.read_bytes() for path in folder.glob("results/*")}


def test_honest_work_gives_no_strong_pair(tmp_path):
    short = with_task_of(MLP["own00"], stub("mlp"), "Dense")
    texts = MLP | {"stub1": stub("mlp"), "stub2": stub("mlp"), "short1": short, "short2": short}
    found = similar(graded(tmp_path, texts))
    assert len(found) < 0.02 * math.comb(len(MLP), 2)
    assert all(row["evidence"].startswith("Weak") for row in found.values())


def test_many_copies_do_not_make_a_file_common(tmp_path):
    copies = {f"copy{seed}": disguised(MLP["own01"], seed=seed) for seed in range(6)}
    found = similar(graded(tmp_path, dict(list(MLP.items())[:14]) | copies))
    assert set(map(frozenset, combinations(["own01", *copies], 2))) <= set(found)


def test_a_layer_that_much_of_the_class_has_is_discounted(tmp_path):
    lecture = {name: with_task_of(MLP["own08"], MLP[name], "Softmax") for name in list(MLP)[:11]}
    found = similar(graded(tmp_path, MLP | lecture))
    assert all(row["evidence"].startswith("Weak") for row in found.values())


def test_a_majority_with_one_file_is_told_in_a_note(tmp_path):
    texts = {f"same{n}": MLP["own02"] for n in range(10)} | {"other": MLP["own03"]}
    assert not similar(graded(tmp_path, texts))
    assert "10 submissions, over half of the class" in similar.printed


def test_the_same_rare_wrong_output_is_evidence(tmp_path):
    def wrong(signature, mistake=None):
        return [TaskResult("Dense", "wrong", 0, 1, mistake, signature=signature)]

    names = list(MLP)
    tasks = dict.fromkeys(names[:6], wrong("common"))
    tasks |= dict.fromkeys(names[6:8], wrong("known", "averaged"))
    tasks |= dict.fromkeys(names[8:10], wrong("rare"))
    found = similar(graded(tmp_path, MLP, tasks=tasks))
    told = {pair for pair, row in found.items() if "wrong output in Dense" in row["evidence"]}
    assert told == pairs("own08 own09")


def test_a_group_is_no_copy(tmp_path):
    texts = dict.fromkeys(["ann", "ben", "cy"], CNN["own01"]) | {"dee": CNN["own02"]}
    assert set(similar(graded(tmp_path, texts, "cnn", groups=["ann", "ben"]))) == pairs("ann cy")


def test_against_a_file_a_download_and_a_graded_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now = {name: disguised(CNN[name]) for name in list(CNN)[:5]}
    graded(tmp_path / "last", {"old": CNN["own00"], "twin": CNN["own07"]}, "cnn")
    (tmp_path / "before").mkdir()
    (tmp_path / "solution").mkdir()
    for name, student in [("before/a", "own01"), ("before/b", "own07"), ("solution/cnn", "own02")]:
        (tmp_path / f"{name}.py").write_text(CNN[student])
    folder = graded(tmp_path / "now", now, "cnn")
    for reference in ("solution", "solution/cnn.py"):
        found = similar(folder, "--against", "last", "--against", "before", "--against", reference)
        assert set(found) == pairs("own00 last/old", "own01 before/a", f"own02 {reference}")
    with pytest.raises(LayerlabError, match="does not exist"):
        similar(folder, "--against", "nowhere")


def test_broken_and_unruly_code_costs_only_itself(tmp_path):
    marked = CNN["own01"].replace("(self, inputs: Array) -> Array:", "(self, inputs): # <script>")
    doubling = "".join(f"def f{n}(x):\n    return f{n + 1}(x) + f{n + 1}(x)\n" for n in range(40))
    texts = {
        "=ann": marked,
        "ben": f"import numpy as np)\n{marked}\ntable = [{'1, ' * 100_000}]\n",
        "cy": f"{doubling}def convolve_numpy(a, b, c):\n    return f0(a)\n",
        "dee": "def convolve_numpy(a, b, c):\n    return a" + " + a.T" * 2000,
        "eve": "\0",
    }
    assert set(similar(graded(tmp_path, texts, "cnn"))) == pairs("'=ann ben")
    assert "Too large to compare, in the work of cy" in similar.printed
    page = (tmp_path / "similar.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page


def test_a_folder_without_code_says_what_to_do(tmp_path):
    with pytest.raises(LayerlabError, match="kept no code"):
        similar(synthetic.store(tmp_path, [synthetic.result("ann")]))
