"""Declaring a task of the function kind, and freezing its cases."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Unpack

from numpy.random import Generator

from layerlab.formats.pack import Case, TaskOptions
from layerlab.kinds.common.declaration import Common, Declaration
from layerlab.kinds.common.mismatch import Rule
from layerlab.kinds.common.recipes import Recipe
from layerlab.kinds.function.answers import REFUSALS, DrawnCall
from layerlab.kinds.function.driver import Call
from layerlab.text import listing


class FunctionTask(Declaration):
    """The oracle takes all of the function's arguments in order, with tensors for its arrays.

    `results` names the parts of a result that is a tuple, or the keys of one that is a dict, and
    `points` may give each its own. A case that must raise counts as "errors", and one with a bound
    on memory as "memory", if those have points. A `checker` judges in place of closeness.
    """

    driver = "function"
    uses = ("within", "raises", "within_memory", "column_major")

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        results: Sequence[str] = ("result",),
        checker: Rule | None = None,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.results = [results] if isinstance(results, str) else list(results)
        self.checker = checker
        if not self.results or len(set(self.results)) < len(self.results):
            raise self.refusal("needs a name for each result, and no name twice")

    def options(self) -> TaskOptions:
        keys = f"It must return a dict with exactly the keys {listing(map(repr, self.results))}."
        return {"refusals": REFUSALS | {"result-keys": keys} if self.results[1:] else REFUSALS}

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Call]:
        call = DrawnCall.draw(inspect.signature(self.reference), recipe, random)
        if recipe.error:
            return Case(call.label, call.inputs, [call.refusal_check("raised")])
        checks = call.checks(
            call.ask(self.oracle, self.oracle is self.reference), self.results, self.checker
        )
        for check in checks:
            if isinstance(self.points, dict) and check.label in self.points:
                check.role = check.label
        return Case(call.label, call.inputs, checks)
