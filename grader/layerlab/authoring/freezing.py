"""Freezing an assignment into a pack, and refusing one that would grade wrongly."""

import secrets
from dataclasses import replace
from itertools import combinations
from textwrap import indent

from layerlab import kinds
from layerlab.authoring.course import Course, oracle_precision
from layerlab.authoring.points import share_out
from layerlab.authoring.time_limit import within
from layerlab.errors import LayerlabError
from layerlab.formats import given
from layerlab.formats.handouts import title
from layerlab.formats.limits import Limits
from layerlab.formats.pack import KnownMistake, Pack, Task, seal
from layerlab.formats.result import TaskResult
from layerlab.grading.diagnosis.known import fingerprints, same
from layerlab.grading.grader import Grader
from layerlab.grading.judge import judge, small_part
from layerlab.kinds.common.declaration import Declaration
from layerlab.text import one_line

PUBLIC_SEED = 0
ORACLE_SECONDS = 60.0
# A fingerprint ignores names, so a mistake that fails like this would claim every student's typo.
SLIPS = ("NameError", "AttributeError", "ImportError", "ModuleNotFoundError", "SystemExit")


def freeze(course: Course, name: str, seed: int | None = None, *, mistakes: bool = True) -> Pack:
    """The public pack, or with a seed a hidden one. It is not yet sealed or verified."""
    assignment = course.assignment(name)
    # No choice of seed may turn a hidden pack into the public one.
    cases_seed = PUBLIC_SEED if seed is None else seed + 1
    with oracle_precision():
        tasks = [_freeze_task(declaration, cases_seed) for declaration in assignment.tasks]
        for task in tasks if mistakes else []:
            task.mistakes = _fingerprint_mistakes(course, name, task)
        stages = [_freeze_task(stage, cases_seed) for stage in course.stages(name) if seed is None]
    for stage in stages:
        stage.points = dict.fromkeys(stage.points, 0.0)
    return Pack(
        name,
        title(course.handout(name)),
        tasks,
        modules=course.modules(name) | {name: [task.name for task in tasks]},
        packages=["numpy", "tqdm", *assignment.packages],
        hidden=seed is not None,
        order=assignment.order,
        limits=assignment.limits,
        stages=stages,
        given={module: given.digest(text) for module, text in course.given.items()},
        given_sources=course.given,
        questions=[replace(q, rubric="") if seed is None else q for q in course.questions(name)],
        switches=list(assignment.switches),
        plug_ins=_plug_ins([*tasks, *stages]),
    )


def verified_pack(course: Course, name: str, seed: int | None = None) -> Pack:
    """A sealed pack on which the reference earns full marks and each mistake can be named."""
    pack = seal(freeze(course, name, seed))
    # A known mistake's wording would speak of a student, and a hidden pack would hide the evidence.
    plain = replace(pack, hidden=False, tasks=[replace(task, mistakes=[]) for task in pack.tasks])
    names = [task.name for task in (*pack.tasks, *pack.stages)]
    with Grader(plain, quick=True) as grader:
        result = grader.grade(course.submission(name), tasks=names, locate=False)
    for task in result.tasks:
        if task.failed:
            raise LayerlabError(_disagreement(task))
    if problems := [problem for task in pack.tasks for problem in catalogue_problems(task)]:
        raise LayerlabError("\n".join(problems))
    return pack


def hidden_pack(course: Course, name: str, seed: int | None = None) -> Pack:
    """A verified hidden pack, by default from a seed that nobody could guess or recover."""
    return verified_pack(course, name, secrets.randbits(128) if seed is None else seed)


def catalogue_problems(task: Task) -> list[str]:
    problems = [
        f"{task.name}: no case exposes the known mistake {mistake.id!r}. Add one that does."
        for mistake in task.mistakes
        if not mistake.fingerprints
    ]
    for first, second in combinations(task.mistakes, 2):
        a, b = first.fingerprints, second.fingerprints
        if first.id == second.id and first.explanation != second.explanation:
            problems.append(f"{task.name}: two known mistakes have the id {first.id!r}.")
        elif (
            first.id != second.id
            and a
            and a.keys() == b.keys()
            and all(same(a[k], b[k]) for k in a)
        ):
            problems.append(
                f"{task.name}: no case tells the known mistakes {first.id!r} and {second.id!r} "
                "apart. Add one that does, or merge them."
            )
    return problems


def _plug_ins(tasks: list[Task]) -> dict[str, str]:
    """The package that provides each kind that these tasks use and layerlab lacks."""
    rules = [check.rule for task in tasks for case in task.cases for check in case.checks]
    used = {name.partition(".")[0] for name in rules}
    used |= {kind for task in tasks for kind in (task.driver, task.procedure) if kind}
    needed = {}
    for kind in sorted(kind for kind in used if not kinds.is_built_in(kind)):
        entry = kinds.plug_ins().get(kind)
        if entry is None or entry.dist is None:
            raise LayerlabError(
                f"No installed package provides the kind {kind!r}. Name it among that package's "
                f"{kinds.ENTRY_POINTS!r} entry points, and install the package."
            )
        needed[kind] = entry.dist.name
    return needed


def _disagreement(task: TaskResult) -> str:
    aspects = ", ".join(aspect.name for aspect in task.aspects if not aspect.passed)
    evidence = "\n".join(filter(None, [task.place, task.message, *task.details]))
    return (
        f"The reference {task.name} disagrees with its oracle ({aspects}). "
        f"Graded as a student's work, it is told:\n{indent(evidence, '    ')}"
    )


def _freeze_task(declaration: Declaration, seed: int) -> Task:
    try:
        with within(ORACLE_SECONDS, f"The oracle of {declaration.name}"):
            task = declaration.freeze(seed)
    except SystemExit:
        raise LayerlabError(f"The oracle of {declaration.name} called exit.") from None
    # Scores are kept to four places, where three thirds would fall short of full marks.
    if any(round(points, 4) != round(points, 9) for points in task.points.values()):
        task.points = share_out(sum(task.points.values()), task.points)
    return task


def _fingerprint_mistakes(course: Course, name: str, task: Task) -> list[KnownMistake]:
    known = []
    seconds = task.cpu_seconds or Limits(**course.assignment(name).limits).cpu_seconds
    for mistake in course.mistakes(name):
        if mistake.task == task.name:
            what = f"{task.name}: the known mistake {mistake.id!r}"
            # The diagnosis looks at the realistic cases only if the small ones all pass.
            for posed in (small_part(task), task):
                with within(seconds, what):
                    verdicts = judge(posed, course.session_with(name, mistake).run(posed))
                if not all(verdict.passed for verdict in verdicts):
                    break
            for fault in (verdict.fault for verdict in verdicts if verdict.fault):
                if fault.type in SLIPS or fault.kind == "not-started":
                    raise LayerlabError(
                        f"{what} crashes with {one_line(f'{fault.type}: {fault.message}')}. "
                        "That would not tell it from other slips: make it give wrong numbers."
                    )
            prints = fingerprints(verdicts)
            known.append(
                KnownMistake(
                    mistake.id, mistake.explanation, mistake.hint, mistake.convention, prints
                )
            )
    return known
