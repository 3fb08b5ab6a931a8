"""What the grader does not check about the graphs assignment's reference."""

import numpy as np
import pytest

from interface import Layer, Model, SkipConnection
from solution.graphs import GraphModel, Sum, topological_order
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


def graph_model(nodes, output, input_shape=(3,), **kwargs):
    optimizer = SGDMomentum(0.1, 0.5)
    return GraphModel(CategoricalCrossentropy(), optimizer, input_shape, nodes, output, **kwargs)


def residual(seed=0, **kwargs):
    np.random.seed(seed)
    nodes = {
        "h": (Dense(2), ["input"]),
        "a": (ReLU(), ["h"]),
        "b": (Dense(2), ["a"]),
        "sum": (Sum(), ["h", "b"]),
        "p": (Softmax(), ["sum"]),
    }
    return graph_model(nodes, "p", **kwargs)


@pytest.fixture
def data():
    x = np.random.default_rng(0).normal(size=(10, 3))
    return x, np.eye(2)[(x[:, 0] > 0).astype(int)]


def test_it_trains_as_the_same_network_built_from_a_skip_connection(data):
    graph = residual()
    np.random.seed(0)
    chain = Model(CategoricalCrossentropy(), SGDMomentum(0.1, 0.5))
    for layer in [Dense(2, input_shape=(3,)), SkipConnection([ReLU(), Dense(2)]), Softmax()]:
        chain.add(layer)
    for model in (graph, chain):
        model.fit(*data, batch_size=4, epochs=5, shuffle=False, verbose=False)
    np.testing.assert_allclose(graph.loss_train_history, chain.loss_train_history)
    assert graph.loss_train_history[-1] < graph.loss_train_history[0]


def test_the_buffers_give_a_gradient_check_with_a_penalty_on_a_shared_node(data):
    class Squares:
        def value(self, array):
            return np.sum(array**2)

        def gradient(self, array):
            return 2 * array

    x, y = data
    model = residual()
    model.nodes["h"].activity_penalty = model.nodes["b"].weight_penalty = Squares()
    model.forward(x)
    model.backward(y)
    start, slopes = model.parameters.copy(), []
    for nudge in 1e-6 * np.eye(len(start)):
        losses = []
        for parameters in (start + nudge, start - nudge):
            model.parameters[:] = parameters
            losses.append(model.get_metrics(y, model.forward(x))[0])
        slopes.append((losses[0] - losses[1]) / 2e-6)
    np.testing.assert_allclose(model.gradients, slopes, atol=1e-6)


def test_loaded_weights_reach_the_buffer(data, tmp_path):
    saved, loaded = residual(seed=0), residual(seed=1)
    saved.save_weights(tmp_path / "weights.npz")
    loaded.load_weights(tmp_path / "weights.npz")
    np.testing.assert_array_equal(loaded.parameters, saved.parameters)
    assert np.shares_memory(loaded.nodes["b"].weights, loaded.parameters)


def test_a_frozen_node_keeps_its_weights_and_biases(data):
    model = residual()
    model.nodes["h"].frozen = True
    before = model.parameters.copy()
    model.fit_batch(*data)
    assert (model.parameters == before).tolist() == [True] * 8 + [False] * 6


def test_float32_is_kept(data):
    model = residual(dtype=np.float32)
    model.fit_batch(*data)
    arrays = [model.forward(data[0]), model.backward(data[1]), model.parameters, model.gradients]
    assert {array.dtype for array in arrays} == {np.dtype(np.float32)}


def test_a_node_may_take_indices():
    class Lookup(Layer):
        takes_indices = True

        def forward_impl(self, inputs):
            return np.array([0.5, 1.5])[inputs]

        def backward_impl(self, grad_outputs):
            return None

    model = graph_model({"e": (Lookup(), ["input"]), "d": (Dense(1), ["e"])}, "d", (1,))
    model.forward(np.array([[0], [1]]))
    assert not model.backward_from(np.ones((2, 1))).any()
    assert model.gradients.tolist() == [2, 2]


def test_the_summary_names_the_nodes():
    rows = str(residual()).splitlines()
    assert rows[5].startswith("Sum")
    assert rows[5].endswith("sum <- h, b")
    assert rows[-1].split() == ["Total", "14"]


SHARED = ReLU()


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ({"a": (ReLU(), ["b"]), "b": (ReLU(), ["a"])}, r"cycle.*'a', 'b'"),
        ({"a": (ReLU(), ["typo"])}, "'typo', which is not a node"),
        ({"b": (ReLU(), ["input"])}, "output 'a'"),
        ({"a": (ReLU(), ["input"]), "input": (ReLU(), ["a"])}, "stands for the data"),
        ({"a": (ReLU(), "input")}, "list of one or more sources"),
        ({"a": (ReLU(), [])}, "list of one or more sources"),
        ({"a": (ReLU, ["input"])}, "must be a layer"),
        ({"a": (SHARED, ["input"]), "b": (SHARED, ["a"])}, "'b' reuses a layer"),
        ({"a": (Sum(), ["input", "b"]), "b": (Dense(1), ["input"])}, "'a' differ in shape"),
        ({"a": (Sum(), ["input"])}, "'a': Sum needs stacked branches"),
    ],
)
def test_a_bad_graph_names_its_cause(nodes, cause):
    with pytest.raises(ValueError, match=cause):
        graph_model(nodes, "a")


def test_misuse_names_its_cause_and_leaves_the_model(data):
    model = residual()
    before = model.parameters.copy()
    with pytest.raises(ValueError, match="forward first"):
        model.backward_from(np.ones((10, 2)))
    with pytest.raises(ValueError, match="all of its nodes"):
        model.add(ReLU())
    with pytest.raises(ValueError, match="data x holds NaN"):
        model.forward(np.full((1, 3), np.nan))
    with pytest.raises(ValueError, match=r"nodes\['h'\] Dense, forward"):
        model.forward(np.ones((1, 4)))
    model.forward(data[0])
    with pytest.raises(ValueError, match=r"\(10, 2\), found \(2,\)"):
        model.backward_from(np.ones(2))
    np.testing.assert_array_equal(model.parameters, before)


def test_an_unknown_source_is_named():
    with pytest.raises(ValueError, match="'a' reads from 'b'"):
        topological_order({"a": ["b"]})
