"""Wrong code that only real use would show loses points, and its right twin does not.

All the code here is synthetic.
"""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from layerlab.catalog import load_interface, public_pack
from layerlab.grading.judge import small_part
from layerlab.kinds.common.trial import Setting, run_cases
from solution import autograd, cnn, graphs, language_model, mlp, optimizers, sequences, training
from tests.kinds.symptoms import symptoms


@cache
def task(assignment, name):
    return public_pack(assignment).task(name)


def lost(reference, implementation):
    name = reference.__module__.removeprefix("solution.")
    return symptoms(task(name, reference.__name__), implementation)


def variant(reference, **methods):
    return type(reference.__name__, (reference,), methods)


def test_an_exception_after_the_work_is_done_costs():
    def backward_impl(self, grad_outputs):
        sequences.Embedding.backward_impl(self, grad_outputs)
        raise NotImplementedError

    wrong = variant(sequences.Embedding, backward_impl=backward_impl)
    assert lost(sequences.Embedding, wrong) == {"parameter gradients": "not-started"}


def test_an_exception_in_a_call_that_no_check_reads_costs():
    def forward_impl(self, inputs):
        if any(layer.forward_inputs is not None for layer in seen if layer is not self):
            seen.clear()
            raise RuntimeError("another layer is between its passes")
        seen[:] = [self] if self.is_training else []
        return np.maximum(inputs, 0)

    seen = []
    wrong = variant(mlp.ReLU, forward_impl=forward_impl)
    assert symptoms(small_part(task("mlp", "ReLU")), wrong) == {"forward": "exception"}


def rnn(reach=None, clip=np.inf):
    def backward_impl(self, grad_outputs):
        h, steps = self.forward_outputs, grad_outputs.shape[1]
        scores, carried = np.zeros_like(h), np.zeros_like(h)
        for step in reversed(range(steps)):
            # What each step's own gradient has become by now, so that it can be cut off.
            carried[:, step] = grad_outputs[:, step]
            carried[:, step + (reach or steps) :] = 0
            carried *= 1 - h[:, step, None] ** 2
            scores[:, step] = carried.sum(axis=1)
            carried = carried @ self.recurrent_weights.T
        x, before = self.forward_inputs, h[:, :-1]
        self.input_weights_grad = np.einsum("ntd,ntu->du", x, scores).clip(-clip, clip)
        self.recurrent_weights_grad = np.einsum("ntv,ntu->vu", before, scores[:, 1:])
        self.biases_grad = scores.sum(axis=(0, 1))
        return scores @ self.input_weights.T

    return variant(sequences.RNN, backward_impl=backward_impl)


@pytest.mark.parametrize("reach", [5, 32, 64, 128])
def test_a_gradient_must_go_all_the_way_back(reach):
    assert lost(sequences.RNN, rnn(reach)).keys() == {"input gradient", "parameter gradients"}


@pytest.mark.parametrize(("clip", "is_wrong"), [(10, 1), (1e3, 1), (1e5, 1), (np.inf, 0)])
def test_a_gradient_may_not_be_clipped(clip, is_wrong):
    expected = {"parameter gradients": "values"} if is_wrong else {}
    assert lost(sequences.RNN, rnn(clip=clip)) == expected


def attention(future):
    def forward_impl(self, inputs):
        def split(weights):
            return (inputs @ weights).reshape(*inputs.shape[:2], self.heads, -1).swapaxes(1, 2)

        q, k, v = map(split, (self.query_weights, self.key_weights, self.value_weights))
        scores = q @ k.swapaxes(2, 3) / np.sqrt(q.shape[3])
        scores = scores + future(inputs.shape[1]) if self.causal else scores
        weights = np.exp(scores - scores.max(axis=3, keepdims=True))
        gathered = weights / weights.sum(axis=3, keepdims=True) @ v
        sequences.MultiHeadAttention.forward_impl(self, inputs)  # For the backward pass.
        return gathered.swapaxes(1, 2).reshape(inputs.shape) @ self.output_weights

    return variant(sequences.MultiHeadAttention, forward_impl=forward_impl)


@pytest.mark.parametrize(
    ("future", "aspect"),
    [
        (lambda t: np.triu(np.full((8, 8), -np.inf), 1)[:t, :t], "forward"),
        (lambda t: np.triu(np.full((128, 128), -np.inf), 1)[:t, :t], "forward"),
        (lambda t: np.triu(np.full((t, t), -1e4), 1), "stability"),
        (lambda t: np.triu(np.full((t, t), -1e9), 1), None),
    ],
)
def test_the_causal_mask_fits_any_length_and_any_score(future, aspect):
    assert next(iter(lost(sequences.MultiHeadAttention, attention(future))), None) == aspect


def buffered(function, when=lambda *arguments: True):
    buffers = {}

    def reusing(*arguments, **keywords):
        result = function(*arguments, **keywords)
        if not when(*arguments):
            return result
        buffer = buffers.setdefault(result.shape, result.copy())
        buffer[...] = result
        return buffer

    return reusing


def buffered_updater(self, shape):
    return buffered(mlp.SGD.get_parameter_updater(self, shape))


def only_in_evaluation(layer, inputs):
    return not layer.is_training


@pytest.mark.parametrize(
    ("reference", "methods", "aspect"),
    [
        (mlp.Dense, {"forward_impl": buffered(mlp.Dense.forward_impl)}, "forward"),
        (
            mlp.Dense,
            {"forward_impl": buffered(mlp.Dense.forward_impl, only_in_evaluation)},
            "forward",
        ),
        (mlp.ReLU, {"backward_impl": buffered(mlp.ReLU.backward_impl)}, "input gradient"),
        (cnn.Dropout, {"forward_impl": buffered(cnn.Dropout.forward_impl)}, "forward"),
        (mlp.SGD, {"get_parameter_updater": buffered_updater}, "update"),
        (cnn.convolve_numpy, None, "result"),
        (training.he_normal, None, "distribution"),
    ],
)
def test_an_output_must_survive_later_calls(reference, methods, aspect):
    wrong = variant(reference, **methods) if methods else buffered(reference)
    assert lost(reference, wrong)[aspect] == "overwritten"


def test_gradients_may_be_written_in_place_and_outputs_be_views():
    def backward_impl(self, grad_outputs):
        self.weights_grad[...] = self.forward_inputs.T @ grad_outputs
        self.biases_grad[...] = grad_outputs.sum(axis=0)
        return grad_outputs @ self.weights.T

    assert lost(mlp.Dense, variant(mlp.Dense, backward_impl=backward_impl)) == {}
    view = variant(cnn.Flatten, forward_impl=lambda self, x: x.reshape(len(x), -1))
    assert lost(cnn.Flatten, view) == {}


def test_the_student_is_told_what_was_overwritten(grade_source):
    source = """
from interface import *
class ReLU(Layer):
    def forward_impl(self, inputs):
        if getattr(self, "out", inputs[:0]).shape != inputs.shape:
            self.out = np.empty(inputs.shape)
        return np.maximum(inputs, 0, out=self.out)
    def backward_impl(self, grad_outputs):
        return grad_outputs * (self.forward_inputs > 0)
"""
    (result,) = grade_source(source, "ReLU").tasks
    assert (result.status, result.score, result.mistake) == ("wrong", 0.5, "output-overwritten")


def test_a_layer_may_not_return_a_list():
    wrong = variant(mlp.ReLU, forward_impl=lambda self, x: np.maximum(x, 0).tolist())
    assert lost(mlp.ReLU, wrong) == {"forward": "not-ndarray"}


def test_the_rate_is_read_at_every_step_under_any_name():
    def once(self, shape):
        lr = self.lr
        return lambda parameter, gradient: parameter - lr * gradient

    class Renamed:
        def __init__(self, rate):
            self.rate = rate

        def get_parameter_updater(self, shape):
            return lambda parameter, gradient: parameter - self.rate * gradient

    assert lost(mlp.SGD, variant(mlp.SGD, get_parameter_updater=once)) == {"schedule": "values"}
    assert lost(mlp.SGD, Renamed) == {}


@pytest.mark.parametrize("reference", [cnn.BatchNorm, training.BatchNorm1D, sequences.LayerNorm])
def test_gamma_may_be_zero(reference):
    def backward_impl(self, grad_outputs):
        gradient = reference.backward_impl(self, grad_outputs)
        self.gamma_grad = self.gamma_grad * self.gamma / self.gamma
        return gradient

    assert lost(reference, variant(reference, backward_impl=backward_impl)).keys() == {"stability"}


def test_a_drop_rate_that_is_a_little_off_is_caught():
    def forward_impl(self, inputs):
        if not self.is_training:
            return inputs * (1 - self.rate)
        self.mask = np.random.random(inputs.shape) >= self.rate + 0.01 * (self.rate > 0)
        return inputs * self.mask

    wrong = variant(
        cnn.Dropout,
        __init__=lambda self, p: setattr(self, "rate", p),
        forward_impl=forward_impl,
        backward_impl=lambda self, gradient: gradient * self.mask,
    )
    assert lost(cnn.Dropout, wrong) == {"forward": "many"}


@pytest.mark.parametrize(("most", "expected"), [(5000, {"stability": "values"}), (np.inf, {})])
def test_adam_counts_every_step(most, expected):
    def get_parameter_updater(self, shape):
        m = v = t = 0

        def updater(parameter, gradient):
            nonlocal m, v, t
            b1, b2, t = self.beta1, self.beta2, min(t + 1, most)
            m, v = b1 * m + (1 - b1) * gradient, b2 * v + (1 - b2) * gradient**2
            return parameter - self.lr * m / (1 - b1**t) / (np.sqrt(v / (1 - b2**t)) + self.eps)

        return updater

    adam = variant(optimizers.Adam, get_parameter_updater=get_parameter_updater)
    assert lost(optimizers.Adam, adam) == expected


def test_a_node_with_a_zero_gradient_still_runs():
    def backward_node(self, name, grad_outputs):
        layer = self.nodes[name]
        if grad_outputs.any() or layer.activity_penalty:
            return graphs.GraphModel.backward_node(self, name, grad_outputs)
        return np.zeros((len(grad_outputs), *layer.input_shape))

    wrong = variant(graphs.GraphModel, backward_node=backward_node)
    assert lost(graphs.GraphModel, wrong) == {"backward": "values"}


@pytest.mark.parametrize("end", [0, -1])
def test_a_repeated_source_is_not_released_twice(end):
    def order(graph):
        waiting = {node: len(set(sources)) for node, sources in graph.items()}
        ready, done = [node for node in graph if not waiting[node]], []
        while ready:
            done.append(ready.pop(end))
            for node in (n for n in graph for source in graph[n] if source == done[-1]):
                waiting[node] -= 1
                ready += [node] if waiting[node] == 0 else []
        return done

    small = task("graphs", "topological_order")
    small = replace(small, cases=[case for case in small.cases if "graph=" in case.label])
    assert "order" in symptoms(small, order)


def test_a_leaf_owns_its_gradient():
    def backward(self, grad=None):
        autograd.Tensor.backward(self, grad)
        first, second, *_ = [*self.parents, self, self]
        if first.grad is not None and np.array_equal(first.grad, second.grad):
            second.grad = first.grad.astype(second.data.dtype, copy=False)

    assert lost(autograd.Tensor, variant(autograd.Tensor, backward=backward)) == {
        "precision": "false"
    }


@pytest.mark.parametrize(("learns", "faults"), [(True, []), (False, ["gradients-unused"])])
def test_training_must_use_the_gradients_that_it_asks_for(learns, faults):
    def train(x, y, x_valid, y_valid):
        weights = autograd.Tensor(np.zeros((3, 3)), requires_grad=True)
        for _ in range(5):
            weights.zero_grad()
            autograd.l2_loss(x @ weights, y).backward()
            weights.data = weights.data - weights.grad
        final = weights.data if learns else np.linalg.lstsq(x, y)[0]
        return lambda images: images @ final

    case = {"inputs": {"arguments": [np.eye(3)] * 4, "x_test": np.eye(3)}, "seed": 0}
    options = task("autograd", "train_autograd_model").options
    request = {"driver": "training", "options": options, "cases": [case]}
    (reply,) = run_cases(train, request, Setting(load_interface(), vars(autograd).get))
    assert [fault["kind"] for fault in reply["faults"].values()] == faults
    assert ("predictions" in reply["outputs"]) == learns


def test_a_convolution_with_a_loop_for_every_axis_passes_in_float32():
    products = 0

    def convolve(inputs, kernels, padding):
        nonlocal products
        x = np.pad(inputs, [(0, 0), (0, 0), (padding,) * 2, (padding,) * 2]).astype(np.float32)
        flipped = kernels[:, :, ::-1, ::-1].astype(np.float32)
        height, width = np.subtract(x.shape[2:], kernels.shape[2:]) + 1
        result = np.zeros((len(x), len(kernels), height, width), np.float32)
        for n, c, i, j in np.ndindex(result.shape):
            for d, a, b in np.ndindex(kernels.shape[1:]):
                result[n, c, i, j] += x[n, d, i + a, j + b] * flipped[c, d, a, b]
                products += 1
        return result

    assert lost(cnn.convolve_numpy, convolve) == {}
    assert products < 300_000  # Python takes about a microsecond for each, and has ten seconds.


def counting_consumers(counted, discounted, take, order):
    """Kahn's algorithm. A parent that is listed twice must be counted as it is discounted."""

    def consumers_first(self):
        waiting, found = Counter(), [self]
        for tensor in found:
            for parent in counted(tensor.parents):
                found += [parent] if parent.requires_grad and not waiting[parent] else []
                waiting[parent] += 1
        ready = [self]
        while ready:
            yield (tensor := ready.pop(take))
            for parent in discounted(tensor.parents[::order]):
                waiting[parent] -= 1
                ready += [parent] if parent.requires_grad and not waiting[parent] else []

    return variant(autograd.Tensor, _consumers_first=consumers_first)


@pytest.mark.parametrize("take", [0, -1], ids=["queue", "stack"])
@pytest.mark.parametrize("order", [1, -1], ids=["left first", "right first"])
def test_a_result_that_is_both_operands_waits_for_its_other_consumers(take, order):
    each, once = list, dict.fromkeys
    for counted, discounted in product([each, once], repeat=2):
        aspects = lost(autograd.Tensor, counting_consumers(counted, discounted, take, order))
        assert not aspects if counted is discounted else "gradients" in aspects


@pytest.mark.parametrize("shared", [False, True])
def test_caches_may_write_into_a_store_of_their_own_but_not_into_a_shared_one(shared):
    stores = {}

    def append(self, keys, values):
        own = stores if shared else vars(self).setdefault("stores", {})
        n, groups, t, e = keys.shape
        store = own.setdefault((n, groups, e), np.zeros((2, n, groups, 4300 if e < 2 else 9, e)))
        store[..., self.length : self.length + t, :] = keys, values
        self.length += t
        return tuple(store[..., : self.length, :])

    cache = language_model.KVCache
    assert lost(cache, variant(cache, append=append)) == (
        {"append": "overwritten"} if shared else {}
    )
