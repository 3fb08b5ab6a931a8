import numpy as np
import pytest

from assignments.sequences.tasks import sorting_data
from interface import GuardError, Model
from solution.mlp import SGD, Dense, ReLU
from solution.objectives import SoftmaxCrossentropy
from solution.sequences import (
    LSTM,
    RNN,
    AddPositions,
    EachPosition,
    Embedding,
    LayerNorm,
    MultiHeadAttention,
    SequenceLoss,
)

TOKENS = np.array([[0, 2, 2, 4], [1, 0, 3, 3]])


def built(layer, shape, **parameters):
    layer.input_shape = shape
    layer.build(SGD(0))
    for name, value in parameters.items():
        getattr(layer, name)[...] = value
    return layer


def every_layer(dtype=None):
    np.random.seed(0)
    model = Model(SequenceLoss(SoftmaxCrossentropy()), SGD(0.1), dtype=dtype)
    model.add(Embedding(5, 4, input_shape=(4,)))
    for layer in (AddPositions(), RNN(6), LSTM(4), LayerNorm(), MultiHeadAttention(2)):
        model.add(layer)
    model.add(EachPosition([Dense(7), ReLU(), Dense(5)]))
    return model


def test_the_gradient_reaches_the_first_parameters_through_every_layer():
    model = every_layer()
    model.forward(TOKENS, training=True)
    assert model.backward(TOKENS) is None
    for layer, name in zip(model.layers, ["weights", "vectors"], strict=False):
        value = getattr(layer, name)
        direction = np.random.normal(size=value.shape)
        losses = []
        for step in (1e-6, -1e-6):
            setattr(layer, name, value + step * direction)
            losses.append(model.loss.value(TOKENS, model.forward(TOKENS)))
        setattr(layer, name, value)
        slope = np.vdot(getattr(layer, f"{name}_grad"), direction)
        assert slope == pytest.approx((losses[0] - losses[1]) / 2e-6, rel=1e-4)


def test_float32_is_kept():
    model = every_layer(np.float32)
    assert model.forward(TOKENS, training=True).dtype == np.float32
    model.backward(TOKENS)
    gradients = [getattr(x, f"{name}_grad") for x in model.layers for name in x.parameter_names]
    assert {gradient.dtype for gradient in gradients} == {np.dtype(np.float32)}


def test_a_causal_model_ignores_what_comes_later():
    model, changed = every_layer(), TOKENS.copy()
    changed[:, -1] = 1
    difference = abs(model.forward(TOKENS) - model.forward(changed))
    assert difference[:, :-1].max() == 0 < difference[:, -1].max()


def test_tokens_must_be_integers_of_the_vocabulary():
    layer = built(Embedding(3, 2), (1,))
    for token in (-1, 3):
        with pytest.raises(ValueError, match="from 0 to 2"):
            layer.forward(np.array([[token]]))
    with pytest.raises(GuardError, match="expected integers"):
        layer.forward(np.array([[1.0]]))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Embedding(0, 2), "vocabulary_size"),
        (lambda: RNN(1.5), "units"),
        (lambda: LayerNorm(eps=0), "eps"),
        (lambda: built(LSTM(2), (3,)), r"LSTM needs inputs \(steps, features\)"),
        (lambda: built(MultiHeadAttention(2), (4, 3)), "2 heads cannot share 3"),
    ],
)
def test_impossible_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


ONES = {f"{name}_weights": 1 for name in ("query", "key", "value", "output")}
CANDIDATE_ONLY = {"input_weights": [0, 0, 1, 0], "recurrent_weights": 0}


def test_no_test_sequence_is_a_reordering_of_a_given_one():
    arrays = sorting_data(np.random.default_rng(0))
    x, y = np.concatenate(arrays[::2]), np.concatenate(arrays[1::2])
    assert np.array_equal(np.sort(x), y)
    assert len(np.unique(y, axis=0)) == len(y) == 6500
