"""Fit the weights that rank suspects: python -m tests.benchmarks.fit_ranking CACHE SET...

Every fault of these sets is searched once, which takes about a CPU second each, and its clues are
kept in the folder CACHE. Each set is then judged by weights that were fitted without it.
"""

import json
import pickle
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch

from layerlab.authoring.audit.locating import measure_faults, read_faults
from layerlab.authoring.course import Course
from layerlab.catalog import public_pack
from layerlab.grading.locating import locator, ranking
from layerlab.grading.locating.clues import Clue
from layerlab.grading.locating.wording import word
from tests.support import ROOT

SHRINKAGE = 1.0
"""A normal prior on each weight, as one over its variance."""


def search(cache, path):
    """For each fault: which weights apply, its clues, and what is named if none of them is."""
    assignment = path.parents[1].name
    stored = cache / f"{assignment}-{path.stem}.pickle"
    if not stored.exists():
        course, pack, rows = Course(ROOT), public_pack(assignment), []

        def faults():
            for fault in read_faults(path):
                rows.append({"fault": fault, "regime": "unrepaired", "clues": []})
                yield fault

        def keep(found, trusted):
            row = rows[-1]
            row["regime"], clues = ranking.clues_of(found, trusted)
            row["clues"] = [bare(clue, is_faulty(found, clue, row["fault"])) for clue in clues]
            return []

        with patch.object(locator, "suspects", keep):
            caught = measure_faults(course, pack, faults()).caught
        otherwise = {located.fault.name: located.hits for located in caught}
        rows = [row | {"set": path.stem, "otherwise": otherwise[row["fault"].name]} for row in rows]
        stored.write_bytes(pickle.dumps(rows))
    return pickle.loads(stored.read_bytes())


def is_faulty(found, clue, fault):
    shown = ranking.line_by_line(
        found, clue if clue.has_a_reason else replace(clue, ground="feeds")
    )
    return any(
        word(one, found.search.bench.program, False)[0]["line"] in fault.lines for one in shown
    )


def bare(clue, is_faulty):
    """Only what `choose` reads, with the truth in the place of the statement."""
    return Clue(is_faulty, bool(clue.edit), ground=clue.ground, signs=clue.signs)


def fit(rows):
    return {
        regime: fit_one([row["clues"] for row in rows if row["regime"] == regime and row["clues"]])
        for regime in ("repaired", "unrepaired")
    }


def fit_one(faults):
    """Make the faulty lines as likely as can be, or else that none of the clues is one."""
    names = sorted({name for clues in faults for c in clues for name, x in c.signs.items() if x})
    clues = [clue for own in faults for clue in own]
    signs = torch.tensor([[float(c.signs.get(n, 0)) for n in names] for c in clues]).double()
    owners = torch.tensor([number for number, own in enumerate(faults) for _ in own])
    truth = torch.tensor([float(clue.step) for clue in clues]).double()
    weights = torch.zeros(len(names), dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def by_fault(values):
        return torch.zeros(len(faults), dtype=torch.float64).index_add(0, owners, values)

    def loss():
        optimizer.zero_grad()
        odds = (signs @ weights).exp()
        right = by_fault(odds * truth) + (by_fault(truth) == 0)
        total = ((1 + by_fault(odds)) / right).log().sum() + SHRINKAGE * weights.square().sum() / 2
        total.backward()
        return total

    optimizer.step(loss)
    return {name: round(weight, 2) for name, weight in zip(names, weights.tolist(), strict=True)}


def tally(rows, weights):
    counts = Counter()
    for row in rows:
        chosen = ranking.choose(row["clues"], weights[row["regime"]])
        hits = [clue.step for clue in chosen] or row["otherwise"]
        counts.update(
            {"faults": 1, "first": hits[:1] == [True], "one of three": any(hits)},
            **{"all false": bool(hits) and not any(hits), "suspects": len(hits)},
        )
    return counts


def show(name, counts):
    shares = (f"{what} {counts[what] / counts['faults']:.3f}" for what in list(counts)[1:])
    print(f"{name:<10} {counts['faults']:>5} faults: {', '.join(shares)}")


def main(cache, *sets):
    Path(cache).mkdir(parents=True, exist_ok=True)
    paths = [p for p in sorted(ROOT.glob("assignments/*/faults/*.toml")) if p.stem in sets]
    with ProcessPoolExecutor() as pool:
        rows = [row for own in pool.map(partial(search, Path(cache)), paths) for row in own]
    for name in sets:
        weights = fit([row for row in rows if row["set"] != name])
        show(name, tally([row for row in rows if row["set"] == name], weights))
    Path(ranking.__file__).with_name("weights.json").write_text(
        json.dumps(fit(rows), indent=2) + "\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
