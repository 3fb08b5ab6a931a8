"""Saving and loading weights."""

import sys
from pathlib import Path

import numpy as np
import pytest

from interface import GuardError, all_layers
from solution.mlp import Dense
from tests.interface.parts import images, model_of, residual_model

SAMPLES = Path(__file__).parent / "samples"
X, Y = images()


@pytest.fixture(params=[".npz", ".h5"])
def path(request, tmp_path):
    return tmp_path / f"weights{request.param}"


def trained():
    model = residual_model()
    model.fit_batch(X, Y)
    return model


def assert_refused(path, message, model=None):
    model = model or residual_model(seed=1)
    before = model.forward(X)
    with pytest.raises(GuardError, match=message):
        model.load_weights(path)
    np.testing.assert_array_equal(model.forward(X), before)


def test_a_second_model_predicts_and_trains_alike(path):
    model, other = trained(), residual_model(seed=1)
    model.save_weights(path)
    other.load_weights(str(path))
    for _ in range(2):
        np.testing.assert_array_equal(other.forward(X), model.forward(X))
        assert other.fit_batch(X, Y) == model.fit_batch(X, Y)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["format1.npz", "format1.h5"])
def test_stored_weights_of_format_1_still_load(name):
    model = residual_model(seed=1)
    model.load_weights(SAMPLES / name)
    np.testing.assert_allclose(model.forward(X), trained().forward(X), rtol=1e-9)


def test_loading_keeps_the_dtype_of_the_model():
    model = residual_model(dtype=np.float32)
    model.load_weights(SAMPLES / "format1.npz")
    assert model.forward(X).dtype == np.float32


def test_statistics_may_have_changed_shape(path):
    model, other = trained(), residual_model()
    layer, twin = (list(all_layers(m.layers))[3] for m in (model, other))
    layer.running_mean = layer.running_mean.reshape(1, 2, 1, 1)
    model.save_weights(path)
    other.load_weights(path)
    np.testing.assert_array_equal(twin.running_mean, layer.running_mean, strict=True)


def test_overwrites_only_when_asked(path):
    path.write_text("precious")
    with pytest.raises(FileExistsError, match="pass overwrite=True"):
        trained().save_weights(path)
    assert path.read_text() == "precious"
    trained().save_weights(path, overwrite=True)
    residual_model().load_weights(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(file, **arrays):
        Path(file).write_text("half")
        raise OSError("disk full")

    path = tmp_path / "weights.npz"
    path.write_text("precious")
    monkeypatch.setattr(np, "savez", disk_full)
    with pytest.raises(OSError, match="disk full"):
        trained().save_weights(path, overwrite=True)
    assert path.read_text() == "precious" and list(tmp_path.iterdir()) == [path]


def test_weights_of_another_model(path):
    residual_model(classes=4).save_weights(path)
    assert_refused(path, r"expected 2.weights to have shape \(24, 3\), found \(24, 4\)")
    longer = residual_model()
    longer.add(Dense(2))
    longer.save_weights(path, overwrite=True)
    assert_refused(
        path, r"another model's weights: missing \[\], spare \['4.biases', '4.weights'\]"
    )
    trained().save_weights(path, overwrite=True)
    assert_refused(path, r"missing \['4.biases', '4.weights'\], spare \[\]", longer)


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_file(path, kept):
    trained().save_weights(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert_refused(path, "is damaged, or is not a weights file")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has weights format 2, and this interface reads 1"),
        ({"2.biases": [0, np.nan, 0]}, "expected finite values in 2.biases"),
        ({"2.biases": ["a", "b", "c"]}, "expected 2.biases as an array of reals"),
        ({"2.biases": np.array([None])}, "is damaged"),
    ],
)
def test_unusable_contents(tmp_path, change, message):
    with np.load(SAMPLES / "format1.npz") as sample:
        np.savez(tmp_path / "changed.npz", **{**sample, **change})
    assert_refused(tmp_path / "changed.npz", message)


def test_unknown_suffix_missing_file_and_missing_h5py(tmp_path, monkeypatch):
    with pytest.raises(GuardError, match=r"expected \.npz or \.h5"):
        model_of().save_weights(tmp_path / "weights.pkl")
    with pytest.raises(FileNotFoundError):
        model_of().load_weights(tmp_path / "absent.npz")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match="pip install h5py"):
        model_of().save_weights(tmp_path / "weights.h5")
