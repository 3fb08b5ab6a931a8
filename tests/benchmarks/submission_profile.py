"""Where the time of one submission goes, from runs that each do one step more than the last."""

import resource
import statistics
import time
from dataclasses import replace

from layerlab.catalog import public_pack
from layerlab.grading import Grader
from tests.support import handed_in

SAMPLE, ROUNDS = 40, 7


def cpu_seconds(pack, sources, work):
    """In the fork server with its workers, and in this process."""

    def of_children():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    children, own = of_children(), time.process_time()
    with Grader(pack, quick=True) as grader:
        load(grader, "")
        for source in sources:
            work(grader, source)
    return of_children() - children, time.process_time() - own


def load(grader, source):
    with grader.open(handed_in(mlp=source)) as session:
        assert session.load()


def grade(grader, source):
    grader.grade(handed_in(mlp=source), locate=False)


def steps(sources):
    """CPU seconds a submission for each step."""
    pack, sources = public_pack("mlp"), sources[:SAMPLE]
    tasks = [replace(t, cases=[c for c in t.cases if not c.realistic]) for t in pack.tasks]
    small_pack = replace(pack, tasks=tasks)
    rounds = []
    for _ in range(ROUNDS):
        start, own_start = cpu_seconds(pack, [], load)
        empty, _ = cpu_seconds(pack, [""] * len(sources), load)
        loaded, _ = cpu_seconds(pack, sources, load)
        small, _ = cpu_seconds(small_pack, sources, grade)
        whole, own = cpu_seconds(pack, sources, grade)
        rounds.append(
            {
                "Forking, confining and ending a worker": empty - start,
                "Compiling and running the submission's file": loaded - empty,
                "The small cases, with their messages": small - loaded,
                "The realistic cases, with their messages": whole - small,
                "The judge: comparison, diagnosis and review": own - own_start,
            }
        )
    return {step: statistics.median(r[step] for r in rounds) / len(sources) for step in rounds[0]}
