"""From one call, as an author declares it, to the driver's inputs and the checks of its result."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from layerlab import kinds
from layerlab.errors import LayerlabError
from layerlab.formats import codec
from layerlab.formats.pack import Check, Closeness
from layerlab.kinds.common import plain
from layerlab.kinds.common.closeness import Error
from layerlab.kinds.common.declaration import as_array, rounding_floor, tensor
from layerlab.kinds.common.mismatch import Rule
from layerlab.kinds.common.recipes import Recipe, describe, draw_all
from layerlab.kinds.common.traits import shape_traits
from layerlab.kinds.function.driver import Call
from layerlab.kinds.function.rules import Answer, Memory

REFUSALS = {
    "not-plain": "Its result must be made of numbers, text, bytes, arrays, lists, dicts and sets."
}


@dataclass
class DrawnCall:
    recipe: Recipe
    label: str
    bound: inspect.BoundArguments
    """With the defaults filled in."""
    inputs: Call
    drawn: str
    """The arguments that were drawn and are not arrays, which a label may not show."""

    @classmethod
    def draw(cls, signature: inspect.Signature, recipe: Recipe, random: Generator) -> "DrawnCall":
        positional = draw_all(recipe.values, random)
        keywords = {name: draw_all((value,), random)[0] for name, value in recipe.arguments.items()}
        names = list(signature.parameters)
        noted = [
            *zip(names + names[-1:] * len(positional), positional, strict=False),
            *keywords.items(),
        ]
        label = ", ".join(describe(name, *drawn) for name, drawn in noted)
        # By position wherever possible, so that a student may rename the parameters.
        bound = signature.bind(
            *(v for v, _ in positional), **{k: v[0] for k, v in keywords.items()}
        )
        inputs = Call(arguments=list(bound.args), keywords=bound.kwargs, results=[])
        if "column-major" in recipe.conditions:
            inputs["column-major"] = True
        require_plain(inputs, label)
        bound.apply_defaults()
        shown = [
            describe(name, value)
            for name, (value, note) in noted
            if note and not hasattr(value, "shape")
        ]
        return cls(recipe, label, bound, inputs, ", ".join(shown))

    def ask(self, oracle: Callable[..., Any], is_reference: bool = False) -> Any:
        """The oracle gets the arguments in order, as copies, with tensors for the arrays."""
        if is_reference:
            return oracle(*deepcopy(self.bound.args), **deepcopy(self.bound.kwargs))
        if any(p.kind is p.VAR_POSITIONAL for p in self.bound.signature.parameters.values()):
            return oracle(*for_oracle(self.bound.args), **for_oracle(self.bound.kwargs))
        return oracle(*map(for_oracle, self.bound.arguments.values()))

    def refusal_check(self, output: str) -> Check:
        self.inputs.update({"results": [output], "raises": self.recipe.error})
        error = Error(error=self.recipe.error)
        return Check(output, "check of its arguments", "errors", None, "values.refused", error)

    def checks(
        self, answer: Any, results: Sequence[str], checker: Rule | None = None, prefix: str = ""
    ) -> list[Check]:
        """A check for each named part of the oracle's answer, and one for any bound on memory."""
        arrays = [v for v in self.bound.arguments.values() if isinstance(v, np.ndarray)]
        slack = rounding_floor(*arrays)
        checks: list[Check] = []
        for name, part in zip(results, self._parts(answer, results), strict=True):
            check: Check = Check(prefix + name, name, "result", options=slack.copy())
            if checker is None and _is_array(part):
                check.expected = as_array(part)
                if check.expected.dtype.kind in "biu":
                    check.options = Closeness(exact=True)
            else:
                check.rule = "function.same"
                check.options = Answer(**slack, answer=_flattened(part, name), drawn=self.drawn)
                if len(results) > 1:
                    check.options["path"] = f"[{name if 'keys' in self.inputs else len(checks)!r}]"
                self.inputs.setdefault("plain", []).append(check.output)
            if checker is not None:
                check.rule, check.options["arguments"] = _name_of(checker), self.bound.arguments
            if arrays:
                check.traits = shape_traits(
                    arrays[0], self.bound.arguments, *self.recipe.conditions
                )
            self.inputs["results"].append(check.output)
            checks.append(check)
        if self.recipe.megabytes:
            output = self.inputs["memory"] = f"{prefix}peak memory"
            limit = Memory(megabytes=self.recipe.megabytes)
            checks.append(Check(output, "memory", "memory", None, "function.within_memory", limit))
            for check in checks:
                check.aspect = "memory"  # A wrong result earns nothing for being frugal.
        return checks

    def _parts(self, answer: Any, results: Sequence[str]) -> list[Any]:
        if len(results) <= 1:
            return [answer] * len(results)
        if isinstance(answer, Mapping) and answer.keys() == set(results):
            self.inputs["keys"] = list(results)
            return [answer[name] for name in results]
        if isinstance(answer, Mapping) or len(answer) != len(results):
            raise ValueError(f"its answer does not have the parts {', '.join(results)}")
        return list(answer)


def require_plain(value: Any, what: str) -> None:
    try:
        codec.dumps(value)
    except Exception:
        raise ValueError(
            f"a pack holds only numbers, text, bytes, arrays of numbers and containers of these, "
            f"but got {what}"
        ) from None


def for_oracle(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return tensor(value)
    if isinstance(value, list | tuple | set):
        return type(value)(map(for_oracle, value))
    return {k: for_oracle(item) for k, item in value.items()} if isinstance(value, dict) else value


def _is_array(answer: Any) -> bool:
    """Whether it is an array, a float, or floats in lists that would make an array."""
    if isinstance(answer, list | tuple) and answer and all(map(_is_array, answer)):
        shapes = {np.shape(item) for item in answer}
        return len(shapes) == 1 and not any(hasattr(item, "shape") for item in answer)
    if isinstance(answer, np.ndarray | np.generic):
        return answer.dtype.kind in "biuf"
    return isinstance(answer, float) or hasattr(answer, "detach")


def _flattened(answer: Any, name: str) -> Any:
    try:
        return plain.flatten(answer)
    except plain.NotPlain as error:
        raise ValueError(f"its {name} is not plain data, but holds {error}") from None


def _name_of(checker: Rule) -> str:
    for kind, entry in kinds.plug_ins().items():
        if checker.__module__ == f"{entry.module}.rules":
            if not hasattr(checker, "__wrapped__"):
                raise LayerlabError(f"Mark {checker.__name__} with @layerlab.plugins.checker.")
            return f"{kind}.{checker.__name__}"
    raise LayerlabError(
        f"A pack holds no code, so the checker {checker.__name__} must be in the rules.py of an "
        f"installed plug-in, which names its package among the {kinds.ENTRY_POINTS!r} entry points."
    )
