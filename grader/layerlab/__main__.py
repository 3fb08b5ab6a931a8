"""The `layerlab` command."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["check"]:
        # A student waits for this many times a day, and most of the wait is two imports of NumPy.
        from layerlab.grading.worker.launch import start_early

        start_early()
    from layerlab.cli import run

    run(sys.argv[1:])


if __name__ == "__main__":
    main()
