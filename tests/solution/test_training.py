"""What the grader does not check about the training assignment's reference."""

import numpy as np
import pytest

from interface import Model
from solution import training
from solution.mlp import SGD, CategoricalCrossentropy, Dense, ReLU, Softmax
from solution.training import SGDR, BatchNorm1D, batches, one_hot, standardize


def built(layer):
    layer.build(SGD(0.1))
    return layer


def classifier(**kwargs):
    model = Model(CategoricalCrossentropy(), SGD(0.1), **kwargs)
    for layer in [Dense(8, input_shape=(2,)), BatchNorm1D(), ReLU(), Dense(2), Softmax()]:
        model.add(layer)
    return model


def two_clouds():
    np.random.seed(0)
    labels = np.arange(60) % 2
    return np.random.normal(size=(60, 2)) + 5 * labels[:, None], one_hot(labels, 2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: BatchNorm1D(momentum=1.5), "momentum"),
        (lambda: BatchNorm1D(eps=0), "eps"),
        (lambda: built(BatchNorm1D(input_shape=(2, 3))), r"\(2, 3\)"),
        (lambda: one_hot(np.array([0.5]), 2), "integers"),
        (lambda: one_hot(np.array([[1]]), 2), r"\(1, 1\)"),
        (lambda: one_hot(np.array([0]), 0), "num_classes"),
        (lambda: one_hot(np.array([0, -1]), 2), "label -1"),
        (lambda: standardize(np.ones((2, 3)), np.ones((2, 1))), "shape"),
        (lambda: standardize(np.ones((2, 3)), np.ones((0, 3))), "no samples"),
        (lambda: list(batches(np.ones(3), np.ones(2), 1)), "3 samples"),
        (lambda: list(batches(np.ones(3), np.ones(3), 0)), "batch_size"),
        (lambda: training.he_normal((5,)), "two or more axes"),
        (lambda: training.glorot_uniform((0, 3)), "empty"),
        (lambda: training.ExponentialDecay(0.1, 0), "half_life"),
        (lambda: training.ExponentialDecay(float("nan"), 1), "lr"),
        (lambda: SGDR(0.2, 0.1, 5), "min_lr"),
        (lambda: SGDR(0, 0.1, 2.5), "period"),
        (lambda: SGDR(0, 0.1, 2, growth=0), "growth"),
        (lambda: SGDR(0, 0.1, 2, decay=0), "decay"),
        (lambda: SGDR(0, 0.1, 2, cycles=0), "cycles"),
        (lambda: training.WaveCLR(0, 0.1, 0), "half_period"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_training_batch_of_one_is_refused_and_leaves_the_statistics():
    layer = built(BatchNorm1D(input_shape=(2,)))
    with pytest.raises(ValueError, match="one sample"):
        layer.forward(np.full((1, 2), 3.0))
    assert layer.running_mean.tolist() == [0, 0]
    assert layer.running_var.tolist() == [1, 1]


def test_backward_in_evaluation_mode_treats_the_statistics_as_constants():
    layer = built(BatchNorm1D(eps=1.0, input_shape=(1,)))
    layer.is_training, layer.running_var, layer.gamma = False, np.array([3.0]), np.array([6.0])
    layer.forward(np.array([[1.0], [4.0]]))
    assert layer.backward(np.array([[1.0], [2.0]])).tolist() == [[3], [6]]


def test_float32_is_kept():
    x, y = two_clouds()
    model = classifier(dtype=np.float32)
    model.fit_batch(x, y)
    assert model.forward(x).dtype == np.float32
    assert model.backward(y).dtype == np.float32
    assert standardize(x.astype(np.float32), x.astype(np.float32)).dtype == np.float32


def test_the_pieces_train_a_model_that_survives_saving(tmp_path):
    x, y = two_clouds()
    x = standardize(x, x)
    model, restarts = classifier(), []
    schedule = SGDR(0.01, 0.5, 2, growth=2, cycles=2, on_restart=restarts.append)
    model.fit_generator(lambda: batches(x, y, 16), 7, verbose=False, schedule=schedule)
    assert restarts == [1]
    assert model.optimizer.lr == 0.01
    assert model.evaluate(x, y, 60)[1] > 0.95

    model.save_weights(tmp_path / "weights.npz")
    loaded = classifier()
    loaded.load_weights(tmp_path / "weights.npz")
    np.testing.assert_array_equal(loaded.forward(x), model.forward(x))
