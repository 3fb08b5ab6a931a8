"""Model's training loop and its options."""

import itertools

import numpy as np
import pytest

from interface import GuardError, SkipConnection, all_layers
from solution.mlp import SGD, Dense, ReLU, SGDMomentum
from tests.interface.parts import (
    Custom,
    Lookup,
    SquaredOnLabels,
    images,
    model_of,
    residual_model,
)

X = np.arange(15.0).reshape(5, 3) / 10


class L2:
    def value(self, array):
        return 0.3 * np.sum(array**2)

    def gradient(self, array):
        return 0.6 * array


def recording_model():
    batches = []
    return model_of(Custom(lambda x: batches.append(x) or x)), batches


@pytest.mark.parametrize(("batch_size", "sizes"), [(3, [3, 2]), (5, [5]), (9, [5]), (1, [1] * 5)])
def test_fit_sees_every_sample_and_weights_by_batch_size(batch_size, sizes):
    model, batches = recording_model()
    model.fit(X, 2 * X, batch_size, 1, shuffle=False, verbose=False)
    assert list(map(len, batches)) == sizes
    np.testing.assert_array_equal(np.concatenate(batches), X)
    assert model.loss_train_history == pytest.approx([np.mean(X**2)])
    assert model.evaluate(X, 2 * X, batch_size) == pytest.approx((np.mean(X**2), np.mean(X)))


def test_shuffling_keeps_pairs_and_differs_by_epoch():
    np.random.seed(0)
    model, batches = recording_model()
    model.fit(X, X, 5, 2, verbose=False)
    assert model.loss_train_history == [0, 0] and not np.array_equal(*batches)
    np.testing.assert_array_equal(np.sort(batches[1], axis=0), X)


def test_histories_grow_by_epoch_and_validation_is_in_evaluation_mode():
    model, (x, y) = residual_model(), images()
    for _ in range(2):
        model.fit(x, y, 3, 2, verbose=False, x_valid=x, y_valid=y)
    assert len(model.loss_train_history) == len(model.accuracy_train_history) == 4
    last = model.loss_valid_history[3], model.accuracy_valid_history[3]
    assert last == pytest.approx(model.get_metrics(y, model.predict(x, batch_size=2)))


def test_verbosity(capsys):
    model = model_of(Custom())
    model.fit(X, X, 2, 1, verbose=False)
    assert capsys.readouterr() == ("", "")
    model.fit(X, X, 2, 1)
    out, err = capsys.readouterr()
    assert out == "Epoch 1/1 | train loss 0.0000, mean_absolute_error 0.0000\n" and "0/3" in err
    model.fit(X, X, 2, 1, verbose=2)
    timings = [line.split()[:3] for line in capsys.readouterr().out.splitlines()[1:]]
    assert timings == [["layers[0]", "Custom,", "forward"], ["layers[0]", "Custom,", "backward"]]
    model.forward(X, verbose=True)
    assert "layers[0] Custom, forward" in capsys.readouterr().out


def test_summary_counts_nested_parameters():
    rows = [" ".join(line.split()) for line in str(residual_model()).splitlines()]
    assert rows[2:5] == ["SkipConnection (2, 4, 3) 80", "Flatten (24,) 0", "Dense (3,) 75"]
    assert rows[-1] == "Total 155"


@pytest.mark.parametrize(
    ("y_gt", "y_pred", "score"),
    [
        ([[1, 0], [0, 1]], [[0.4, 0.3], [0.4, 0.3]], 0.5),
        ([[0.9, 0.1]], [[0.6, 0.4]], 1),
        ([[[1, 0], [0, 1], [0, 1]]], [[[2, 1], [2, 1], [1, 2]]], 2 / 3),
        ([[1], [0], [0], [0]], [[0.9], [0.8], [0.1], [0.2]], 0.75),
        ([[1, 1], [0, 0]], [[0.9, 0.1], [0.1, 0.1]], 0.75),
        ([[2.5], [0]], [[2], [-3.5]], 2),
    ],
    ids=["one-hot", "smoothed", "per-position", "single output", "several labels", "regression"],
)
def test_the_default_metric_fits_the_targets(y_gt, y_pred, score):
    assert model_of().get_metrics(np.array(y_gt), np.array(y_pred))[1] == pytest.approx(score)


def test_the_metric_is_chosen_from_all_targets_not_one_batch():
    y = np.array([[0.0], [1.0], [7.0]])
    assert model_of(Custom(input_shape=(1,))).evaluate(y + 0.25, y, 1)[1] == 0.25


def test_a_metric_of_choice():
    model = model_of(Custom(), metric=lambda y_gt, y_pred: (y_gt - y_pred).mean())
    assert model.evaluate(X, X + 3, 2)[1] == pytest.approx(3)


def test_indices_pass_through_a_sequence_model():
    model = model_of(Lookup((3,)), loss=SquaredOnLabels(), optimizer=SGD(2), dtype=np.float32)
    tokens = np.array([[0, 1, 2], [3, 3, 1]])
    labels = (tokens + 1) % 4
    assert model.evaluate(tokens, labels, 2)[1] == pytest.approx(1 / 3)
    model.fit(tokens, labels, 2, 3, verbose=False)
    assert model.evaluate(tokens, labels, 2)[1] == 1
    assert model.backward(labels) is None


@pytest.mark.parametrize(("by", "rates"), [("epoch", [1, 1, 2, 2]), ("batch", [1, 2, 3, 4])])
def test_schedules_count_from_zero(by, rates):
    seen = []
    model = model_of(Custom(lambda x: seen.append(model.optimizer.lr) or x))
    model.fit(X, X, 3, 2, verbose=False, schedule=lambda step: step + 1, schedule_by=by)
    assert seen == rates


def test_penalties_enter_the_loss_and_its_gradient():
    np.random.seed(0)
    model, first, nested = model_of(), Dense(3, input_shape=(3,)), Dense(3)
    model.add(first, activity_penalty=L2())
    model.add(SkipConnection([nested]), weight_penalty=L2())
    nested.biases += 1

    def loss():
        return model.get_metrics(X, model.forward(X))[0]

    penalties = L2().value(X @ first.weights) / len(X) + L2().value(nested.weights)
    assert loss() == pytest.approx(np.mean((model.forward(X) - X) ** 2) + penalties)
    assert model.evaluate(X, X, 2)[0] == pytest.approx(loss())
    model.backward(X)
    for layer, name in itertools.product([first, nested], ["weights", "biases"]):
        getattr(layer, name).flat[1] += 1e-5
        above = loss()
        getattr(layer, name).flat[1] -= 2e-5
        slope = (above - loss()) / 2e-5
        getattr(layer, name).flat[1] += 1e-5
        assert getattr(layer, f"{name}_grad").flat[1] == pytest.approx(slope)


def test_batches_from_a_generator():
    model, batches = recording_model()
    endless = ((X[:size], X[:size]) for size in itertools.cycle([1, 2, 3]))
    model.fit_generator(endless, epochs=2, steps_per_epoch=2, verbose=False)
    model.fit_generator(lambda: iter([(X, X)]), epochs=2, verbose=False)
    assert list(map(len, batches)) == [1, 2, 3, 1, 5, 5]
    with pytest.raises(GuardError, match="no batches are left for epoch 2"):
        model.fit_generator(iter([(X, X)]), epochs=2, verbose=False)


def test_a_frozen_layer_keeps_all_its_parameters_and_its_mode():
    model = residual_model()
    model.layers[0].frozen = True
    places = [(part, name) for part in all_layers(model.layers) for name in part.parameter_names]
    before = [getattr(*place).copy() for place in places]
    model.fit_batch(*images())
    kept = [np.array_equal(getattr(*place), old) for place, old in zip(places, before, strict=True)]
    assert kept == [True] * 6 + [False] * 2
    assert all(layer.is_training for layer in all_layers(model.layers))


def test_two_chained_models_train_like_one():
    def layers():
        np.random.seed(0)
        return Dense(4, input_shape=(3,)), ReLU(), Dense(3, input_shape=(4,))

    whole = model_of(*layers())
    first, bend, last = layers()
    front, back = model_of(first, bend), model_of(last)
    back.freeze()
    weights = last.weights.copy()
    whole.fit_batch(X, X)
    back.forward(front.forward(X, training=True), training=True)
    front.backward_from(back.backward(X))
    front.update_parameters()
    back.update_parameters()
    np.testing.assert_array_equal(first.weights, whole.layers[0].weights)
    np.testing.assert_array_equal(last.weights, weights)
    back.freeze(False)
    back.update_parameters()
    np.testing.assert_array_equal(last.weights, whole.layers[2].weights)


def test_optimizer_state_lasts_until_it_is_reset():
    layer = Dense(3, input_shape=(3,))
    model = model_of(SkipConnection([layer]), optimizer=SGDMomentum(1, 0.5))
    layer.biases_grad += 1
    model.update_parameters()
    model.update_parameters()
    assert layer.biases[0] == -2.5
    model.reset_optimizer()
    model.update_parameters()
    assert layer.biases[0] == -3.5


def test_a_float32_model_stays_float32():
    model, (x, y) = residual_model(dtype=np.float32, optimizer=SGDMomentum(0.1, 0.9)), images()
    model.fit(x, y, 2, 2, verbose=False, schedule=lambda step: np.float64(0.01))
    arrays = [model.forward(x, training=True), model.backward(y)]
    for layer in all_layers(model.layers):
        arrays += [value for value in vars(layer).values() if isinstance(value, np.ndarray)]
    assert {array.dtype for array in arrays} == {np.dtype(np.float32)}
