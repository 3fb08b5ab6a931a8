"""How the code fails as it stands, and the one wrong output that the search sets out to mend."""

from dataclasses import dataclass
from functools import cached_property

from layerlab.grading.judge import Verdict
from layerlab.grading.locating.bench import Bench, Outcome, Run
from layerlab.grading.locating.program import Splice, Step
from layerlab.grading.locating.trace import Event, Trace

# Fewer entries than this can come out right by chance.
TELLING_SIZE = 6
MOST_PASSING_TRACES = 3
DEAR, LARGE = 20_000, 2500


@dataclass
class Study:
    bench: Bench
    base: tuple[Splice, ...]
    """What has been mended already, if this is a search for a second fault."""
    verdicts: dict[int, list[Verdict]]
    """By case, for the cases that were run."""
    case: int
    target: Verdict
    outcome: Outcome
    """Of the case, traced."""

    @property
    def trace(self) -> Trace:
        return self.outcome.trace

    @cached_property
    def until_the_target(self) -> list[Event]:
        """What had run when the target was recorded: all of the trace, if it never was."""
        marks, name = [event.what for event in self.trace.events], self.target.check.output
        is_settled = name in marks and not self.target.fault
        return self.trace.events[: marks.index(name) if is_settled else None]

    @cached_property
    def passing(self) -> list[int]:
        return [case for case, all_of in self.verdicts.items() if all(v.passed for v in all_of)]

    @cached_property
    def wrong_labels(self) -> set[str]:
        every = (verdict for all_of in self.verdicts.values() for verdict in all_of)
        return {verdict.check.label for verdict in every if not verdict.passed}

    @property
    def misshapen(self) -> bool:
        failed = (v for all_of in self.verdicts.values() for v in all_of if not v.passed)
        return any(v.mismatch is None or v.mismatch.symptom == "shape" for v in failed)

    @cached_property
    def stack(self) -> list[Step]:
        """Where the target's exception was raised, innermost first."""
        frames = self.target.fault.frames if self.target.fault else []
        steps = (self.bench.program.step_at(frame.path, frame.line) for frame in reversed(frames))
        return [step for step in steps if step]

    def run_in_passing_cases(self) -> set[Step] | None:
        """The statements that some passing case runs. None if no case passes."""
        cases = [case for case in self.passing if self.bench.price(case) < 10_000]
        runs = [Run(case, self.base, traced=True) for case in cases[-MOST_PASSING_TRACES:]]
        traces = [outcome.trace for outcome in self.bench.run(runs) if outcome]
        return {step for trace in traces for step in trace.scopes} if traces else None

    def attempt(self, splices: tuple[Splice, ...]) -> Run:
        """The shortest run that shows what the splices do to the target."""
        run = Run(self.case, self.base + splices, self.target.check)
        # Code that raises has not shown how long it would take.
        return run._replace(patience=20_000) if self.stack and not self.bench.endless else run


def study(bench: Bench, base: tuple[Splice, ...]) -> Study | None:
    """None if no case fails here."""
    every = range(len(bench.task.cases))
    small = [case for case in every if case not in bench.large]
    bench.run([Run(0, base)])  # The first run fills caches, and would be priced too high.
    verdicts = _verdicts(bench, base, small)
    for case in bench.large:
        if not _failing(verdicts) and bench.left > 0:
            verdicts |= _verdicts(bench, base, [case])
    if not _failing(verdicts) and not base:
        bench.in_sequence = True
        verdicts = _verdicts(bench, base, small)
    if not (failing := _failing(verdicts)):
        return None
    # Input may be let through only because of what goes wrong elsewhere.
    failing = [case for case in failing if not _is_a_refusal(verdicts[case])] or failing
    cheapest = min(map(bench.price, failing))
    affordable = [case for case in failing if bench.price(case) <= 3 * cheapest + 300]
    case = max(affordable, key=lambda case: _how_telling(bench, case, verdicts[case]))
    (outcome,) = bench.run([Run(case, base, traced=True)])
    target = _first_failure(bench.verdicts(Run(case), outcome)) if outcome else None
    if outcome is None or target is None:
        return None
    if any(verdict.check is target.check and verdict.passed for verdict in verdicts[case]):
        return None  # Tracing has changed what the code does, so nothing said of it would be true.
    bench.run([Run(case, base, priced=True), Run(case, base, target.check, priced=True)])
    # A far dearer case waits, with the large ones, until there is a repair to confirm.
    dearest, largest = DEAR + 4 * bench.price(case), LARGE + 4 * bench.sizes[case]
    kept = [k for k in verdicts if bench.price(k) <= dearest and bench.sizes[k] <= largest]
    return Study(bench, base, {k: verdicts[k] for k in kept}, case, target, outcome)


def _verdicts(bench: Bench, base: tuple[Splice, ...], cases: list[int]) -> dict[int, list[Verdict]]:
    found = {}
    for case in cases:
        run = Run(case, base, priced=True)
        (outcome,) = bench.run([run]) if bench.left > 0 else [None]
        if outcome and (not outcome.unfinished or (bench.endless and case not in bench.large)):
            found[case] = bench.verdicts(run, outcome)
    return found


def _failing(verdicts: dict[int, list[Verdict]]) -> list[int]:
    return [case for case, all_of in verdicts.items() if _first_failure(all_of)]


def _is_a_refusal(verdicts: list[Verdict]) -> bool:
    return any(verdict.check.rule.endswith(".refused") for verdict in verdicts)


def _first_failure(verdicts: list[Verdict]) -> Verdict | None:
    """Work that is not written yet is no fault."""
    failed = (verdict for verdict in verdicts if not verdict.passed)
    return next((v for v in failed if not v.fault or v.fault.kind != "not-started"), None)


def _how_telling(bench: Bench, case: int, verdicts: list[Verdict]) -> tuple[float, ...]:
    """Best is an early aspect, in an ordinary case whose sizes are not 1 and differ."""
    target = _first_failure(verdicts)
    assert target is not None
    check = target.check
    aspects = list(bench.task.points)
    aspect = aspects.index(check.aspect) if check.aspect in aspects else len(aspects)
    shape = getattr(check.traits.get("inputs", check.expected), "shape", ())
    size = 1 if check.expected is None else check.expected.size
    ordinary = "extreme" not in check.traits.get("conditions", ())
    sizes = len(set(shape) - {1})
    return -aspect, ordinary, min(size, TELLING_SIZE), sizes, -bench.price(case)
