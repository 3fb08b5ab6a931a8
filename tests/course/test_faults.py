"""Faults of other small libraries that ours must not have, and bad input to a whole model."""

import numpy as np
import pytest

from interface import GuardError, SkipConnection
from solution import autograd
from solution.activations import AxisSoftmax, Sigmoid, Tanh
from solution.cnn import BatchNorm, Dropout, Flatten, Pooling2D
from solution.graphs import GraphModel, Sum
from solution.mlp import SGD, Dense, ReLU
from solution.objectives import InvertedDropout, SoftmaxCrossentropy, SquaredError
from solution.optimizers import Adam
from solution.training import BatchNorm1D
from solution.vision import AvgPool2D, ConvTranspose2D, MaxPool2D, Reshape, StridedConv2D
from tests.interface.parts import built, model_of

X = np.sin(np.arange(6 * 16.0)).reshape(6, 1, 4, 4)
LABELS = np.array([0, 1, 2, 2, 1, 0])


def classifier(classes=3):
    """A model with every kind of state: parameters, statistics and an optimizer's averages."""
    np.random.seed(0)
    layers = [StridedConv2D(2, 2, input_shape=(1, 4, 4)), SkipConnection([BatchNorm(), ReLU()])]
    layers += [Flatten(), BatchNorm1D(), Dense(classes)]
    model = model_of(*layers, loss=SoftmaxCrossentropy(), optimizer=Adam(0.01))
    model.fit_batch(X, LABELS)
    return model


def graph_classifier():
    np.random.seed(0)
    nodes = {
        "flat": (Flatten(), ["input"]),
        "norm": (BatchNorm1D(), ["flat"]),
        "scores": (Dense(3), ["norm"]),
    }
    return GraphModel(SoftmaxCrossentropy(), Adam(0.01), (1, 4, 4), nodes, "scores")


def assert_alike(model, twin):
    """The two predict alike, and still do after a step, so their optimizers agree too."""
    assert (str(model), model.loss_train_history) == (str(twin), twin.loss_train_history)
    np.testing.assert_array_equal(model.predict(X), twin.predict(X))
    assert model.fit_batch(X, LABELS) == twin.fit_batch(X, LABELS)
    np.testing.assert_array_equal(model.predict(X), twin.predict(X))


@pytest.mark.parametrize("make", [classifier, graph_classifier])
@pytest.mark.parametrize("label", [-1, 3])
@pytest.mark.parametrize(
    "use",
    [
        lambda model, y: model.fit_batch(X, y),
        lambda model, y: model.fit(X, y, 2, 1, shuffle=False, verbose=False),
        lambda model, y: model.fit(X, LABELS, 2, 1, verbose=False, x_valid=X, y_valid=y),
        lambda model, y: model.fit_generator([(X, y)], 1, verbose=False),
        lambda model, y: model.evaluate(X, y, 2),
    ],
    ids=["fit_batch", "fit", "validation", "fit_generator", "evaluate"],
)
def test_a_label_out_of_range_is_named_and_changes_nothing(make, label, use):
    model = make()
    with pytest.raises(ValueError, match=f"label {label} is out of range for 3 classes"):
        use(model, np.append(LABELS[:-1], label))
    assert_alike(model, make())


def test_targets_of_the_wrong_shape_leave_the_running_statistics():
    model = model_of(BatchNorm1D(input_shape=(2,)))
    with pytest.raises(GuardError, match=r"y_gt to have shape \(3, 2\), found \(3, 5\)"):
        model.fit_batch(np.arange(6.0).reshape(3, 2), np.ones((3, 5)))
    assert not model.layers[0].running_mean.any()


def test_a_refused_batch_of_one_leaves_the_statistics_of_earlier_layers():
    model = classifier()
    with pytest.raises(ValueError, match="a batch of one sample"):
        model.fit_batch(X[:1], LABELS[:1])
    assert_alike(model, classifier())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: StridedConv2D(1, 3, stride=2), "3x3 window does not fit 2x2"),
        (lambda: MaxPool2D(3, stride=2), "3x3 window does not fit 2x2"),
        (lambda: AvgPool2D((1, 3)), "1x3 window does not fit 2x2"),
        (lambda: Pooling2D(3), "pool size 3 does not divide 2 x 2"),
        (lambda: SkipConnection([ReLU(), StridedConv2D(1, 3)]), "3x3 window does not fit 2x2"),
        (lambda: Dropout(-0.1), "between 0 and 1, found -0.1"),
        (lambda: InvertedDropout(1.5), r"in \[0, 1\], got 1.5"),
        (lambda: InvertedDropout(np.nan), r"in \[0, 1\], got nan"),
    ],
)
def test_a_kernel_too_large_or_an_impossible_drop_rate_adds_no_layer(make, cause):
    model = model_of(StridedConv2D(1, 3, input_shape=(1, 4, 4)))
    before = model.predict(X)
    with pytest.raises(ValueError, match=cause):
        model.add(make())
    model.add(Flatten())
    np.testing.assert_array_equal(model.predict(X), before.reshape(6, 4))


def test_a_cycle_is_named_and_leaves_the_layers_that_it_was_given():
    model = classifier()
    nodes = {"sum": (Sum(), ["input", "scores"]), "scores": (model.layers[-1], ["sum"])}
    with pytest.raises(ValueError, match=r"cycle.*'sum', 'scores'"):
        GraphModel(SquaredError(), SGD(0.1), (3,), nodes, "scores")
    assert_alike(model, classifier())


@pytest.mark.parametrize("make", [classifier, graph_classifier])
def test_foreign_and_truncated_weights_change_nothing(make, tmp_path):
    model, path = make(), tmp_path / "weights.npz"
    other = classifier(classes=4)
    other.fit_batch(X, LABELS)
    other.save_weights(path)
    with pytest.raises(GuardError, match=r"another model's weights|4.weights to have shape"):
        model.load_weights(path)
    model.save_weights(path, overwrite=True)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(GuardError, match="is damaged"):
        model.load_weights(path)
    assert_alike(model, make())


@pytest.mark.parametrize("optimizer", [SGD, Adam])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_an_infinite_gradient_is_not_applied(optimizer):
    layer = built(Dense(2, input_shape=(2,)), optimizer(0.1))
    before = layer.weights.copy()
    layer.weights_grad[0, 0] = np.inf
    with pytest.raises(GuardError, match="NaN or infinity"):
        layer.update_parameters()
    np.testing.assert_array_equal(layer.weights, before)


def test_each_batch_is_one_step_on_its_own_mean():
    model = model_of(Dense(1, input_shape=(1,)), loss=SquaredError(), optimizer=SGD(0.25))
    x, y = np.zeros((3, 1)), np.array([[2.0], [6.0], [10.0]])
    model.fit(x, y, batch_size=2, epochs=1, shuffle=False, verbose=False)
    # Each step takes the bias halfway to its batch's mean target: 0 to 2, then 2 to 6.
    assert model.layers[0].biases == pytest.approx([6])


def test_the_logged_loss_compares_each_output_with_its_own_target():
    model = model_of(ReLU(input_shape=(2,)), loss=SquaredError())
    model.fit(np.eye(2), np.eye(2), batch_size=4, epochs=1, verbose=False)
    assert model.loss_train_history == [0]


@pytest.mark.parametrize("pool", [MaxPool2D, Pooling2D])
def test_a_model_may_end_in_max_pooling(pool):
    model = model_of(pool(2, input_shape=(1, 2, 2)), loss=SquaredError())
    assert model.forward(np.array([[[[1.0, 4.0], [2.0, 3.0]]]])).tolist() == [[[[4]]]]
    assert model.backward(np.ones((1, 1, 1, 1))).tolist() == [[[[0, 6], [0, 0]]]]


@pytest.mark.parametrize(
    "make",
    [
        lambda: [Sigmoid(), AvgPool2D((1, 2))],
        lambda: [Sigmoid(), Pooling2D(2, "avg")],
        lambda: [Tanh(), Flatten(), Dense(4), Sigmoid(), Reshape([1, 2, 2])],
        lambda: [StridedConv2D(2, 3, padding=1), MaxPool2D(2), ConvTranspose2D(2, 2, 2)],
        lambda: [Reshape([2, 8]), AxisSoftmax(1), AxisSoftmax(2)],
    ],
    ids=["average", "cnn average", "views", "transposed after pooling", "three axes"],
)
def test_neighbouring_layers_spoil_neither_the_data_nor_each_others_gradients(make):
    np.random.seed(0)
    model = model_of(Reshape([1, 4, 4], input_shape=(16,)), *make(), loss=SquaredError())
    x, direction = np.random.normal(size=(2, 2, 16))
    kept = x.copy()
    y = np.random.normal(size=model.forward(x, training=True).shape)
    slope = np.sum(model.backward(y) * direction)
    ahead, behind = (model.evaluate(x + step * direction, y, 2)[0] for step in (1e-6, -1e-6))
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)
    np.testing.assert_array_equal(x, kept)


def test_a_branch_that_reaches_no_output_gets_no_gradient_and_holds_nothing_up():
    nodes = {"used": (Dense(1), ["input"]), "unused": (Dense(5), ["used"])}
    model = GraphModel(SquaredError(), SGD(0.1), (2,), nodes, "used")
    model.fit_batch(np.ones((1, 2)), np.full((1, 1), 50.0))
    assert model.nodes["used"].weights_grad.all() and not model.nodes["unused"].weights_grad.any()


def test_a_long_chain_with_very_many_paths_is_differentiated():
    total = x = autograd.Tensor(1.0, requires_grad=True)
    for step in range(1100):
        total = total + (total if step < 60 else 1.0)
    total.backward()
    assert x.grad == 2.0**60


def test_optimizer_state_outlives_an_epoch():
    model, twin = classifier(), classifier()
    model.fit(X, LABELS, batch_size=6, epochs=3, shuffle=False, verbose=False)
    for _ in range(3):
        twin.fit_batch(X, LABELS)
    np.testing.assert_array_equal(model.predict(X), twin.predict(X))
