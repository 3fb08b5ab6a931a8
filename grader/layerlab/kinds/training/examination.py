"""What can be measured on a trained model, to explain a low score. None of it is graded."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from layerlab.formats.codec import Array
from layerlab.kinds.training.metrics import accuracy, explained_variance

SAMPLES, FEW = 300, 8


def examine(
    model: Any, predict: Callable[[Array], Array], x: Array, y: Array
) -> Iterator[tuple[str, float]]:
    """Facts by name, from some of the training data."""
    x, y = x[:SAMPLES], y[:SAMPLES]
    outputs = np.concatenate([predict(part.copy()) for part in np.array_split(x, 3)])
    one_hot = y.shape == outputs.shape and np.isin(y, (0, 1)).all() and (y.sum(-1) == 1).all()
    classifies = one_hot or y.dtype.kind in "iu"
    if not classifies:
        yield "score on training data", explained_variance(outputs, y)
        return
    yield "score on training data", accuracy(outputs, y.argmax(-1) if one_hot else y)
    x, y, outputs = x[:FEW], y[:FEW], outputs[:FEW]
    # Where each target is the next input, a model must not look ahead.
    sequences = outputs.ndim == 3 and outputs.shape[:2] == x.shape[:2] and x.shape[1] > 1
    if sequences and not np.array_equal(x[:, 1:], y[:, :-1]):
        other = np.concatenate([x[:, :1], np.roll(x, 1, axis=0)[:, 1:]], axis=1)
        first, second = (np.array(predict(batch.copy())) for batch in (x, other))
        same = np.isclose(first, second, rtol=1e-6, atol=1e-9)
        yield "blind to later inputs", same[:, 0].all() and not same.all()
    if hasattr(model, "layers"):
        yield from _last_layer_and_loss(model, x, y, outputs.shape)


def _last_layer_and_loss(
    model: Any, x: Array, y: Array, shape: tuple[int, ...]
) -> Iterator[tuple[str, float]]:
    def loss(outputs: Array) -> float:
        return float(model.loss.value(y, outputs))

    model.forward(x.copy(), training=False)
    last = model.layers[-1]
    both = _are_probabilities(last.forward_inputs) and _are_probabilities(last.forward_outputs)
    yield "normalized twice", both and not np.allclose(last.forward_inputs, last.forward_outputs)
    shares = np.linspace(0.1, 0.4, int(np.prod(shape))).reshape(shape)
    # Scores may all be shifted alike. And only for probabilities does doubling take off log 2.
    yield "loss takes scores", bool(np.isclose(loss(shares), loss(shares + 0.5)))
    yield "loss needs probabilities", bool(np.isclose(loss(shares) - loss(2 * shares), np.log(2)))


def _are_probabilities(array: Array) -> bool:
    return bool(array.min() >= 0 and np.allclose(array.sum(axis=-1), 1, atol=1e-3))
