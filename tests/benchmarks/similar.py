"""Measures `layerlab similar`: python -m tests.benchmarks.similar DIR

The classes are left in DIR, also as plain files for other tools to read.
"""

import ast
import math
import random
import resource
import subprocess
import sys
from pathlib import Path

from layerlab.catalog import assignment_names
from layerlab.classroom.similarity.fingerprints import Fingerprinter
from layerlab.classroom.similarity.pairs import Comparison, Entry
from layerlab.classroom.similarity.search import course_code, fingerprint
from layerlab.formats.submission import SourceFile
from tests.similarity.classes import DISGUISES, ROOT, disguised, graded, independent, with_task_of


def listed(assignment, texts):
    fingerprinter = Fingerprinter(course_code({assignment: []}, []))
    entries = (Entry(name, lambda t=text: [SourceFile("a.py", t)]) for name, text in texts.items())
    pairs, _ = Comparison(fingerprint(entries, fingerprinter, [])).pairs()
    return [frozenset((pair.a.name, pair.b.name)) for pair in pairs]


def planted_class(assignment, seed, task):
    """Up to 15 independent files, five whole copies, and one file with a copied `task`."""
    chance, own = random.Random(seed), independent(assignment)
    names = chance.sample(list(own), min(len(own), 15))
    texts, whole = {name: own[name] for name in names}, set()
    for index, name in enumerate(names[:5]):
        ways = DISGUISES if index < 2 else sorted(chance.sample(DISGUISES, 3), key=DISGUISES.index)
        texts[f"copy-{name}"] = disguised(own[name], ways, seed)
        whole.add(frozenset((name, f"copy-{name}")))
    if not task:
        return texts, whole, None
    source, host = names[5:7]
    texts[host] = with_task_of(disguised(own[source], seed=seed), own[host], task)
    return texts, whole, frozenset((source, host))


def accuracy(label, classes, out):
    wholes = layers = planted = with_layer = false = others = 0
    for index, (assignment, (texts, whole, layer)) in enumerate(classes):
        found = set(listed(assignment, texts))
        wholes, planted = wholes + len(found & whole), planted + len(whole)
        layers, with_layer = layers + (layer in found), with_layer + bool(layer)
        false += len(found - whole - {layer})
        others += math.comb(len(texts), 2) - len(whole) - bool(layer)
        (out / f"{label}-{index}").mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            mark = "-layer" if layer and name in layer else ""
            (out / f"{label}-{index}" / f"{name}{mark}.py").write_text(text, encoding="utf-8")
    print(f"{label}: whole copies {wholes}/{planted}, one task {layers}/{with_layer}", end=", ")
    print(f"other pairs {false}/{others}")


def speed(out, size=1000):
    """Each file is a mixture of the samples' tasks. Every 25th has a copy."""
    chance, texts = random.Random(0), {}
    trees = [ast.parse(text).body for text in independent("cnn").values()]
    pool = {}
    for node in (node for tree in trees for node in tree if hasattr(node, "name")):
        pool.setdefault(node.name, []).append(ast.unparse(node))
    for number in range(size):
        mixed = "\n".join(chance.choice(choices) for choices in pool.values())
        texts[f"s{number}"] = mixed if number % 25 != 1 else disguised(texts[f"s{number - 1}"])
    command = [sys.executable, "-m", "layerlab", "similar", graded(out / "large", texts, "cnn")]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(printed.splitlines()[0], f"{used.ru_utime + used.ru_stime:.1f} CPU s", end=", ")
    print(f"{used.ru_maxrss / 1024:.0f} MB")


def main(out):
    for assignment, tasks in (
        ("mlp", ["Softmax", "CategoricalCrossentropy"]),
        ("cnn", ["convolve_numpy", "Conv2D", "Pooling2D", "BatchNorm"]),
    ):
        classes = (planted_class(assignment, seed, tasks[seed % len(tasks)]) for seed in range(8))
        accuracy(assignment, ((assignment, one) for one in classes), out)
    rest = [name for name in assignment_names() if name not in ("mlp", "cnn")]
    rest = [name for name in rest if (ROOT / "assignments" / name / "faults").is_dir()]
    accuracy("rest", ((name, planted_class(name, 0, None)) for name in rest), out)
    speed(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
