"""Freezing an assignment into a pack, and refusing one that would grade wrongly."""

import secrets
from itertools import combinations

from layerlab.authoring.course import Course, oracle_precision
from layerlab.authoring.local import LocalRunner
from layerlab.diagnosis.known import fingerprints, same
from layerlab.errors import LayerlabError
from layerlab.grading import Grader
from layerlab.handouts import title
from layerlab.judge.verdicts import judge
from layerlab.pack import KnownMistake, Pack, Task, seal
from layerlab.text import one_line

PUBLIC_SEED = 0


def freeze(course: Course, name: str, seed: int | None = None, *, mistakes: bool = True) -> Pack:
    """The public pack, or with a seed a hidden one. It is not yet sealed or verified."""
    assignment = course.assignment(name)
    # No choice of seed may turn a hidden pack into the public one.
    cases_seed = PUBLIC_SEED if seed is None else seed + 1
    with oracle_precision():
        tasks = [declaration.freeze(cases_seed) for declaration in assignment.tasks]
        for task in tasks if mistakes else []:
            task.mistakes = _fingerprint_mistakes(course, name, task)
    return Pack(
        name,
        title(course.handout(name)),
        tasks,
        modules=course.modules(name) | {name: [task.name for task in tasks]},
        packages=["numpy", "tqdm", *assignment.packages],
        hidden=seed is not None,
        order=assignment.order,
        limits=assignment.limits,
    )


def verified_pack(course: Course, name: str, seed: int | None = None) -> Pack:
    """A sealed pack on which the reference earns full marks and each mistake can be named."""
    pack = seal(freeze(course, name, seed))
    with Grader(pack, quick=True) as grader:
        result = grader.grade(course.submission(name))
    for task in result.tasks:
        if task.failed:
            # A known mistake's wording would speak of the student; the evidence is what helps.
            reason = one_line(" ".join([task.place, task.message, *task.details]), 700)
            raise LayerlabError(f"The reference {task.name} disagrees with its oracle. {reason}")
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


def _fingerprint_mistakes(course: Course, name: str, task: Task) -> list[KnownMistake]:
    known = []
    for mistake in course.mistakes(name):
        if mistake.task == task.name:
            report = LocalRunner(mistake.implementation, course.reference(name)).run(task)
            prints = fingerprints(judge(task, report))
            known.append(
                KnownMistake(
                    mistake.id, mistake.explanation, mistake.hint, mistake.convention, prints
                )
            )
    return known
