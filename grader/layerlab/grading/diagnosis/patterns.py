"""General patterns in wrong outputs, for mistakes that nobody has catalogued.

Each pattern is given every verdict on one output, and speaks only if what it says is true of all.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.grading.diagnosis.finding import Finding
from layerlab.grading.judge import Verdict

_FOLLOW_THE_SHAPES = "Write each array's shape beside its line, and follow them down."
_CONSTANTS = {"2": 2.0, "ln 2": math.log(2), "ln 10": math.log(10)}


@dataclass
class Sample:
    """A wrong output beside the right one."""

    actual: Array
    expected: Array
    check: Check
    wrong: Array | None

    def equals(self, other: Array | None) -> bool:
        if other is None or other.shape != self.actual.shape:
            return False
        floor = 1e-6 * np.abs(other).max(initial=0) + self.check.options.get("floor", 0)
        return bool((np.abs(self.actual - other) <= 1e-4 * np.abs(other) + floor).all())


@dataclass
class Evidence:
    label: str
    verdicts: list[Verdict]
    wrong: list[Sample]
    hidden: bool

    def all_equal(self, transform: Callable[[Sample], Array | None]) -> bool:
        return all(sample.equals(transform(sample)) for sample in self.wrong)


def find_pattern(verdicts: list[Verdict], hidden: bool) -> Finding | None:
    """How the values of one output are wrong. `verdicts` holds its right cases too."""
    failed = [v for v in verdicts if v.mismatch]
    if any(v.check.expected is None for v in failed):
        return None
    samples = [
        Sample(v.actual.astype(float), v.check.expected.astype(float), v.check, v.mismatch.wrong)
        for v in failed
        if v.actual is not None and v.check.expected is not None and v.mismatch is not None
    ]
    # Where many answers are right, the stored one is only an example, and a poor yardstick.
    samples = [s for s in samples if s.check.rule == "values.close"] or samples
    with np.errstate(all="ignore"):
        found = _first_pattern(Evidence(verdicts[0].check.label, verdicts, samples, hidden))
    if found and any(verdict.fault for verdict in verdicts):
        found.message += " Some other cases fail in another way."
    return found


def _first_pattern(evidence: Evidence) -> Finding | None:
    if any(s.actual.shape != s.expected.shape for s in evidence.wrong):
        return _transposed(evidence) or _wrong_shape(evidence)
    if _is_whole(evidence) and (finding := _off_by_one(evidence)):
        return finding
    if evidence.all_equal(lambda sample: sample.expected):
        # Patterns allow more slack than checks do, so here any that changes nothing would fit.
        return _imprecise(evidence)
    return next(filter(None, (pattern(evidence) for pattern in _PATTERNS)), None)


def _wrong_shape(evidence: Evidence) -> Finding:
    first = next(s for s in evidence.wrong if s.actual.shape != s.expected.shape)
    label = evidence.label
    if evidence.hidden:  # A length can depend on the values, so it is as secret as they are.
        return Finding("wrong-shape", f"Your {label} has the wrong shape.", _FOLLOW_THE_SHAPES)
    shapes = f"shape {first.actual.shape}, where {first.expected.shape} is expected"
    return Finding("wrong-shape", f"Your {label} has {shapes}.", _FOLLOW_THE_SHAPES)


def _not_finite(evidence: Evidence) -> Finding | None:
    if np.isfinite(evidence.wrong[0].actual).all():
        return None
    extreme = all("extreme" in s.check.traits.get("conditions", ()) for s in evidence.wrong)
    when = " for extreme values" if extreme else ""
    hint = "Infinity can come from an overflow, the log of 0 or a division by 0."
    if np.isnan(evidence.wrong[0].actual).any():
        hint = "NaN can come from the root or log of a negative number, 0 / 0, or an infinity."
    return Finding(
        "only-extreme-values" if extreme else "not-finite",
        f"Your {evidence.label} holds NaN or infinity{when}.",
        hint,
    )


def _all_zero(evidence: Evidence) -> Finding | None:
    if any(sample.actual.any() for sample in evidence.wrong):
        return None
    hint = "Follow it back through the lines that compute it."
    return Finding("all-zero", f"Your {evidence.label} is all zeros where it should not be.", hint)


def _unchanged(evidence: Evidence) -> Finding | None:
    traits = [sample.check.traits for sample in evidence.wrong]
    for given, words in (
        ([known.get("inputs") for known in traits], "the input"),
        ([known.get("upstream") for known in traits], "the upstream gradient"),
    ):
        if all(map(Sample.equals, evidence.wrong, given)):
            message = f"Where your {evidence.label} is wrong, it is {words}, unchanged."
            return Finding("passed-through", message, "What should have happened to it on the way?")
    return None


def _factor(evidence: Evidence) -> Finding | None:
    ratios = []
    for sample in evidence.wrong:
        size = np.abs(sample.expected).max() or 1.0
        unit = sample.expected / size
        ratios.append(float(np.vdot(sample.actual / size, unit) / np.vdot(unit, unit)))
        if not (ratios[-1] and sample.equals(ratios[-1] * sample.expected)):
            return None
    label = evidence.label
    # A right case narrows the claim, unless the factor is 1 there or the answer is 0.
    right = [v.check for v in evidence.verdicts if v.passed and v.check.typical_size > 1e-9]
    scope = "" if not right else "Where it is wrong, "
    if np.allclose(ratios, -1, rtol=1e-4):
        message = _sentence(scope, f"your {label} has the right size and the opposite sign.")
        return Finding("opposite-sign", message, "Follow the minus signs through your formula.")

    def is_partial(name: str) -> bool:
        return any(check.traits.get("factors", {}).get(name) != 1 for check in right)

    for name, values in sorted(_named_factors(evidence), key=lambda item: is_partial(item[0])):
        for verb, power in (("multiplied", 1), ("divided", -1)):
            if np.allclose(ratios, np.power(values, power), rtol=1e-4, atol=0):
                start = scope if is_partial(name) else ""
                return Finding(
                    f"{verb}-by-{name.removeprefix('the ')}".replace("'s", "").replace(" ", "-"),
                    _sentence(start, f"your {label} is the right one {verb} by {name}."),
                    "Check each sum, mean and constant against the handout's formula.",
                )
    if all(sample.expected.size == 1 for sample in evidence.wrong) and (
        len(ratios) < 3 or not np.allclose(ratios, ratios[0], rtol=1e-4)
    ):
        return None  # Any number is a multiple of any other.
    if np.allclose(ratios, ratios[0], rtol=1e-4) and not right:
        hint = "Is a factor wrong, missing or spare?"
        number = "a constant" if evidence.hidden else f"{ratios[0]:.5g}"
        message = _sentence(scope, f"your {label} is the right one times {number}.")
        return Finding("constant-factor", message, hint)
    if right or len(ratios) < 2:
        return None  # Terms that are multiples of each other give a factor too, whichever is wrong.
    message = f"your {label} is the right one times a factor that changes from case to case."
    return Finding("varying-factor", _sentence(scope, message), "What differs between cases?")


def _named_factors(evidence: Evidence) -> Iterator[tuple[str, list[float]]]:
    tables = [sample.check.traits.get("factors", {}) for sample in evidence.wrong]
    varying = [(name, [float(t.get(name, math.nan)) for t in tables]) for name in tables[0]]
    # A size that happens to be 2 in every failing case is weaker evidence than one that varies.
    yield from (item for item in varying if len(set(item[1])) > 1)
    yield from ((name, [value]) for name, value in _CONSTANTS.items())
    yield from varying


def _transposed(evidence: Evidence) -> Finding | None:
    for first, second in ((-1, -2), (0, 1)):
        if all(
            s.expected.ndim > 1 and s.equals(s.expected.swapaxes(first, second))
            for s in evidence.wrong
        ):
            message = f"Your {evidence.label} is the right one transposed."
            return Finding("transposed", message, "Which axis should come first?")
    return None


def _flipped(evidence: Evidence) -> Finding | None:
    for axes in ((-1, -2), (-1,), (-2,), (0,)):
        rank = max(abs(axis) for axis in axes) or 1
        if all(
            s.expected.ndim >= rank and s.equals(np.flip(s.expected, axes)) for s in evidence.wrong
        ):
            message = f"Your {evidence.label} is the right one flipped."
            return Finding("flipped", message, "Which way should each index run?")
    return None


def _reordered(evidence: Evidence) -> Finding | None:
    def ordered(array: Array) -> Array:
        return np.sort(array, axis=None)

    if all(np.allclose(ordered(s.actual), ordered(s.expected), atol=0) for s in evidence.wrong):
        message = f"Your {evidence.label} has the right values in the wrong places."
        return Finding("reordered", message, "Check each index, reshape and transpose.")
    return None


def _accumulated(evidence: Evidence) -> Finding | None:
    def sum_so_far(sample: Sample) -> Array | None:
        index = next(i for i, v in enumerate(evidence.verdicts) if v.check is sample.check)
        case = evidence.verdicts[index].case
        earlier = [v.check.expected for v in evidence.verdicts[: index + 1] if v.case is case]
        alike = [e for e in earlier if e is not None and e.shape == sample.expected.shape]
        return np.sum(alike, axis=0)

    if not evidence.all_equal(sum_so_far):
        return None
    message = f"Your {evidence.label} is right on the first call; later calls add to the old one."
    return Finding("accumulated", message, "What should each call do with the last one's result?")


def _offset(evidence: Evidence) -> Finding | None:
    if max(sample.expected.size for sample in evidence.wrong) < 3:
        return None
    if not evidence.all_equal(lambda s: s.expected + np.mean(s.actual - s.expected)):
        return None
    message = f"Where your {evidence.label} is wrong, every entry is off by the same amount."
    return Finding("constant-offset", message, "Which part of your formula is the same for all?")


def _regions(sample: Sample) -> Iterator[tuple[str, str, Array]]:
    """Parts of an output to which a fault may be confined: an id, words, and a mask."""
    shape, inputs = sample.expected.shape, sample.check.traits.get("inputs")
    if len(shape) == 4:
        # As far as a kernel reaches, which is not known here: up to four entries from the edge.
        for width in range(1, 5):
            border = np.ones(shape, bool)
            border[..., width:-width, width:-width] = False
            yield "borders", f"within {width} of the image's borders", border
    if inputs is not None and inputs.shape == shape:
        yield "at-zero", "where the input is exactly 0", inputs == 0
        yield "negative-inputs", "where the input is negative", inputs < 0
        yield "non-positive-inputs", "where the input is 0 or negative", inputs <= 0
        yield "positive-inputs", "where the input is positive", inputs > 0
    if inputs is not None and len(shape) > 1 and inputs.shape[:1] == shape[:1]:
        rows = np.broadcast_to(np.arange(shape[0]).reshape(-1, *[1] * (len(shape) - 1)), shape)
        yield "later-samples", "after the first sample of the batch", rows > 0
        yield "earlier-samples", "before the last sample of the batch", rows < shape[0] - 1


def _confined(evidence: Evidence) -> Finding | None:
    # Where there is NaN, a mask marks that alone.
    if any(s.wrong is None or not np.isfinite(s.actual).all() for s in evidence.wrong):
        return None
    tables = [{words: mask for _, words, mask in _regions(s)} for s in evidence.wrong]
    for name, words, _ in _regions(evidence.wrong[0]):
        pairs = [(s, table.get(words)) for s, table in zip(evidence.wrong, tables, strict=True)]
        if any(mask is None or np.any(s.wrong & ~mask) for s, mask in pairs):
            continue
        # It must be right somewhere that counts, or the statement would be empty.
        right = sum(np.count_nonzero(s.expected[~mask]) for s, mask in pairs if mask is not None)
        if right > max(3, sum(sample.expected.size for sample in evidence.wrong) / 50):
            cases = "" if evidence.verdicts[-1].case.realistic else "In the small cases, "
            message = _sentence(cases, f"your {evidence.label} is wrong only {words}.")
            return Finding(f"only-{name}", message, "What is different there?")
    return None


def _is_whole(evidence: Evidence) -> bool:
    """Whether the answers are counts or indices, which are never nearly right."""
    kinds = (s.check.expected.dtype.kind for s in evidence.wrong if s.check.expected is not None)
    return all(kind in "biu" for kind in kinds) or any(
        sample.check.options.get("exact") for sample in evidence.wrong
    )


def _off_by_one(evidence: Evidence) -> Finding | None:
    errors = np.concatenate([(s.actual - s.expected).ravel() for s in evidence.wrong])
    if np.abs(errors).max(initial=0) != 1 or len(set(errors[errors != 0])) > 1:
        return None
    way = "large" if errors.max() > 0 else "small"
    message = f"Where your {evidence.label} is wrong, it is too {way} by one."
    return Finding("off-by-one", message, "Check where each count starts, ends and is rounded.")


def _imprecise(evidence: Evidence) -> Finding | None:
    if _is_whole(evidence) or not all(
        np.allclose(s.actual, s.expected, 0.01, 1e-3 * s.check.typical_size) for s in evidence.wrong
    ):
        return None
    message = f"your {evidence.label} is within about 1% of the right one, but not close enough."
    if 2 * len(evidence.wrong) < len(evidence.verdicts):
        return Finding("nearly-right", _sentence("Where it is wrong, ", message))
    return Finding("nearly-right", _sentence("", message), "Check each constant and small term.")


def _sentence(start: str, rest: str) -> str:
    return start + rest if start else rest[0].upper() + rest[1:]


_PATTERNS = (
    *(_not_finite, _all_zero, _unchanged, _accumulated, _factor, _transposed, _flipped),
    *(_reordered, _offset, _confined, _imprecise),
)
