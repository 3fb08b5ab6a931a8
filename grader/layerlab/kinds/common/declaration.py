"""What all kinds of task share."""

import inspect
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypedDict

import numpy as np
from numpy.random import Generator

from layerlab.errors import LayerlabError
from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, Closeness, Task, TaskOptions
from layerlab.kinds.common.closeness import project
from layerlab.kinds.common.recipes import Recipe, case
from layerlab.kinds.common.trial import Arguments
from layerlab.kinds.common.values import LARGEST_STORED, CaseGenerator, Values

# Rounding errors of float64, with room for a long calculation, relative to the largest input.
ROUNDING = 1e-12
# For an output that is all zeros: enough for a harmless 1e-8 in a denominator.
CANCELLING = 1e-7
# Long sums gather more rounding error. The small cases have already pinned every constant down.
REALISTIC_TOLERANCE = 1e-4


# The wrappers of a family that only some kinds act on, by the condition that each adds.
_WRAPPERS = {
    "evaluation": "evaluation",
    "no backward": "forward_only",
    "constant": "constant",
    "column-major": "column_major",
}


class Scoring(TypedDict, total=False):
    """The arguments that every kind takes."""

    points: float | dict[str, float]
    needs: Iterable[str]
    cpu_seconds: float | None


class Common(Scoring):
    cases: Sequence[Any]


class Declaration(ABC):
    """A task as an author declares it.

    `points` is a table by aspect, or one number to be shared equally. `needs` names the tasks
    that a solution is likely to call, so that feedback can point there first.
    """

    driver: ClassVar[str]
    procedure: ClassVar[str] = ""
    uses: ClassVar[tuple[str, ...]] = ("within",)
    """The methods of a case and the wrappers of a family that it acts on, besides `counts_as`."""

    def __init__(
        self,
        reference: Any,
        *,
        cases: Sequence[Any],
        points: float | dict[str, float] = 1,
        needs: Iterable[str] = (),
        cpu_seconds: float | None = None,
        **unused: object,
    ) -> None:
        self.reference = reference
        self.name: str = reference.__name__
        self.recipes = [case(item) if isinstance(item, Values) else item for item in cases]
        self.points = points
        self.needs = list(needs)
        self.cpu_seconds = cpu_seconds
        for option in unused:
            raise self.refusal(f"takes no option {option!r}")
        for recipe in (recipe for recipe in self.recipes if isinstance(recipe, Recipe)):
            wrappers = [_WRAPPERS[name] for name in recipe.conditions if name in _WRAPPERS]
            for name in (*recipe.methods, *wrappers):
                if name not in ("counts_as", *self.uses):
                    usable = ", ".join(("counts_as", *self.uses))
                    raise self.refusal(f"has no use for {name}(...). Its cases may use {usable}")

    def refusal(self, problem: str) -> LayerlabError:
        return LayerlabError(f"{self.name}: {type(self).__name__} {problem}.")

    def allow_only(self, recipe: Recipe, *keywords: str) -> None:
        """Refuse a case's other keywords, for a kind that does not pass them on."""
        for name in recipe.arguments.keys() - set(keywords):
            raise self.refusal(f"has no use for {name}= in a case")

    @abstractmethod
    def freeze_case(self, recipe: Any, random: Generator) -> Case:
        """Draw one case, and ask the oracle what its outputs must be."""

    def options(self) -> TaskOptions:
        """What the driver needs for every case."""
        return {"signature": list(parameters_of(self.reference))}

    def freeze(self, seed: int) -> Task:
        """The task as a pack holds it, less its known mistakes."""
        cases = []
        for index, recipe in enumerate(self.recipes):
            random = CaseGenerator([seed, zlib.crc32(self.name.encode()), index])
            try:
                frozen = self.freeze_case(recipe, random)
            except LayerlabError:
                raise
            except Exception as error:
                raise LayerlabError(
                    f"{self.name}, case {index + 1}: the oracle or the case raised "
                    f"{type(error).__name__}: {error}"
                ) from error
            # A training task has the same seed in every pack.
            frozen.seed = 0 if self.procedure else int(random.integers(2**31))
            frozen.draws = random.draws
            self._complete_case(frozen, recipe if isinstance(recipe, Recipe) else case())
            cases.append(frozen)
        return Task(
            self.name,
            self.driver,
            self._points_by_aspect(cases),
            cases,
            self.options(),
            needs=self.needs,
            procedure=self.procedure,
            cpu_seconds=self.cpu_seconds,
        )

    def with_defaults(self, arguments: Arguments) -> Arguments:
        """The constructor's arguments, with the reference's defaults for those left out."""
        defaults = {
            name: parameter.default
            for name, parameter in parameters_of(self.reference).items()
            if parameter.default is not parameter.empty
        }
        return defaults | arguments

    def _complete_case(self, frozen: Case, recipe: Recipe) -> None:
        frozen.realistic = recipe.realistic
        if recipe.gradient_size != 1:
            frozen.label += f", upstream gradients of size {recipe.gradient_size:g}"
        for check in frozen.checks:
            self._complete(check, recipe, frozen)
            if recipe.realistic and check.expected is not None:
                check.options = {"tolerance": REALISTIC_TOLERANCE} | check.options
                if check.rule == "values.close" and check.expected.size > LARGEST_STORED:
                    project(check)

    def _complete(self, check: Check, recipe: Recipe, frozen: Case) -> None:
        if check.expected is not None and not np.isfinite(check.expected).all():
            raise LayerlabError(
                f"{self.name}: the oracle's {check.label} is not finite for {frozen.label}."
            )
        floor = check.options.get("floor", 0.0)
        if check.expected is not None and floor and (np.abs(check.expected) <= floor).all():
            # Terms that cancel leave no size to go by, so it is taken from the inputs, up to 1.
            size = min(floor / ROUNDING, 1.0)
            check.options = check.options | {"floor": max(floor, CANCELLING * size)}
        check.options = check.options | recipe.options
        if omitted := check.traits.get("arguments", {}).keys() & self._omitted(recipe):
            check.traits = check.traits | {"omitted": sorted(omitted)}
        named = self.points if isinstance(self.points, dict) else {check.role: 1}
        extreme = "extreme" in check.traits.get("conditions", ())
        # A kind proposes an aspect, such as "state", by setting it; it holds if it has points.
        wishes = [check.aspect, "stability", check.role] if extreme else [check.aspect, check.role]
        fallback = next((wish for wish in wishes if wish in named), next(iter(named)))
        check.aspect = recipe.aspect or fallback

    def _omitted(self, recipe: Recipe) -> set[str]:
        """The constructor's arguments that a case leaves at their defaults."""
        if not isinstance(self.reference, type):
            return set()
        return self.with_defaults({}).keys() - recipe.arguments.keys()

    def _points_by_aspect(self, cases: list[Case]) -> dict[str, float]:
        used = list(dict.fromkeys(check.aspect for frozen in cases for check in frozen.checks))
        if not used:
            raise LayerlabError(f"{self.name} has no cases.")
        if not isinstance(self.points, dict):
            return dict.fromkeys(used, self.points / len(used))
        if stray := set(used) ^ set(self.points):
            raise LayerlabError(
                f"{self.name}: the aspect {min(stray)!r} needs both points and a case that "
                f"tests it. The cases test: {', '.join(used)}."
            )
        return dict(self.points)


def parameters_of(reference: Any) -> dict[str, inspect.Parameter]:
    """The named parameters of a function or a constructor, without a layer's `input_shape`."""
    parameters = inspect.signature(reference).parameters
    return {
        name: parameter
        for name, parameter in parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and not (name == "input_shape" and hasattr(reference, "add_parameter"))
    }


def call_by_name(oracle: Callable[..., Any], *values: Any, **offered: Any) -> Any:
    """Call an oracle with `values`, and with those of `offered` that it names."""
    try:
        parameters = inspect.signature(oracle).parameters
    except ValueError:  # One of torch's built-in functions.
        return oracle(*values)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return oracle(*values, **offered)
    return oracle(*values, **{name: offered[name] for name in parameters if name in offered})


def tensor(array: Array, differentiable: bool = False) -> Any:
    import torch

    return torch.tensor(array, requires_grad=differentiable and array.dtype.kind == "f")


def as_array(value: Any) -> Array:
    return value.detach().numpy().copy() if hasattr(value, "detach") else np.array(value)


def rounding_floor(*arrays: Any) -> Closeness:
    """A check's options for an output that is computed from these arrays."""
    sizes = [float(np.abs(a).max(initial=0)) for a in arrays if isinstance(a, np.ndarray)]
    return {"floor": ROUNDING * max(sizes, default=1.0)}
