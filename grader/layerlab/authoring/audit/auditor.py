"""Auditing one assignment."""

import random
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from layerlab.authoring.audit.findings import LEAST_MUTANTS_CAUGHT, Findings, TaskFindings
from layerlab.authoring.audit.locating import QUICK_SAMPLE, measure
from layerlab.authoring.audit.mutants import Mutant, mutants, users
from layerlab.authoring.audit.traffic import traffic
from layerlab.authoring.course import Course, oracle_precision
from layerlab.authoring.freezing import catalogue_problems, freeze
from layerlab.authoring.mistakes import Mistake
from layerlab.authoring.splicing import with_mistakes
from layerlab.errors import LayerlabError
from layerlab.formats.course_folders import read_text
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack, Task, seal
from layerlab.formats.result import TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.advice import Advice
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.grader import Grader
from layerlab.grading.judge import judge, small_part
from layerlab.text import listing, one_line

MUTANT_SECONDS = 3


@dataclass(frozen=True)
class Depth:
    mistake_seeds: int = 20
    right_seeds: int = 100
    mutants: int | None = None
    """How many to sample, or None for all."""
    training_seeds: int = 0
    thorough: bool = True
    """If not, known mistakes and hidden seeds get only the small cases, and of the sets in
    `faults/` the right solutions are left out and the localiser gets a sample."""
    locating: bool = False
    fault_sets: tuple[str, ...] = ()
    """If any are named, the localiser is measured on these, and nothing else is audited."""


QUICK = Depth(mistake_seeds=1, right_seeds=2, mutants=25, thorough=False)


class Auditor:
    def __init__(
        self, course: Course, name: str, depth: Depth, status: Callable[[str], object] = len
    ) -> None:
        self._course, self._name, self._depth, self._status = course, name, depth, status
        self._public = seal(freeze(course, name))
        self._source = course.reference_source(name)
        self._submission = course.submission(name)
        self._hidden: dict[int, Pack] = {}
        self._found = Findings(name, {task.name: TaskFindings() for task in self._public.tasks})

    def run(self) -> Findings:
        if self._depth.fault_sets:
            self._audit_locating()
            return self._found
        with Grader(self._public, quick=True) as grader:
            self._audit_mistakes(grader)
            self._audit_right_solutions(grader)
        self._audit_mutants()
        self._audit_training()
        if self._depth.locating:
            self._audit_locating()
        self._found.problems = list(dict.fromkeys(self._found.problems))
        return self._found

    def _audit_mistakes(self, grader: Grader) -> None:
        """On the public pack as real files, through a worker; on hidden ones, in this process."""
        found = self._found
        mistakes = [m for m in self._course.mistakes(self._name) if m.task in found.tasks]
        failures: dict[int, str] = {}
        shortened = self._shortened(self._public)

        def expect(index: int, result: TaskResult, where: str) -> None:
            if result.score == result.max_score:
                failures.setdefault(index, f"is not caught on {where}")
            elif result.mistake != mistakes[index].id:
                said = one_line(" ".join([result.message, *result.details]), 240)
                failures.setdefault(index, f"is named {result.mistake!r} on {where}: {said}")

        for index, mistake in enumerate(mistakes):
            self._status(f"mistake {mistake.id}")
            source = with_mistakes(self._source, self._name, [mistake])
            submission = self._course.submission(self._name, source)
            for pack in (shortened, self._public):
                grader.pack = pack
                result = grader.grade(submission, tasks=[mistake.task], locate=False)
                if not result.passed:
                    break
            expect(index, result.tasks[0], "the public pack")
            plain = replace(self._public.task(mistake.task), mistakes=[])
            general = self._diagnose(self._public, plain, mistake)
            found.tasks[mistake.task].general.count(general.mistake is not None)
        for seed in range(self._depth.mistake_seeds):
            self._status(f"mistakes, seed {seed}")
            pack = self._hidden[seed] = freeze(self._course, self._name, seed)
            problems = [problem for task in pack.tasks for problem in catalogue_problems(task)]
            found.problems += [f"Seed {seed}: {problem}" for problem in problems[:3]]
            # A student's generator will not draw what the catalogued mistake drew.
            tasks = {
                task.name: replace(task, cases=[replace(c, seed=c.seed // 2) for c in task.cases])
                for task in pack.tasks
            }
            for index, mistake in enumerate(mistakes):
                expect(index, self._diagnose(pack, tasks[mistake.task], mistake), f"seed {seed}")
        for index, mistake in enumerate(mistakes):
            found.tasks[mistake.task].named.count(index not in failures)
            if index in failures:
                found.problems.append(
                    f"{mistake.task}: the mistake {mistake.id!r} {failures[index]}"
                )

    def _shortened(self, pack: Pack) -> Pack:
        if self._depth.thorough:
            return pack
        return replace(pack, tasks=[small_part(task) for task in pack.tasks])

    def _diagnose(self, pack: Pack, task: Task, mistake: Mistake) -> TaskResult:
        session = self._course.session_with(self._name, mistake)
        explainer = Explainer(pack, Limits(), Places(Submission()), [])
        with oracle_precision():
            for posed in (small_part(task), task):
                result = Advice(posed, session.run(posed), session, explainer).result()
                if result.failed:
                    break
        return result

    def _audit_right_solutions(self, grader: Grader) -> None:
        paths = list(self._course.alternatives(self._name))
        if self._depth.thorough:
            paths += self._course.files(self._name, "faults/*.py")
        sources = {"the reference": self._source} | {path.name: read_text(path) for path in paths}
        submissions = {who: self._course.submission(self._name, s) for who, s in sources.items()}
        refused = set()
        for seed in [None, *range(self._depth.right_seeds)]:
            self._status(f"right solutions, seed {seed}")
            # The same tasks and drivers, so the same fork server will do.
            pack = self._public if seed is None else self._hidden.pop(seed, None)
            pack = pack or freeze(self._course, self._name, seed, mistakes=False)
            grader.pack = pack if seed is None else replace(self._shortened(pack), hidden=False)
            for who, submission in submissions.items():
                for task in grader.grade(submission, locate=False).tasks:
                    if task.status != "skipped":
                        self._found.tasks[task.name].right.count(not task.failed)
                    if task.failed and (who, task.name) not in refused:
                        refused.add((who, task.name))
                        where = "the public pack" if seed is None else f"seed {seed}"
                        said = one_line(task.feedback(), 500)
                        self._found.problems.append(f"{task.name}: {who} fails on {where}: {said}")

    def _audit_mutants(self) -> None:
        found, listed = self._found, self._survivors()
        unit = [task.name for task in self._public.tasks if not task.slow]
        affected = users(self._source, unit)
        every = mutants(self._source, f"solution/{self._name}.py")
        stale = {d for table in listed.values() for d in table} - {m.description for m in every}
        # What a dropped task shares with the others may matter to it alone.
        shared = users(self._source, list(self._course.drop_outcomes(self._name))).keys() - set(
            unit
        )
        every = [mutant for mutant in every if mutant.definition in affected.keys() - shared]
        tame: dict[str, None] = {}
        count = min(self._depth.mutants or len(every), len(every))
        with Grader(self._public, quick=True, timeout=MUTANT_SECONDS) as grader:
            for index in sorted(random.Random(0).sample(range(len(every)), count)):
                mutant = every[index]
                self._status(f"mutant {index + 1} of {len(every)}")
                tasks, description = affected[mutant.definition], mutant.description
                caught = self._is_caught(mutant, tasks, grader)
                if caught:
                    stale |= {description} & {*listed["equivalent"], *listed["missed"]}
                elif description in listed["equivalent"]:
                    found.equivalent[description] = listed["equivalent"][description]
                    continue
                elif description in listed["missed"]:
                    found.missed[description] = listed["missed"][description]
                elif mutant.needs and mutant.needs[1] not in self._traffic[mutant.needs[0]]:
                    continue
                elif mutant.realistic and not self._has_realistic_case(tasks[0]):
                    tame[tasks[0]] = None
                    continue
                else:
                    found.problems.append(
                        f'A mutant survives, with no reason given: "{description}"'
                    )
                found.tasks[tasks[0]].mutants.count(caught)
        found.problems += [
            f'survivors.toml lists what is no survivor: "{d}"' for d in sorted(stale)
        ]
        if tame:
            found.notes.append(
                f"Advice: in {listing(list(tame))}, code that clips, caps a size or reuses a "
                "buffer may earn full marks. End the cases with *realistic(...): see docs/tasks.md."
            )
        share = found.total("mutants")
        if count == len(every) and share.good < LEAST_MUTANTS_CAUGHT * share.total:
            found.problems.append(
                f"Only {share} mutants are caught, under {LEAST_MUTANTS_CAUGHT:.0%}."
            )

    @cached_property
    def _traffic(self) -> dict[str, set[str]]:
        tasks = [small_part(task) for task in self._public.tasks if not task.slow]
        return traffic(self._course.reference(self._name), tasks)

    def _has_realistic_case(self, name: str) -> bool:
        return any(case.realistic for case in self._public.task(name).cases)

    def _is_caught(self, mutant: Mutant, names: list[str], grader: Grader) -> bool:
        """Points alone matter here, so there is no diagnosis, and the first loss ends the run."""
        submission = self._submission
        own = replace(submission.modules[self._name], text=mutant.source)
        tasks = [self._public.task(name) for name in names]
        with grader.open(Submission(submission.modules | {self._name: own})) as session:
            return any(
                verdict.credit < 1
                for task in (*map(small_part, tasks), *tasks)
                for verdict in judge(task, session.run(task))
            )

    def _survivors(self) -> dict[str, dict[str, str]]:
        path = self._course.file(self._name, "survivors.toml")
        try:
            tables = tomllib.loads(read_text(path)) if path.exists() else {}
        except tomllib.TOMLDecodeError as error:
            raise LayerlabError(f"assignments/{self._name}/survivors.toml: {error}") from None
        return {kind: tables.get(kind, {}) for kind in ("equivalent", "missed")}

    def _audit_locating(self) -> None:
        sample = None if self._depth.thorough else QUICK_SAMPLE
        only = self._depth.fault_sets
        self._found.locating = measure(self._course, self._public, sample, self._status, only)
        self._found.problems += [
            f"{fault.task}: the fault {fault.name} loses no points: {fault.note}"
            for measurement in self._found.locating.values()
            for fault in measurement.passing
        ]

    def _audit_training(self) -> None:
        submission = self._submission
        for task in self._public.tasks if self._depth.training_seeds else []:
            if not task.slow:
                continue
            seconds, remarks = [], set()
            with Grader(self._public) as grader:
                for seed in range(self._depth.training_seeds):
                    self._status(f"{task.name}, seed {seed}")
                    reseeded = replace(
                        task, cases=[replace(case, seed=seed) for case in task.cases]
                    )
                    grader.pack = replace(self._public, tasks=[reseeded])
                    (result,) = grader.grade(submission, locate=False).tasks
                    self._found.tasks[task.name].right.count(not result.failed)
                    seconds.append(result.cpu_seconds)
                    remarks.update(result.notes[-1:])
                    if result.failed:
                        self._found.problems.append(
                            f"{task.name} fails on seed {seed}: {result.message}"
                        )
            worst = min(remarks, default="")
            self._found.notes.append(
                f"{task.name}: at most {max(seconds):.1f} CPU seconds. {worst}"
            )
