"""`layerlab show`: the course's pictures, and what becomes of code that cannot be drawn."""

import base64
import io
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import layerlab
from layerlab.catalog import assignment_names, bundled_template, public_pack
from layerlab.drawing import Heatmap, Images, Line, Plot, Table
from layerlab.grading import InProcessRunner
from layerlab.kinds.picture.driver import declared_in
from layerlab.student.pictures import Gallery, draw, read_picture_files, to_html
from layerlab.student.pictures.pixels import png
from layerlab.student.work import read_work
from tests.cli.work import relu, write
from tests.support import MLP, ROOT, handed_in

TEMPLATE = bundled_template()


def drawn(source, task="ReLU", files=None):
    files = read_picture_files(TEMPLATE, "mlp") if files is None else files
    pack = public_pack("mlp", TEMPLATE)
    return draw(pack, [task], handed_in(mlp=source), files, runner=InProcessRunner())[0]


@pytest.mark.parametrize("name", assignment_names(TEMPLATE))
def test_the_reference_is_drawn_for_every_quick_task(name):
    pack, files = public_pack(name, TEMPLATE), read_picture_files(TEMPLATE, name)
    if not all(map(find_spec, pack.packages)):
        pytest.skip("a package is missing")
    assert declared_in(files)
    tasks = [task.name for task in (*pack.tasks, *pack.stages) if not task.slow]
    # In this process torch would keep the settings that a worker gives it.
    runner = None if "torch" in pack.packages else InProcessRunner()
    galleries = draw(pack, tasks, read_work(ROOT / "solution", pack), files, runner=runner)
    assert {g.task: g.problems for g in galleries if g.problems or not g.figures} == {}
    assert "NaN" not in to_html(galleries)


def test_it_is_the_students_own_code_that_is_drawn():
    gallery = drawn(relu("return np.abs(inputs)", "return 3 * grad"))
    forward, backward = (figure for figure in gallery.figures if isinstance(figure, Plot))
    assert np.array_equal(forward.lines[0].y, np.abs(forward.lines[0].x))
    assert set(backward.lines[0].y) == {3}
    assert np.allclose(np.abs(backward.lines[1].y), 1)


def test_a_wrong_array_is_mapped():
    yours, right = drawn(relu("return np.abs(inputs)")).figures[:2]
    assert np.array_equal(yours.wrong, yours.values != right.values)
    assert yours.wrong.any() and not yours.wrong.all()


def test_a_task_without_a_picture_shows_its_arrays():
    titles = [figure.title for figure in drawn(MLP, "Dense", {}).figures]
    assert "Your output" in titles and "Your weights_grad" in titles


@pytest.mark.parametrize(
    ("source", "count", "words"),
    [
        ((TEMPLATE / "solution/mlp.py").read_text("utf-8"), 0, "until ReLU is written"),
        (relu("return 1 / 0"), 0, "until ReLU runs"),
        (relu(backward="raise NotImplementedError"), 1, "not written yet. See solution/mlp.py"),
        (relu(backward="raise KeyError('<b>')"), 1, "KeyError: '<b>'"),
    ],
    ids=["unwritten", "crash", "no backward", "crash in backward"],
)
def test_what_cannot_be_drawn_is_explained(source, count, words):
    gallery = drawn(source)
    assert len(gallery.figures) == count and words in gallery.summary()
    assert "<b>" not in to_html([gallery])


def test_a_fault_of_the_picture_is_not_blamed_on_the_student():
    code = "from layerlab.drawing import *\n@picture('ReLU')\ndef bad(work):\n    yield 1 / 0"
    gallery = drawn(MLP, files={"pictures.py": code})
    assert gallery.figures and "Your" not in gallery.problems[0]


def test_endless_code_costs_only_its_picture(workspace, command):
    write(
        workspace,
        relu("while inputs.shape == (240, 1): pass\n        return inputs * (inputs > 0)"),
    )
    text = command("show", "ReLU", "SGD", "--timeout", "0.5", "--no-open")
    assert "did not finish" in text and "SGD: 2 pictures." in text
    assert "<svg" in (workspace / "pictures/mlp.html").read_text("utf-8")


def test_one_training_gives_the_verdict_and_the_pictures():
    source = f"""{MLP}
def train_mnist_model(x, y, x_valid, y_valid):
    model = Model(CategoricalCrossentropy(), SGD(0.01))
    model.add(Dense(10, input_shape=(784,)))
    model.add(Softmax())
    model.fit(x[:400], y[:400], batch_size=20, epochs=1, verbose=0)
    return model
"""
    gallery = drawn(source, "train_mnist_model")
    curve, _, confusion, _ = gallery.figures
    assert len(curve.lines[0].y) == 20 and gallery.result.status == "wrong"
    assert f"{1 - confusion.values.sum() / 1000:.1%}" in gallery.result.message


def test_a_notebook_shows_pictures_and_hints_inline(workspace, monkeypatch):
    shown = []
    monkeypatch.chdir(workspace)
    write(workspace, relu(backward="return grad"))
    monkeypatch.setattr("layerlab.student.inline.current_shell", lambda: True)
    monkeypatch.setattr("layerlab.student.inline.Panel.show", lambda _, data: shown.append(data))
    layerlab.show("ReLU")
    layerlab.hint("mlp", "ReLU")
    assert "<svg" in shown[0]["text/html"] and "Hint 1 of" in shown[1]["text/html"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(), min_size=1, max_size=30), st.booleans())
@example([0.0, 6.4e305], False)
@example([-1.7e308, 1.7e308], False)
def test_any_numbers_can_be_drawn(values, flag):
    lines = [Line(values[::-1], values, style=style) for style in ("path", "bars")]
    figures = [
        Plot("<i>", lines, log_y=flag),
        Images("", [[values]], signed=flag, labels=["<i>"]),
        Heatmap("", values, rows=["<i>"]),
        Table("", [["<i>"]]),
    ]
    page = to_html([Gallery("task", figures=figures)])
    drawing = page[page.index("<svg") : page.rindex("</svg>")]
    assert "<i>" not in page and "nan" not in drawing and "inf" not in drawing


def test_an_image_library_reads_our_png():
    image = pytest.importorskip("PIL.Image")
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 4), np.uint8)
    data = base64.b64decode(png(pixels).partition(",")[2])
    assert np.array_equal(image.open(io.BytesIO(data)), pixels)
