"""A sampler: called many times with the same arguments."""

from typing import Any, TypedDict

import numpy as np

from layerlab.kinds.common import plain
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Arguments, Trial
from layerlab.kinds.function.driver import record_plain


class Inputs(TypedDict):
    arguments: Arguments
    """By name, in the order of the signature."""
    positional: int
    """How many of them are passed by position."""
    generator: str
    """The one that is a NumPy generator, if any."""
    draws: int


def run(sample: Any, inputs: Inputs, trial: Trial) -> None:
    given = {name: trial.lend(value, name) for name, value in inputs["arguments"].items()}
    if inputs["generator"]:
        given[inputs["generator"]] = np.random.default_rng(trial.seed)
    items, count = list(given.items()), inputs["positional"]
    arguments, keywords = [value for _, value in items[:count]], dict(items[count:])
    with trial.step("draws"):
        draws = []
        for _ in range(inputs["draws"]):
            drawn = sample(*arguments, **keywords)
            if drawn is Ellipsis or drawn is None:
                trial.record("draws", drawn)
                return
            try:
                draws.append(plain.restore(plain.flatten(drawn)))  # A copy, of plain types.
            except plain.NotPlain as error:
                raise Refusal("not-plain", f"It gives {error}.") from None
        record_plain(
            "draws", [d.tolist() if isinstance(d, np.ndarray) else d for d in draws], trial
        )
