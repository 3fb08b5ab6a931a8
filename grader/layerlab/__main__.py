"""The `layerlab` command."""

import gc
import os
import sys


def main() -> None:
    # Imports make many objects and no garbage, and the end of a process frees everything anyway.
    gc.set_threshold(50_000)
    if sys.argv[1:2] in (["check"], ["grade"]):
        # The judge's arrays are small, and idle threads of NumPy's would spin on a worker's core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["check"]:
        # A student waits for this many times a day, and most of the wait is two imports of NumPy.
        from layerlab.grading.worker.launch import start_early

        start_early()
    from layerlab.cli import run

    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
