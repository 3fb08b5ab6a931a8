"""Only what passes through the bottleneck earns points."""

import numpy as np
import pytest

from interface import Layer, Model, SkipConnection
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.advice import Advice
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.judge import judge
from layerlab.kinds.training.declaration import AutoencoderTask
from layerlab.kinds.training.procedure import conduct
from solution.mlp import SGD
from solution.objectives import SquaredError
from tests.kinds.symptoms import session_of

IMAGE = (1, 28, 28)


class Apply(Layer):
    def __init__(self, function, output_shape):
        super().__init__(IMAGE)
        self.function, self.output_shape = function, list(output_shape)

    def forward_impl(self, inputs):
        return self.function(inputs)

    def backward_impl(self, grad_outputs):
        raise NotImplementedError


def model_of(*layers, **options):
    model = Model(SquaredError(), SGD(0), **options)
    for layer in layers:
        model.add(layer)
    return model


def principal_components(images, size):
    rows = images[:500].reshape(500, -1)
    mean = rows.mean(axis=0)
    axes = np.linalg.svd(rows - mean, full_matrices=False)[2][:size]
    return [
        Apply(lambda x: (x.reshape(len(x), -1) - mean) @ axes.T, (size,)),
        Apply(lambda codes: (codes @ axes + mean).reshape(-1, *IMAGE), IMAGE),
    ]


def grade(train, **demands):
    task = AutoencoderTask(train, images="mnist", code_size=16, bar=0.5, **demands).freeze(0)
    runner = session_of(train)
    posed, report, _ = conduct(task, runner, judge)
    pack = Pack("images", "Images", [task], {"images": [task.name]}, [])
    return Advice(
        posed, report, runner, Explainer(pack, Limits(), Places(Submission()), [])
    ).result()


def test_a_real_code_earns_the_points():
    assert grade(lambda x, _: model_of(*principal_components(x, 16))).score == 1


@pytest.mark.parametrize(
    "build",
    [
        lambda x: model_of(Apply(np.copy, IMAGE)),
        lambda x: model_of(*principal_components(x, 17)),
        lambda x: model_of(SkipConnection(principal_components(x, 2))),
        lambda x: model_of(Apply(np.copy, (4,)), Apply(np.copy, IMAGE), guarded=False),
    ],
    ids=["identity", "one number too many", "skipped", "narrow only by its own word"],
)
def test_no_bottleneck_earns_nothing(build):
    result = grade(lambda x, _: build(x))
    assert result.score == 0
    assert "at most 16 numbers" in result.message


def test_a_decoder_that_looks_back_at_the_inputs_earns_nothing():
    def train(x_train, x_valid):
        encoder = Apply(lambda x: np.zeros((len(x), 1)), (1,))
        return model_of(encoder, Apply(lambda codes: encoder.forward_inputs, IMAGE))

    result = grade(train)
    assert result.score == 0
    assert "is 0.0%" in result.message


def test_the_usual_demands_on_a_model_still_hold():
    assert grade(lambda x, _: np.copy).message == "It must return a Model."
    dense_only = grade(lambda x, _: model_of(*principal_components(x, 16)), convolutional=True)
    assert (dense_only.score, "convolutional" in dense_only.message) == (0, True)
    assert grade(lambda x, _: ...).status == "not_started"
