"""Epochs of batches, judged by their properties, so that any way of shuffling is right."""

from typing import TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.chance import implausible
from layerlab.kinds.common.mismatch import Mismatch, Outputs


class Data(TypedDict):
    """No two samples and no two targets are equal."""

    x: Array
    y: Array
    batch_size: int
    repeats: int


def sizes(actual: Array, check: Check, outputs: Outputs) -> Mismatch | None:
    """A row for each epoch, holding the size of each batch."""
    expected = check.expected
    assert expected is not None
    if actual.ndim != 2 or len(actual) != len(expected):
        return Mismatch("shape")
    if np.array_equal(actual, expected):
        return None
    total, found = expected[0].sum(), actual.sum(axis=1)
    if np.array_equal(actual, expected[:, :-1]):
        symptom, message = "last missing", "An epoch has one batch too few."
    elif (actual == 0).any():
        symptom, message = "empty", "One of your batches is empty."
    elif (found < total).any():
        symptom, message = "too few", "An epoch ends before it has shown all the samples."
    elif (found > total).any():
        symptom, message = "too many", "An epoch holds more samples than the data does."
    else:
        symptom = "uneven"
        message = "Every batch but the last must hold batch_size samples, and the last no more."
    return Mismatch(symptom, message, mistake="wrong-batch-sizes")


def in_order(actual: Array, check: Check[Data], outputs: Outputs) -> Mismatch | None:
    orders = _orders(actual, check, outputs)
    if isinstance(orders, Mismatch):
        return orders
    if (orders == np.arange(orders.shape[1])).all():
        return None
    message = "Without shuffling, the samples must come in the order of the data."
    return Mismatch("out of order", message, mistake="order-changed")


def shuffled(actual: Array, check: Check[Data], outputs: Outputs) -> Mismatch | None:
    orders = _orders(actual, check, outputs)
    if isinstance(orders, Mismatch):
        return orders
    if not _is_biased(orders, len(check.options["x"])):
        return None
    batch_of = np.arange(len(check.options["x"])) // check.options["batch_size"]
    together = [{frozenset(o[batch_of[: len(o)] == b]) for b in set(batch_of)} for o in orders]
    if (orders == np.arange(orders.shape[1])).all():
        symptom, message = "unshuffled", "The samples are not shuffled."
    elif (orders == orders[0]).all():
        symptom, message = "same order", "Every call gives the same order."
    elif all(groups == together[0] for groups in together):
        symptom, message = "same batches", "The same samples share a batch in every epoch."
    else:
        symptom, message = "biased", "Some orders come up far more often than others."
    return Mismatch(symptom, message, mistake="poorly-shuffled")


def _orders(actual: Array, check: Check[Data], outputs: Outputs) -> Array | Mismatch:
    """Which sample came where, a row for each epoch. How many came is for `sizes` to judge."""
    repeats, data = check.options["repeats"], check.options["x"]
    samples, targets = _find(actual, data), _find(outputs.get("y"), check.options["y"])
    if samples is None or targets is None or len(samples) != len(targets):
        message = "Your batches hold values that are not samples and targets of the data."
        return Mismatch("foreign", message, mistake="data-changed")
    if len(samples) % repeats or (len(samples) == 0 and len(data) > check.options["batch_size"]):
        return Mismatch("no epochs", "It does not give a whole epoch on every call.")
    if (samples != targets).any():
        message = "Your samples do not stay beside their own targets."
        return Mismatch("unpaired", message, mistake="pairs-broken")
    orders = samples.reshape(repeats, len(samples) // repeats)
    if (np.diff(np.sort(orders, axis=1), axis=1) == 0).any():
        return Mismatch(
            "repeated", "A sample comes up twice in an epoch.", mistake="sample-repeated"
        )
    return orders


def _find(rows: Array | None, data: Array) -> Array | None:
    """The place in `data` of each row, or None if some row is not there."""
    if rows is None or rows.ndim != data.ndim or rows.shape[1:] != data.shape[1:]:
        return None
    firsts = (slice(None),) + (0,) * (data.ndim - 1)
    ranked = np.argsort(data[firsts])
    halfway = np.convolve(data[firsts][ranked], [0.5, 0.5])[1:-1]
    places = ranked[np.searchsorted(halfway, rows[firsts])]
    return places if np.allclose(rows, data[places], rtol=1e-5, atol=0) else None


def _is_biased(orders: Array, count: int) -> bool:
    """A few samples over many epochs test each place, and many samples test the mixing."""
    if orders.size == 0 or count < 2:
        return False
    half = count // 2
    # Hoeffding's bound also holds for draws without replacement.
    if implausible(orders[:, :half] < half, half / count):
        return True
    # An order that is only rotated has every sample everywhere, but always the same neighbours.
    if orders.shape[1] > 1 and implausible(
        (orders[:, 1] - orders[:, 0]) % count == 1, 1 / (count - 1)
    ):
        return True
    ends = (0, orders.shape[1] - 1)
    return any(implausible(orders[:, at] == s, 1 / count) for at in ends for s in (0, count - 1))
