"""What a task may demand of a trained model, besides its score."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Trial

# A rehearsal of training is this short, at most.
REHEARSAL_SAMPLES, REHEARSAL_PASSES = 600, 1000

LayerDemand = TypedDict("LayerDemand", {"class": str, "parameter_rank": int}, total=False)
BlockDemand = TypedDict("BlockDemand", {"class": str, "count": int})


def meets(layer: Any, demand: LayerDemand) -> bool:
    if "class" in demand:
        return _is_a(layer, demand["class"])
    ranks = [np.ndim(getattr(layer, name)) for name in layer.parameter_names]
    return demand["parameter_rank"] in ranks


def require_blocks(model: Any, demand: BlockDemand, x: Array, interface: ModuleType) -> None:
    """Refuse a model with too few blocks of one class, or with blocks that it does not use."""
    blocks = {
        id(layer): layer
        for layer in interface.all_layers(model.layers)
        if _is_a(layer, demand["class"]) and layer.num_parameters() > 0
    }
    if len(blocks) < demand["count"]:
        raise Refusal("blocks")
    predictions = np.array(model.forward(x.copy(), training=False))
    if sum(_matters(block, model, x, predictions) for block in blocks.values()) < demand["count"]:
        raise Refusal("idle-blocks")


@contextmanager
def counting_backward(find: Callable[[str], Any], name: str | None) -> Iterator[list[None]]:
    """Give a list that grows with each backward pass of the submission's tensor class `name`."""
    passes: list[None] = []
    try:
        tensor = find(name) if name else None
    except Refusal:
        tensor = None  # The training function's own error will say what is missing.
    if tensor is None or not (backward := getattr(tensor, "backward", None)):
        yield passes
        return

    def counted(*args: Any, **kwargs: Any) -> Any:
        result = backward(*args, **kwargs)
        passes.append(None)
        return result

    tensor.backward = counted
    try:
        yield passes
    finally:
        tensor.backward = backward


class _CannotTell(BaseException):
    """Not an Exception, so that no `except` in a training loop swallows it."""


def require_learning(train: Any, data: list[Array], name: str, trial: Trial) -> None:
    """Refuse training that ends with the same predictions when every gradient is wiped out."""
    tensor = trial.setting.find(name)
    backward, wiped = tensor.backward, []

    def wiping(root: Any, *args: Any, **kwargs: Any) -> None:
        backward(root, *args, **kwargs)
        wiped.append(_wipe_gradients(root))
        if len(wiped) > REHEARSAL_PASSES:
            raise _CannotTell

    def predictions(with_backward: Any) -> Array:
        tensor.backward = with_backward
        trial.reseed()
        few = [array[:REHEARSAL_SAMPLES].copy() for array in data]
        return np.array(train(*few)(data[0][:REHEARSAL_SAMPLES].copy()))

    try:
        with np.errstate(all="ignore"):
            # In this order, since weights in a global would carry over what was learned.
            without, learned = predictions(wiping), predictions(backward)
    except (Exception, _CannotTell):
        return  # Right code need not work on so few samples, or without gradients.
    finally:
        tensor.backward = backward
    if any(wiped) and np.array_equal(without, learned):
        raise Refusal("gradients-unused")


def _wipe_gradients(root: Any) -> bool:
    """Set every gradient behind a tensor to zero, and say whether there was one."""
    found, seen, waiting = False, {id(root)}, [root]
    while waiting:
        tensor = waiting.pop()
        if tensor.grad is not None:
            tensor.grad, found = np.zeros_like(tensor.grad), True
        waiting += [parent for parent in tensor.parents if id(parent) not in seen]
        seen.update(map(id, tensor.parents))
    return found


def _is_a(layer: Any, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(layer).__mro__)


def _matters(block: Any, model: Any, x: Array, predictions: Array) -> bool:
    """Whether the model predicts anything else when the block passes its inputs straight on."""
    block.forward = lambda inputs: inputs
    try:
        return not np.allclose(model.forward(x.copy(), training=False), predictions, 1e-9, 0)
    except ValueError:  # A subclass that changes the shape: the model cannot run without it.
        return True
    finally:
        del block.forward


def rebuild(model: Any, images: Array, decoys: Array, code_size: int) -> Array:
    """What an autoencoder makes of each image from its short code, and from nothing else."""
    for layer in model.layers:
        layer.is_training, layer.guarded = False, model.guarded
    codes, decoder = _encode(model, images, code_size)
    # A layer that looks back at what an earlier one saw now finds other images, in another order.
    _encode(model, np.resize(decoys[: len(images)], images.shape), code_size)
    outputs = codes[::-1]
    for layer in decoder:
        outputs = layer.forward(outputs)
    return outputs[::-1]


def _encode(model: Any, images: Array, code_size: int) -> tuple[Array, list[Any]]:
    """The outputs of the first layer that is narrow enough, and the layers after it."""
    outputs = np.asarray(images, model.dtype)
    for depth, layer in enumerate(model.layers, start=1):
        outputs = layer.forward(outputs)
        if len(outputs) == len(images) and np.size(outputs) <= code_size * len(images):
            return np.array(outputs), model.layers[depth:]
    raise Refusal("bottleneck")
