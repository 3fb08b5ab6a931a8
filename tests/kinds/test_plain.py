"""Results of any plain shape, points by name, bounds on memory, and objects called in sequence."""

from collections import Counter, OrderedDict

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from layerlab.authoring import (
    CallsTask,
    FunctionTask,
    LayerTask,
    OptimizerTask,
    attribute,
    call,
    case,
    custom,
    evaluation,
    mixed,
    result_of,
)
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack, seal
from layerlab.formats.report import CaseReport, Report
from layerlab.grading.judge import judge
from layerlab.kinds.common import plain
from solution.mlp import SGD, ReLU
from tests.kinds.symptoms import session_of, symptoms


def frozen(declaration, seed=0):
    return seal(Pack("a", "A", [declaration.freeze(seed)], {}, [])).tasks[0]


def mismatch(answer, yours):
    def given_answer():
        return answer

    task = frozen(FunctionTask(given_answer, oracle=given_answer, cases=[case()]))
    (verdict,) = judge(task, session_of(lambda: yours).run(task))
    assert verdict.fault is None
    return verdict.mismatch


@pytest.mark.parametrize(
    ("answer", "yours"),
    [
        ({"a": 1, "b": [b"x", None]}, OrderedDict(b=(bytearray(b"x"), None), a=np.int64(1))),
        ({(1, 2): 3}, Counter({(np.int32(1), 2.0): 3})),
        ([[1], [2, 3]], [np.array([1]), iter([2, 3])]),
        ({"loss": 0.1, "x": np.eye(2)}, {"loss": np.float32(0.1), "x": [[1, 0], [0, 1]]}),
        ({"$array": {1, 2}}, {"$array": frozenset([2, 1])}),
        ([-np.inf, "\ud800"], [-np.inf, "\ud800"]),
        (True, np.True_),
        (None, None),
    ],
)
def test_any_way_of_holding_the_right_values_passes(answer, yours):
    assert mismatch(answer, yours) is None


@pytest.mark.parametrize(
    ("answer", "yours", "shown"),
    [
        ({"a": [1, {"secret": 257}]}, {"a": [1, {"secret": 256}]}, "result['a'][1]['secret']"),
        (10**20, 10**20 + 1, "yours 100000000000000000001"),
        ([[1], [2, 3]], [[1], [2]], "result[1]:\n  expected length 2, yours 1"),
        ({(b"a", b"b"): 1}, {}, "result[(b'a', b'b')]"),
        ({}, {"spare": 1}, "result['spare']"),
        ("secret", b"secret", "yours b'secret'"),
        ("x" * 99 + "a", "x" * 99 + "b", "result[99:]"),
        ({"x": np.eye(2)}, {"x": np.ones((2, 2))}, "result['x'][0, 1]"),
        ({"x": 1.0}, {"x": np.nan}, "yours nan"),
        ({"x": 1.0}, {"x": 10**400}, "result['x']"),
        (["\x1b[2J"], ["\x1b[1J"], "\\x1b[1J"),
    ],
)
def test_the_first_difference_is_shown_by_its_path_and_only_as_evidence(answer, yours, shown):
    found = mismatch(answer, yours)
    assert shown in found.evidence and "\x1b" not in found.evidence
    assert "secret" not in found.message and not any(map(str.isdigit, found.message))


def test_arrays_of_integers_are_compared_exactly():
    assert mismatch(np.array([2**60]), np.array([2**60 + 1]))
    assert mismatch(torch.tensor([1_000_000]), [1_000_001])
    assert mismatch(torch.tensor([3]), [3.0]) is None


VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.binary(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["dict", "set", "bytes", ":'a'", "$set", "$array"]), inner, max_size=2
        )
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(VALUES)
def test_whatever_a_worker_sends_is_judged_wrong_and_raises_nothing(sent):
    def answer():
        return {"a": [np.ones(2), {5}, 0.123, b"right"]}

    task = FunctionTask(answer, oracle=answer, cases=[case()]).freeze(0)
    for array in (np.frombuffer(plain.codec.dumps(sent), np.uint8), plain.to_array({"a": sent})):
        (verdict,) = judge(task, Report([CaseReport({"result": array}, {})]))
        assert verdict.mismatch


def test_returning_an_error_is_not_taken_for_accepting_the_arguments():
    task = frozen(FunctionTask(abs, oracle=abs, cases=[case("a").raises(TypeError)]))
    assert symptoms(task, lambda x: TypeError()) == {"errors": "error-returned"}


def test_a_drawn_value_stays_out_of_the_label():
    def shout(text, times):
        return text.upper() * times

    words = custom(lambda random: f"secret{random.integers(9)}")
    task = frozen(FunctionTask(shout, oracle=shout, cases=[case(words, 2)]))
    assert task.cases[0].label == "text (str), times=2"
    (verdict,) = judge(task, session_of(lambda text, times: text).run(task))
    assert "Called with text='secret" in verdict.mismatch.evidence


def test_a_part_of_a_dict_is_named_by_its_key_and_the_reference_may_be_the_oracle():
    def signs(x):
        return {"count": int(np.prod(x.shape)), "names": ["+" if v > 0 else "-" for v in x.copy()]}

    task = frozen(FunctionTask(signs, oracle=signs, results=["count", "names"], cases=[mixed(2)]))
    _, verdict = judge(task, session_of(lambda x: signs(-x)).run(task))
    assert "result['names'][0]" in verdict.mismatch.evidence
    assert symptoms(task, lambda x: {"count": 2, "name": []}) == {"result": "result-keys"}
    assert "'names'" in task.options["refusals"]["result-keys"]


@pytest.mark.parametrize(
    "container", [lambda low, high: (low, high), lambda low, high: {"high": high, "low": low}]
)
def test_each_named_result_has_its_own_points(container):
    def bounds(x):
        return container(x.min(), x.max())

    points = {"low": 1, "high": 3}
    task = frozen(
        FunctionTask(bounds, oracle=bounds, results=list(points), cases=[mixed(4)], points=points)
    )
    assert symptoms(task, bounds) == {}
    assert symptoms(task, lambda x: container(x.min(), x.min())) == {"high": "values"}


def test_a_bound_on_memory_needs_a_right_and_frugal_answer():
    def total(x):
        return sum((value * x).sum() for value in x)

    cases = [mixed(3), case(mixed(600)).within_memory(megabytes=1)]
    task = frozen(FunctionTask(total, oracle=total, cases=cases, points={"result": 1, "memory": 1}))
    assert symptoms(task, total) == {}
    assert symptoms(task, lambda x: np.outer(x, x).sum()) == {"memory": "memory"}
    assert symptoms(task, lambda x: 0.0).keys() == {"result", "memory"}


class Vocabulary:
    def __init__(self, first=0):
        self.first, self.words = first, []

    def add(self, text):
        self.words += [word for word in dict.fromkeys(text.split()) if word not in self.words]

    def encode(self, text):
        return [self.first + self.words.index(word) for word in text.split()]

    def decode(self, ids):
        return " ".join(self.words[i - self.first] for i in ids)


def test_an_attribute_may_be_updated_in_place():
    class Tally:
        def __init__(self):
            self.total = np.zeros(2)

        def add(self, x):
            self.total += x

    steps = [call("add", mixed(2)), attribute("total")] * 2
    task = frozen(CallsTask(Tally, oracle=Tally, cases=[case(*steps)]))
    assert symptoms(task, Tally) == {}


def test_an_object_is_taken_through_its_calls():
    steps = [call("add", "a b a"), attribute("words"), call("add", "c"), call("encode", "c a")]
    steps += [
        call("decode", result_of()),
        call("encode", "z").raises(ValueError),
        attribute("words"),
    ]
    points = {"words": 1, "encode": 1, "decode": 1, "errors": 1}
    task = frozen(
        CallsTask(Vocabulary, oracle=Vocabulary, cases=[case(*steps, first=5)], points=points)
    )

    class Fluent(Vocabulary):
        def add(self, text):
            super().add(text)
            return self

    class FromZero(Vocabulary):
        def encode(self, text):
            return [i - self.first for i in super().encode(text)]

    class Shared(Vocabulary):
        def __init__(self, first, words=[]):  # noqa: B006
            self.first, self.words = first, words

    class Broken(Vocabulary):
        def add(self, text):
            super().add(text)
            raise KeyError

    assert symptoms(task, Vocabulary) == symptoms(task, Fluent) == {}
    assert symptoms(task, FromZero).keys() == {"encode"}
    assert symptoms(task, Shared).keys() == {"words"}
    assert symptoms(task, Broken).keys() == points.keys()


@pytest.mark.parametrize(
    ("declare", "named"),
    [
        (
            lambda: LayerTask(ReLU, oracle=abs, cases=[case(mixed(1, 2)).with_rates(0.1)]),
            "with_rates",
        ),
        (lambda: LayerTask(ReLU, oracle=abs, cases=[case(mixed(1, 2)).raises(KeyError)]), "raises"),
        (lambda: LayerTask(ReLU, oracle=abs, cases=[mixed(1, 2)], steps=3), "'steps'"),
        (
            lambda: LayerTask(
                ReLU, oracle=abs, cases=[case(mixed(1, 2)).with_parameters(w=mixed(1))]
            ).freeze(0),
            "'w'",
        ),
        (lambda: OptimizerTask(SGD, oracle=abs, cases=[evaluation(mixed(2))]), "evaluation"),
        (
            lambda: CallsTask(
                Vocabulary, oracle=Vocabulary, cases=[case(call("add").after_steps(2))]
            ),
            "after_steps",
        ),
        (lambda: case(mixed(2)).within(tolerence=1), "tolerance"),
        (
            lambda: FunctionTask(sorted, oracle=lambda *a: object(), cases=[case([1])]).freeze(0),
            "type object",
        ),
    ],
)
def test_what_a_kind_cannot_use_is_refused_by_name(declare, named):
    with pytest.raises(LayerlabError, match=named):
        declare()
