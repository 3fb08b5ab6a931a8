"""The CPU clock that a browser lacks."""

import time

SLOWDOWN = 4
"""About how many times longer NumPy code takes in WebAssembly."""


def count_native_seconds() -> None:
    """Give work that watches its CPU time, as the locator does, the room that it has natively.

    Call it before anything imports `process_time`, which in Pyodide is the time on the wall.
    """
    wall = time.process_time
    time.process_time = lambda: wall() / SLOWDOWN
