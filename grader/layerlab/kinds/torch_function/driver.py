"""A `torch.autograd.Function`: both passes, gradcheck, and training inside a torch model.

Only a pack that lists torch has such a task, so torch is imported once, before workers fork.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NotRequired, TypedDict

import numpy as np
import torch
import torch.fx.experimental.symbolic_shapes  # autograd.grad imports it, which takes a while.
from torch import Tensor, nn

from layerlab.formats.codec import Array
from layerlab.formats.pack import TaskOptions
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Trial
from layerlab.kinds.torch_function.watch import Watch

STEPS, LEARNING_RATE = 4, 0.3


class Options(TaskOptions):
    forbidden: str


class Call(TypedDict):
    arguments: list[Any]
    constants: list[int]


class Inputs(Call):
    other: Array
    """Another first argument, for a pass on tensors that are not contiguous."""
    strided_parameters: NotRequired[bool]
    """Whether the other arguments of that pass are not contiguous either."""
    between: NotRequired[Call]
    """Another case's call, which is made before the second backward pass."""
    upstreams: dict[str, Array]
    target: NotRequired[Array]
    """With it, the Function also goes through gradcheck and training."""


def run(kind: Any, inputs: Inputs, trial: Trial[Options]) -> None:
    watch = Watch()
    trial.record("own work", True)
    try:
        with _default_dtype(torch.float32), watch.forbidding(trial.options["forbidden"]):
            _exercise(_Watched(kind, watch), inputs, trial)
    finally:
        if watch.refusal:
            trial.outputs.clear()
            trial.faults.clear()
            raise watch.refusal


def as_tensors(arguments: Sequence[Any], constants: Sequence[int] = ()) -> list[Any]:
    """Copies of the arrays that keep their layout in memory. Other values pass as they are."""
    return [
        torch.from_numpy(value.copy(order="K")).requires_grad_(index not in constants)
        if isinstance(value, np.ndarray)
        else value
        for index, value in enumerate(arguments)
    ]


def training_losses(apply: Callable[..., Tensor], arguments: list[Any], target: Array) -> Array:
    """Fit a model that has `apply` between other layers, and return the loss at each step."""
    inputs, *rest = as_tensors(arguments, constants=[0])
    rest = [nn.Parameter(value) if isinstance(value, Tensor) else value for value in rest]

    class Layer(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.own = nn.ParameterList(value for value in rest if isinstance(value, Tensor))

        def forward(self, x: Tensor) -> Tensor:
            return apply(x, *rest)

    model = nn.Sequential(nn.PReLU(dtype=inputs.dtype), Layer(), nn.Softsign())
    losses = []
    for _ in range(STEPS):
        model.zero_grad()
        outputs = model(inputs)
        if outputs.shape != target.shape:
            raise Refusal("wrong-output")
        loss = (outputs - torch.tensor(target)).square().mean()
        loss.backward()
        losses.append(loss.item())
        with torch.no_grad():  # By hand, since torch.optim imports torch's compiler.
            for parameter in model.parameters():
                if parameter.grad is not None:
                    parameter.sub_(LEARNING_RATE * parameter.grad)
    return np.array(losses)


class _Watched:
    """Applies a Function whose passes run under watch."""

    def __init__(self, kind: Any, watch: Watch) -> None:
        if not (isinstance(kind, type) and issubclass(kind, torch.autograd.Function)):
            raise Refusal("not-a-function")
        self._watch = watch
        self._shapes: list[Any] = []
        self._misshapen: dict[int, Tensor] = {}
        # Torch tells which of these a class defines by comparing them with its own.
        passes = {
            name: staticmethod(self._under_watch(getattr(kind, name), name in ("backward", "vjp")))
            for name in ("forward", "setup_context", "backward", "vjp")
            if getattr(kind, name) is not getattr(torch.autograd.Function, name)
        }
        # Torch's errors quote the name, and a mistake's fingerprint must not depend on it.
        self._kind: Any = type(kind)("YourFunction", (kind,), passes)  # type: ignore[misc]

    def apply(self, *arguments: Any) -> Tensor:
        output = self._kind.apply(*arguments)
        if output is Ellipsis:
            raise NotImplementedError
        if not isinstance(output, Tensor):
            raise Refusal("missing-return" if output is None else "not-a-tensor")
        sources = [x.grad_fn for x in arguments if isinstance(x, Tensor)]
        if (node := output.grad_fn) is not None and not (
            isinstance(node, self._kind._backward_cls)
            and all(hasattr(n, "variable") or n in (None, *sources) for n, _ in node.next_functions)
        ):
            self._watch.refuse("autograd", "The output does not come from your Function alone.")
        return output

    def gradients(
        self, output: Tensor, arguments: list[Any], upstream: Tensor
    ) -> dict[int, Tensor]:
        """By position. A misshapen one is kept from torch, which would sum or refuse it."""
        wanted = {i: x for i, x in enumerate(arguments) if getattr(x, "requires_grad", False)}
        self._shapes, self._misshapen = [getattr(x, "shape", None) for x in arguments], {}
        try:
            found = torch.autograd.grad(
                output, list(wanted.values()), upstream, retain_graph=True, materialize_grads=True
            )
        finally:
            self._shapes = []
        return {i: self._misshapen.get(i, grad) for i, grad in zip(wanted, found, strict=True)}

    def _under_watch(self, method: Any, is_backward: bool) -> Any:
        @functools.wraps(method)
        def watched(*args: Any, **kwargs: Any) -> Any:
            with self._watch.without_autograd():
                result = method(*args, **kwargs)
            if result is Ellipsis:
                raise NotImplementedError
            if not is_backward or not isinstance(result, tuple):
                return result
            for index, (grad, shape) in enumerate(zip(result, self._shapes, strict=False)):
                if isinstance(grad, Tensor) and shape is not None and not _fits(grad, shape):
                    self._misshapen[index] = grad
            lost = self._misshapen if self._shapes else {}
            return tuple(None if index in lost else grad for index, grad in enumerate(result))

        return watched


def _fits(grad: Tensor, shape: torch.Size) -> bool:
    """Torch drops leading axes of size 1. It would sum longer ones, but that is the task."""
    return grad.shape == (1,) * (grad.ndim - len(shape)) + tuple(shape)


def _exercise(function: _Watched, inputs: Inputs, trial: Trial[Options]) -> None:
    arguments, constants = inputs["arguments"], inputs["constants"]
    variables = [
        i for i, x in enumerate(arguments) if isinstance(x, np.ndarray) and i not in constants
    ]

    def unchanged(name: str, tensors: list[Any], values: list[Any]) -> None:
        for tensor, value in zip(tensors, values, strict=True):
            if isinstance(tensor, Tensor) and not np.array_equal(tensor.detach().numpy(), value):
                trial.outputs.pop(name, None)
                trial.faults[name] = {"kind": "modified-input", "name": "arguments"}

    def forward(moment: str, values: list[Any]) -> Callable[[str, Array], None]:
        name, tensors = f"{moment} output", as_tensors(values, constants)
        with trial.step(name):
            output = function.apply(*tensors)
            trial.record(name, output.detach().numpy())
            if moment == "first":
                trial.record("dtype", output.dtype == tensors[0].dtype)
        unchanged(name, tensors, values)

        def backward(moment: str, upstream: Array) -> None:
            names = [f"{moment} gradient {index}" for index in variables]
            if name not in trial.outputs:
                return trial.faults.update(dict.fromkeys(names, trial.faults[name]))
            (given,) = as_tensors([upstream], constants=[0])
            with trial.step(*names):
                if output.shape != given.shape:
                    raise Refusal("wrong-output")
                for index, grad in function.gradients(output, tensors, given).items():
                    trial.record(f"{moment} gradient {index}", grad.detach().numpy())
            unchanged(names[0], [*tensors, given], [*values, upstream])

        return backward

    first_backward = forward("first", arguments)
    if "first output" not in trial.outputs:
        return trial.stop("first output")
    first_backward("first", inputs["upstreams"]["first"])
    rest = arguments[1:]
    if inputs.get("strided_parameters"):
        rest = [x.copy(order="F") if isinstance(x, np.ndarray) else x for x in rest]
    strided_backward = forward("strided", [np.asfortranarray(inputs["other"]), *rest])
    strided_backward("strided", np.asfortranarray(inputs["upstreams"]["strided"]))
    if between := inputs.get("between"):
        with suppress(Exception):  # The case that it comes from pays for that.
            function.apply(*as_tensors(between["arguments"], between["constants"]))
    first_backward("again", inputs["upstreams"]["again"])
    if "target" in inputs:
        with trial.step("gradcheck"):
            tensors = tuple(as_tensors(arguments))
            passed = torch.autograd.gradcheck(function.apply, tensors, raise_exception=False)
            trial.record("gradcheck", passed)
        with trial.step("losses"):
            trial.record("losses", training_losses(function.apply, arguments, inputs["target"]))


@contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    """Students work with torch's own default, whatever oracles use."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
