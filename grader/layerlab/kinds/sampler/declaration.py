"""Declaring a task of the sampler kind, and freezing its cases."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np
from numpy.random import Generator

from layerlab.errors import unknown
from layerlab.formats.pack import Case, Check, Task, TaskOptions
from layerlab.kinds.common import plain
from layerlab.kinds.common.declaration import Common, Declaration, as_array, tensor
from layerlab.kinds.common.recipes import Recipe
from layerlab.kinds.function.answers import REFUSALS, DrawnCall
from layerlab.kinds.sampler.driver import Inputs
from layerlab.kinds.sampler.rules import Distribution, can_tell_from_constant, name_of

# Where a continuous distribution is cut, with narrow intervals in the tails.
_LEVELS = np.array([0.002, 0.01, *np.linspace(0.05, 0.95, 19), 0.99, 0.998])
# Where the outcome is certain, this many draws show whether the function thinks so too.
_DRAWS_IF_CERTAIN = 200


class SamplerTask(Declaration):
    """The function is called `draws` times a case, and may draw in any way that it likes.

    The oracle takes its arguments in order, less the NumPy generator that it gets under the name
    `generator`. It gives the probabilities of 0, 1, ...; or rows of these, where a draw is an
    array with one index for each row; or a dict from outcome to probability; or a torch
    distribution of one real number.
    """

    driver = "sampler"
    uses = ()

    def __init__(
        self,
        reference: Any,
        *,
        oracle: Callable[..., Any],
        generator: str = "",
        draws: int = 4000,
        **common: Unpack[Common],
    ) -> None:
        super().__init__(reference, **common)
        self.oracle = oracle
        self.generator = generator
        self.draws = draws
        self._parameters = inspect.signature(reference).parameters
        if generator and generator not in self._parameters:
            raise unknown(f"parameter of {self.name}", generator, self._parameters)
        if not _DRAWS_IF_CERTAIN <= draws <= plain.MOST_ITEMS:
            raise self.refusal(f"needs from {_DRAWS_IF_CERTAIN} to {plain.MOST_ITEMS} draws")

    def options(self) -> TaskOptions:
        return {"refusals": REFUSALS}

    def freeze(self, seed: int) -> Task:
        task = super().freeze(seed)
        if not any(can_tell_from_constant(case.checks[0].options) for case in task.cases):
            raise self.refusal("needs a case that always giving the likeliest outcome would fail")
        return task

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        others = [p for name, p in self._parameters.items() if name != self.generator]
        call = DrawnCall.draw(inspect.Signature(others), recipe, random)
        wanted = self._distribution(call.ask(self.oracle))
        # What the case leaves out stays out, so that the function's own defaults are tried.
        given = dict(zip(call.bound.arguments, call.inputs["arguments"], strict=False))
        given |= call.inputs["keywords"] | ({self.generator: None} if self.generator else {})
        names = [name for name in self._parameters if name in given]
        positional = 0
        for name, parameter in zip(names, self._parameters.values(), strict=False):
            if name != parameter.name or parameter.kind is parameter.KEYWORD_ONLY:
                break
            positional += 1
        inputs = Inputs(
            arguments={name: given[name] for name in names},
            positional=positional,
            generator=self.generator,
            draws=wanted["draws"],
        )
        check = Check("draws", "draws", "distribution", None, "sampler.follows", wanted)
        return Case(call.label, inputs, [check])

    def _distribution(self, answer: Any) -> Distribution:
        if hasattr(answer, "icdf"):
            edges = as_array(answer.icdf(tensor(_LEVELS)))
            if edges.shape != _LEVELS.shape:
                raise ValueError("its distribution must be that of one number")
            chances = np.diff(_LEVELS, prepend=0, append=1)
            return Distribution(chances=chances, draws=self.draws, edges=edges)
        listed = [float(p) for p in answer.values()] if isinstance(answer, Mapping) else answer
        chances = as_array(listed).astype(np.float64)
        totals = chances.sum(axis=-1, keepdims=True) if chances.ndim in (1, 2) else np.zeros(1)
        if not np.allclose(totals, 1) or (chances < 0).any():
            raise ValueError("its answer must be probabilities that add up to 1")
        draws = _DRAWS_IF_CERTAIN if np.isin(chances, (0, 1)).all() else self.draws
        wanted = Distribution(chances=chances / totals, draws=draws)
        if isinstance(answer, Mapping):
            wanted["outcomes"] = [name_of(plain.flatten(outcome)) for outcome in answer]
        return wanted
