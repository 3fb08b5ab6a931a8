"""The worked examples, in their short forms."""

import sys

import matplotlib.image
import numpy as np
import pytest

from docs.examples import autoencoder, gan, residual
from docs.examples.common import draw_grid, read_options
from interface import all_layers
from layerlab import load_data


def parameters(model):
    layers = all_layers(model.layers)
    return [getattr(layer, name).copy() for layer in layers for name in layer.parameter_names]


def moved(model, before):
    return [not np.array_equal(*pair) for pair in zip(parameters(model), before, strict=True)]


def test_the_residual_network_restarts_learns_and_loads_to_the_same_accuracy(tmp_path, monkeypatch):
    rates, fit_batch = [], residual.Model.fit_batch

    def recording(model, x, y):
        rates.append(model.optimizer.lr)
        return fit_batch(model, x, y)

    monkeypatch.setattr(residual.Model, "fit_batch", recording)
    trained, loaded = residual.main(tmp_path, short=True)
    assert np.flatnonzero(np.diff(rates) > 0).tolist() == [9] and rates[10] == rates[0]
    assert trained.loss_train_history[-1] < trained.loss_train_history[0] / 2
    data = load_data("fashion_mnist", targets="labels")
    scores = [model.evaluate(data.x_test, data.y_test, 50) for model in (trained, loaded)]
    assert loaded is not trained and scores[0] == scores[1] and scores[1][1] > 0.5
    assert (tmp_path / "residual.png").exists()


def test_the_autoencoder_beats_the_mean_image_and_draws_its_reconstructions(tmp_path):
    model = autoencoder.main(tmp_path, short=True)
    assert (np.diff(model.loss_valid_history) < 0).all()
    data = load_data("mnist", scaling="unit")
    baseline = np.mean((data.x_test - data.x_train.mean(axis=0)) ** 2)
    assert np.mean((data.x_test - model.predict(data.x_test)) ** 2) < 0.8 * baseline
    zero = data.x_test[data.y_test[:, 0] == 1][:1]
    picture = matplotlib.image.imread(tmp_path / "autoencoder.png")[::2, ::2, 0]
    assert picture.shape == (2 * 28, 10 * 28)
    np.testing.assert_allclose(picture[:28, :28], zero[0, 0], atol=0.01)
    np.testing.assert_allclose(picture[28:, :28], model.predict(zero)[0, 0], atol=0.01)


def test_each_step_of_the_gan_moves_one_player_and_lowers_its_loss():
    np.random.seed(0)
    generator, discriminator = gan.build_generator(), gan.build_discriminator()
    real, codes = 2 * load_data("mnist", scaling="unit").x_train[:16] - 1, gan.noise(16)
    for _ in range(2):
        fake = generator.forward(codes, training=True)
        before = parameters(generator), parameters(discriminator)
        losses = [gan.discriminator_step(discriminator, real, fake) for _ in range(8)]
        assert not any(moved(generator, before[0])) and all(moved(discriminator, before[1]))
        assert losses[-1] < losses[0]

        before = parameters(generator), parameters(discriminator)
        losses = [gan.generator_step(generator, discriminator, codes) for _ in range(8)]
        assert all(moved(generator, before[0])) and not any(moved(discriminator, before[1]))
        assert losses[-1] < losses[0]


def test_the_generator_learns_where_digits_have_ink(tmp_path):
    generator, _ = gan.main(tmp_path, short=True)
    mean_digit = load_data("mnist", scaling="unit").x_train.mean(axis=0)
    drawn = generator.predict(gan.noise(100))
    assert np.corrcoef(drawn.mean(axis=0).ravel(), mean_digit.ravel())[0, 1] > 0.7
    assert matplotlib.image.imread(tmp_path / "gan.png").shape[:2] == (5 * 56, 10 * 56)


def test_a_grid_is_filled_row_by_row(tmp_path):
    images = np.linspace(0, 1, 6).reshape(6, 1, 1, 1)
    draw_grid(images, 2, tmp_path / "grid.png")
    picture = matplotlib.image.imread(tmp_path / "grid.png")[::2, ::2, 0]
    np.testing.assert_allclose(picture, images.reshape(2, 3), atol=0.01)


def test_the_options_make_the_folder_or_say_why_not(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gan", "--short", "--out", str(tmp_path / "a/b")])
    assert read_options("") == (tmp_path / "a/b", True) and (tmp_path / "a/b").is_dir()
    (tmp_path / "file").touch()
    monkeypatch.setattr(sys, "argv", ["gan", "--out", str(tmp_path / "file")])
    with pytest.raises(SystemExit, match="2"):
        read_options("")
    assert "cannot make the folder" in capsys.readouterr().err
