"""Running a failing case again with one thing changed, to see whether that thing is the cause."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Task
from layerlab.formats.report import Session
from layerlab.grading.judge import Verdict
from layerlab.kinds import rule

# Conditions that a driver brings about when its inputs have an entry of the same name.
SWITCHES = ("interrupted", "column-major")
MOST_SAMPLES = 8


@dataclass
class Controls:
    """Each method says whether a failing check passes once the one thing has been changed."""

    task: Task
    session: Session

    def switched_off(self, verdict: Verdict, switch: str) -> bool:
        return self._passes(verdict, _switched_off(verdict.case.inputs, switch))

    def spelt_out(self, verdict: Verdict, argument: str) -> bool:
        """With an argument that was left at its default given that very value."""
        inputs = verdict.case.inputs
        where = "keywords" if "keywords" in inputs else "arguments"
        if not isinstance(inputs.get(where), dict):
            return False
        given = inputs[where] | {argument: verdict.check.traits["arguments"][argument]}
        return self._passes(verdict, inputs | {where: given})

    def sample_by_sample(self, verdict: Verdict) -> bool:
        """The same samples in batches of one, whose results are then joined, added or averaged."""
        count = len(verdict.check.traits.get("inputs", ()))
        if not 1 < count <= MOST_SAMPLES:
            return False
        parts = self._outputs(verdict, [_resampled(verdict, [row]) for row in range(count)])
        if not parts or len({part.shape for part in parts}) > 1:
            return False
        whole = [np.sum(parts, axis=0), *([np.concatenate(parts)] if parts[0].ndim else [])]
        return any(_is_right(verdict, one / share) for one in whole for share in (1, count))

    def doubled(self, verdict: Verdict) -> bool:
        """The one sample twice, in a batch of two."""
        for output in self._outputs(verdict, [_resampled(verdict, [0, 0])]):
            ones = [output, output / 2, *([output[:1], 2 * output[:1]] if output.ndim else [])]
            return any(_is_right(verdict, one) for one in ones)
        return False

    def _passes(self, verdict: Verdict, inputs: Any) -> bool:
        return any(_is_right(verdict, output) for output in self._outputs(verdict, [inputs]))

    def _outputs(self, verdict: Verdict, variants: list[Any]) -> list[Array]:
        """The checked output for each variant of the inputs, or nothing if one is missing."""
        cases = [replace(verdict.case, inputs=inputs) for inputs in variants]
        replies = self.session.run(replace(self.task, cases=cases)).cases
        name = verdict.check.output
        outputs = [r.outputs[name] for r in replies if name in r.outputs and name not in r.faults]
        return outputs if len(outputs) == len(variants) else []


def _is_right(verdict: Verdict, output: Array) -> bool:
    check = verdict.check
    with np.errstate(all="ignore"):
        # Any other rule would need the rest of the run's outputs.
        return check.rule.startswith("values.") and rule(check.rule)(output, check, {}) is None


def _switched_off(tree: Any, switch: str) -> Any:
    if isinstance(tree, dict):
        return {key: _switched_off(item, switch) for key, item in tree.items() if key != switch}
    return [_switched_off(item, switch) for item in tree] if isinstance(tree, list) else tree


def _resampled(verdict: Verdict, rows: list[int]) -> Any:
    """The case's inputs with these rows of the batch, and of the arrays that go with it."""
    batch = verdict.check.traits["inputs"]

    def visit(tree: Any) -> Any:
        if not isinstance(tree, dict | list):
            return tree
        items = list(tree.values() if isinstance(tree, dict) else tree)
        arrays = [item for item in items if isinstance(item, np.ndarray)]
        here = any(np.array_equal(array, batch) for array in arrays)
        goes_with = {id(a) for a in arrays if here and a.shape[:1] == batch.shape[:1]}
        changed = [item[rows] if id(item) in goes_with else visit(item) for item in items]
        return dict(zip(tree, changed, strict=True)) if isinstance(tree, dict) else changed

    return visit(verdict.case.inputs)
