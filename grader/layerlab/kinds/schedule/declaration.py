"""Declaring a task of the schedule kind, and freezing its cases."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.random import Generator

from layerlab.formats.pack import Case, Check, TaskOptions
from layerlab.kinds.common.declaration import ROUNDING, Common, Declaration, call_by_name
from layerlab.kinds.common.recipes import Recipe, describe, draw_all
from layerlab.kinds.schedule.driver import Inputs
from layerlab.kinds.schedule.rules import Callback


class ScheduleTask(Declaration):
    """A case is `case(steps, **arguments)`: the steps that one instance is asked for, in order.

    The oracle takes a number of steps, and those of the constructor's arguments that it names,
    and gives the rate of each step from 0. If the constructor takes a callback, `callback` names
    it, and `calls` is a like oracle that maps steps to the number the callback is then given.
    A case hands over a callback if it sets that argument to True.
    """

    driver = "schedule"

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Sequence[float]],
        callback: str = "",
        calls: Callable[..., Mapping[int, int]] = lambda count: {},
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.callback = callback
        self.calls = calls

    def options(self) -> TaskOptions:
        refusals = {"not-a-number": "A rate must be a plain number, not an array or a list."}
        return {**super().options(), "refusals": refusals}

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        steps = list(recipe.values[0])
        drawn = {name: draw_all((value,), random)[0][0] for name, value in recipe.arguments.items()}
        # A drawn argument is a hidden value, so the label shows only those that are fixed.
        labels = [describe(name, v) for name, v in drawn.items() if v is recipe.arguments[name]]
        listens = drawn.pop(self.callback, False)
        arguments = {name: np.asarray(value).item() for name, value in drawn.items()}
        offered = self.with_defaults(arguments)
        rates = np.array(call_by_name(self.oracle, max(steps) + 1, **offered))[steps]
        options = {"floor": ROUNDING * rates.max()}
        checks: list[Check] = [
            Check("rates", "rate", "rates", rates, options=options, method="__call__")
        ]
        if listens:
            calls = call_by_name(self.calls, max(steps) + 1, **offered)
            counts = np.array([int(step in calls) for step in steps])
            check: Check[Callback] = Check(
                "calls", "callback", "callback", counts, "schedule.callback"
            )
            told = np.array([calls.get(step, 0) for step in steps])
            check.options, check.method = {"name": self.callback, "told": told}, "__call__"
            checks.append(check)
        in_order = steps == list(range(len(steps)))
        label = f"steps 0 to {steps[-1]}" if in_order else f"steps {steps}"
        inputs = Inputs(arguments=arguments, steps=steps, callback=self.callback if listens else "")
        return Case(", ".join([label, *labels]), inputs, checks)
