"""Declaring a task of the calls kind, and freezing its cases."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Unpack

from numpy.random import Generator

from layerlab.errors import unknown
from layerlab.formats.pack import Case, Check, TaskOptions
from layerlab.kinds.calls.driver import Inputs, Step
from layerlab.kinds.common import plain
from layerlab.kinds.common.declaration import Common, Declaration, call_by_name
from layerlab.kinds.common.mismatch import Rule
from layerlab.kinds.common.recipes import Recipe, describe, draw_all
from layerlab.kinds.common.values import Values
from layerlab.kinds.function.answers import REFUSALS, DrawnCall, for_oracle, require_plain


@dataclass(frozen=True)
class CallRecipe(Recipe):
    name: str = ""
    is_attribute: bool = False


@dataclass(frozen=True)
class ResultOf:
    index: int


def call(method: str, /, *values: Any, **arguments: Any) -> CallRecipe:
    """In a case of a `CallsTask`: a call of a method, with families or plain values."""
    return CallRecipe(values, arguments, name=method)


def attribute(name: str) -> CallRecipe:
    """In a case of a `CallsTask`: reading an attribute."""
    return CallRecipe((), {}, name=name, is_attribute=True)


def result_of(index: int = -1) -> ResultOf:
    """As an argument of `call`: the right result of an earlier step, by default of the last."""
    return ResultOf(index)


class CallsTask(Declaration):
    """A case is `case(call(...), attribute(...), ..., **constructor_arguments)`.

    The oracle is a class with the same methods and attributes, which gets tensors for arrays, and
    those of the constructor's arguments that it names. Where its method returns None, the
    student's may return anything. A step counts towards the aspect of its own name if that has
    points. `checkers` judge the results of the methods that they are listed under.
    """

    driver = "calls"

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        checkers: dict[str, Rule] | None = None,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.checkers = checkers or {}
        steps = [step for recipe in self.recipes for step in getattr(recipe, "values", [None])]
        if not all(isinstance(step, CallRecipe) for step in steps):
            raise self.refusal("needs cases such as case(call(...), attribute(...), size=3)")
        for step in steps:
            for name in set(step.methods) - {"counts_as", "within", "raises", "within_memory"}:
                raise self.refusal(f"has no use for {name}(...)")
        for name in self.checkers.keys() - {step.name for step in steps}:
            raise unknown("method", name, {step.name for step in steps})

    def options(self) -> TaskOptions:
        return {**super().options(), "refusals": REFUSALS}

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        drawn = {name: draw_all((value,), random)[0] for name, value in recipe.arguments.items()}
        made_with = ", ".join(describe(name, *item) for name, item in drawn.items())
        inputs = Inputs(arguments={name: value for name, (value, _) in drawn.items()}, steps=[])
        require_plain(inputs, made_with)
        is_reference, given = self.oracle is self.reference, self.with_defaults(inputs["arguments"])
        oracle = call_by_name(self.oracle, **deepcopy(given) if is_reference else for_oracle(given))
        answers: list[Any] = []
        labels, checks = [f"{self.name}({made_with})"], []
        for index, step in enumerate(recipe.values):
            one = DrawnCall.draw(self._signature(step), _with_results(step, answers), random)
            answers.append(_answer(oracle, step, one, is_reference))
            checks += self._checks(index, step, one, answers[-1])
            inputs["steps"].append(
                Step(name=step.name, is_attribute=step.is_attribute, call=one.inputs)
            )
            labels.append(step.name if step.is_attribute else f"{step.name}({one.label})")
        if not checks or not inputs["steps"][-1]["call"]["results"]:
            raise ValueError("a case must end with a step whose result is judged")
        runs = [(label, len(list(alike))) for label, alike in groupby(labels)]
        labels = [f"{label} {count} times" if count > 1 else label for label, count in runs]
        if len(labels) > 7:
            labels[5:-1] = [f"{sum(count for _, count in runs[5:-1])} more steps"]
        return Case(", then ".join(labels), inputs, checks)

    def _signature(self, step: CallRecipe) -> inspect.Signature:
        if step.is_attribute:
            return inspect.Signature()
        signature = inspect.signature(getattr(self.reference, step.name))
        if not inspect.isfunction(inspect.getattr_static(self.reference, step.name)):
            return signature
        return signature.replace(parameters=list(signature.parameters.values())[1:])

    def _checks(self, index: int, step: CallRecipe, one: DrawnCall, answer: Any) -> list[Check]:
        if step.error:
            checks = [one.refusal_check(f"{index} raised")]
        else:
            label = step.name if step.is_attribute else f"result of {step.name}"
            results = [label] if answer is not None or step.is_attribute else []
            checks = one.checks(answer, results, self.checkers.get(step.name), f"{index} ")
        for check in checks:
            if check.role == "result":
                check.role = step.name
            check.method, check.aspect = step.name, step.aspect or check.aspect
            check.options |= step.options
            # An exception in an earlier step fails this one too.
            check.traits = check.traits | {"moment": f"as far as step {index + 1}, {step.name}"}
        return checks


def _with_results(step: CallRecipe, answers: list[Any]) -> CallRecipe:
    def filled(value: Any) -> Any:
        if not isinstance(value, ResultOf):
            return value
        answer = answers[value.index]
        result = plain.restore(plain.flatten(answer))
        return Values(lambda random: result, "from an earlier step")

    arguments = {name: filled(value) for name, value in step.arguments.items()}
    return replace(step, values=tuple(map(filled, step.values)), arguments=arguments)


def _answer(oracle: Any, step: CallRecipe, one: DrawnCall, is_reference: bool) -> Any:
    """As it is now, whatever later steps do to it. The oracle is spared a call that must raise."""
    if step.error:
        return None
    found = getattr(oracle, step.name)
    return plain.restore(
        plain.flatten(found if step.is_attribute else one.ask(found, is_reference))
    )
