import random

import pytest

from assignments.graphs.mistakes import model as mistakes
from layerlab.authoring.course import oracle_precision
from layerlab.grading.diagnosis.known import fingerprints, same
from layerlab.grading.judge import judge, small_part
from solution import graphs
from tests.kinds.symptoms import session_of, symptoms


@pytest.fixture(scope="module")
def task():
    with oracle_precision():
        from assignments.graphs.tasks import graph_model

        return graph_model.freeze(1)


def shuffle_the_order(monkeypatch, seed):
    sort, generator = graphs.topological_order, random.Random(seed)

    def shuffled(graph):
        return sort(dict(generator.sample(list(graph.items()), len(graph))))

    monkeypatch.setattr(graphs, "topological_order", shuffled)


@pytest.mark.parametrize("seed", range(4))
def test_any_topological_order_passes(task, monkeypatch, seed):
    shuffle_the_order(monkeypatch, seed)
    assert symptoms(task, graphs.GraphModel) == {}


@pytest.mark.parametrize(
    "variants",
    [
        [mistakes.FirstGradient],
        [mistakes.LastGradient, mistakes.LastGradientOtherOrder],
        [mistakes.LastGradientFromZeros, mistakes.LastGradientFromZerosOtherOrder],
    ],
)
def test_a_mistake_is_known_in_any_order(task, monkeypatch, variants):
    def prints(wrong):
        small = small_part(task)
        return fingerprints(judge(small, session_of(wrong).run(small)))

    known = [prints(wrong) for wrong in variants]
    for seed in range(6):
        shuffle_the_order(monkeypatch, seed)
        found = prints(variants[0])
        assert any(all(same(k.get(at), found.get(at)) for at in k | found) for k in known)


class TwiceForward(graphs.GraphModel):
    def forward_impl(self):
        super().forward_impl()
        super().forward_impl()


class NoBackward(graphs.GraphModel):
    def backward_impl(self, grad_outputs):
        raise NotImplementedError


class NewBuffers(graphs.GraphModel):
    def pack_impl(self):
        self.parameters = self.parameters.copy()
        super().pack_impl()


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [
        (TwiceForward, {"forward": "repeated"}),
        (NoBackward, {"backward": "not-started"}),
        (mistakes.OncePerConsumer, {"backward": "repeated"}),
        (NewBuffers, {"buffers": "values"}),
        (mistakes.ValuesLost, {"buffers": "values"}),
        (mistakes.ShapesNotCompared, {"shapes": "accepted"}),
    ],
)
def test_one_fault_costs_one_aspect(task, wrong, expected):
    assert symptoms(task, wrong) == expected
