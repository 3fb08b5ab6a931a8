"""`make bench`: each ratio beside its target. Name some of the parts to run only those."""

import os
import platform
import sys

import numpy as np

from tests.benchmarks import class_runs, grading, layers, web


def layer_rows():
    return ((label, ratio, "at most", target) for label, ratio, target in layers.measure())


def verdict(ratio, bound, target):
    if target is None:
        return ""
    met = ratio >= target if bound == "at least" else ratio <= target
    return f"  {bound} {target:g}{'' if met else '  MISSED'}"


def main(chosen):
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, NumPy {np.__version__}")
    parts = {
        "grading": grading.measure,
        "class_runs": class_runs.measure,
        "layers": layer_rows,
        "web": web.measure,
    }
    for name, rows in parts.items():
        if chosen and name not in chosen:
            continue
        print(f"\n{name:<58} ratio  target")
        for label, ratio, bound, target in rows():
            print(f"{label:<58} {ratio:>5.2f}{verdict(ratio, bound, target)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
