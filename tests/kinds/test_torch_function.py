"""Work that torch does for the student earns nothing, and the student's own work passes."""

from pathlib import Path
from textwrap import indent

import pytest
import torch

from layerlab.authoring.course import Course
from layerlab.authoring.freezing import freeze
from layerlab.formats.pack import seal
from layerlab.grading.grader import Grader
from layerlab.grading.judge import judge, small_part
from solution import torch_functions
from solution.torch_functions import LinearFunction
from tests.kinds.symptoms import session_of, symptoms

COURSE = Course(Path(__file__).parents[2])
LINEAR, CONVOLUTION, POOLING = "LinearFunction", "Conv2dFunction", "MaxPool2dFunction"
# The right answer follows `extra`, so only the rule can be what costs points.
SUBCLASS = """
Right = {task}
class {task}(Right):
    @staticmethod
    def {method}(ctx, *a):
{extra}
        return Right.{method}(ctx, *a)
"""
X = "x = torch.ones(1, 1, 2, 2)\n"
RECORDED = "with torch.enable_grad():\n    x = torch.ones(2, requires_grad=True)\n    y = x * x\n"


@pytest.fixture(scope="module")
def pack():
    return seal(freeze(COURSE, "torch_functions", seed=7, mistakes=False))


@pytest.fixture(scope="module")
def grade(pack):
    with Grader(pack) as grader:

        def grade(addition):
            source = COURSE.source("torch_functions") + addition
            result = grader.grade(COURSE.submission("torch_functions", source))
            return {task.name: task for task in result.tasks}

        yield grade


def with_extra(method, **extras):
    return "".join(
        SUBCLASS.format(task=task, method=method, extra=indent(extra, " " * 8)).replace(
            "Right", f"Right{task}"
        )
        for task, extra in extras.items()
    )


@pytest.mark.parametrize(
    ("method", "extras"),
    [
        ("forward", ["F.linear(*a)", "F.conv2d(*a)", "F.max_pool2d(*a)"]),
        (
            "backward",
            [
                X + "getattr(torch.ops.aten, 'lin' + 'ear')(x, x[0, 0])",
                X + "nn.grad.conv2d_weight(x, x.shape, x[..., :1, :1])",
                X + "F.max_unpool2d(x, x.long(), 2)",
            ],
        ),
        (
            "forward",
            [
                "try:\n    nn.Linear(1, 1)(torch.ones(1))\nexcept Exception:\n    pass",
                "if a[4] == (0, 2):\n    F.conv2d(*a)",
                "F.max_pool3d(a[0], 1)",
            ],
        ),
    ],
)
def test_torchs_own_operator_earns_nothing(grade, method, extras):
    tasks = grade(
        with_extra(method, **dict(zip([LINEAR, CONVOLUTION, POOLING], extras, strict=True)))
    )
    for task in tasks.values():
        assert (task.score, "torch's own" in task.message) == (0, True), task


@pytest.mark.parametrize(
    "extras",
    [
        [
            RECORDED + "torch.autograd.grad(y.sum(), x)",
            RECORDED + "y.grad_fn(torch.ones(2))",
            "torch.autograd.functional.vjp(torch.sin, a[0], a[0])",
        ],
        [
            "torch.func.vjp(torch.sin, a[0])[1](a[0])",
            "torch.func.jacfwd(torch.sin)(torch.ones(2))",
            "torch.func.grad(torch.sum)(a[0])",
        ],
    ],
)
def test_autograd_in_the_backward_pass_earns_nothing(grade, extras):
    tasks = grade(
        with_extra("backward", **dict(zip([LINEAR, CONVOLUTION, POOLING], extras, strict=True)))
    )
    for task in tasks.values():
        assert (task.score, "autograd" in task.message) == (0, True), task


def test_honest_tools_and_tests_outside_the_passes_cost_nothing(grade):
    own_test = "F.conv2d(w := torch.ones(1, 1, 2, 2, requires_grad=True), w).sum().backward()\n"
    tasks = grade(
        own_test
        + with_extra(
            "forward",
            LinearFunction="print(a[0])\ntorch.vmap(torch.sin)(a[0])\ntorch.broadcast_shapes((1,))",
            Conv2dFunction="w = a[1][0, 0]\nLinearFunction.apply(w, w, None)\nF.linear(w, w)",
            MaxPool2dFunction="with torch.no_grad():\n    nn.Unfold(1)(a[0].data.clone())",
        )
    )
    assert [task.status for task in tasks.values()] == ["passed"] * 3, tasks


def test_an_apply_that_leaves_the_gradient_to_autograd_earns_nothing(pack):
    class Identity(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: grad)

        @classmethod
        def apply(cls, x, weight, bias):
            return super().apply(x @ weight.T + (0 if bias is None else bias))

    task = pack.task(LINEAR)
    assert symptoms(task, Identity) == dict.fromkeys(task.points, "autograd")


def test_a_misshapen_gradient_does_not_cost_the_others(pack):
    class Transposed(LinearFunction):
        @staticmethod
        def backward(ctx, grad):
            inputs, weight, bias = LinearFunction.backward(ctx, grad)
            return inputs, None if weight is None else weight.T, bias

    assert symptoms(pack.task(LINEAR), Transposed).keys() == {"parameter gradients", "use in torch"}


def of_the_latest_call(right, positions, flags=False):
    """`right`, with a backward pass that takes these arguments' sizes or values from the class."""

    class Forgetful(right):
        @staticmethod
        def forward(ctx, *arguments):
            Forgetful.latest, Forgetful.needs = arguments, ctx.needs_input_grad
            ctx.own = arguments
            return right.forward(ctx, *arguments)

        @staticmethod
        def backward(ctx, grad):
            for position in positions:
                own, latest = ctx.own[position], Forgetful.latest[position]
                assert getattr(own, "shape", own) == getattr(latest, "shape", latest)
            found = zip(right.backward(ctx, grad), Forgetful.needs, strict=True)
            return tuple(one if needed or not flags else None for one, needed in found)

    return Forgetful


@pytest.mark.parametrize(("name", "count"), [(LINEAR, 3), (CONVOLUTION, 5), (POOLING, 4)])
def test_whatever_is_kept_on_the_class_is_lost_to_another_call(pack, name, count):
    task, right = small_part(pack.task(name)), getattr(torch_functions, name)
    assert symptoms(task, of_the_latest_call(right, [])) == {}
    for position in range(count):
        assert symptoms(task, of_the_latest_call(right, [position])).keys() == {"use in torch"}
    if name != POOLING:
        assert symptoms(task, of_the_latest_call(right, [], flags=True)).keys() == {"use in torch"}


@pytest.mark.parametrize(
    ("name", "assumption"),
    [
        (LINEAR, lambda x, weight, bias: bias is None or bias.any()),
        (CONVOLUTION, lambda x, weight, bias, *_: bias is None or bias.any()),
        (CONVOLUTION, lambda x, weight, *_: weight.is_contiguous()),
        (POOLING, lambda x, *_: x.min() > torch.finfo(torch.float32).min),
    ],
)
def test_a_false_assumption_about_the_arguments_costs(pack, name, assumption):
    right = getattr(torch_functions, name)

    class Assuming(right):
        @staticmethod
        def forward(ctx, *arguments):
            assert assumption(*arguments)
            return right.forward(ctx, *arguments)

    assert symptoms(pack.task(name), Assuming)


def test_a_call_that_fails_costs_only_its_own_case(pack):
    class NeedsBias(LinearFunction):
        @staticmethod
        def forward(ctx, inputs, weight, bias):
            return LinearFunction.forward(ctx, inputs, weight, bias + 0)

    task = pack.task(LINEAR)
    verdicts = judge(task, session_of(NeedsBias).run(task))
    (label,) = {verdict.case.label for verdict in verdicts if not verdict.passed}
    assert "bias=None" in label


def test_writing_into_the_gradient_is_caught_and_torch_is_left_as_it_was(pack):
    class Overwriting(LinearFunction):
        @staticmethod
        def backward(ctx, grad):
            result = LinearFunction.backward(ctx, grad)
            grad.zero_()
            return result

    assert symptoms(pack.task(LINEAR), Overwriting)["input gradient"] == "modified-input"
    x = torch.ones(1, 1, requires_grad=True)
    torch.nn.functional.linear(x, x).backward()
    assert x.grad == 2
