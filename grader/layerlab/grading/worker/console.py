"""The standard streams of student code: output is capped and there is no input."""

import builtins
import io
import sys
from typing import Any, NoReturn

from layerlab.kinds.common.faults import Refusal


class Console(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._text = ""

    def attach(self) -> None:
        sys.stdout = self
        sys.stderr = _Errors(self)
        # Nobody is there to debug, and a forgotten breakpoint changes no answer.
        sys.breakpointhook = lambda *arguments, **options: None

    def write(self, text: str) -> int:
        if len(self._text) <= self._limit:
            self._text += text[: self._limit + 1]
        return len(text)

    def take(self) -> str:
        text, self._text = self._text, ""
        return text if len(text) <= self._limit else text[: self._limit] + "\n[more was printed]"

    def overrides(self) -> dict[str, Any]:
        """Builtins for student code."""
        return {"print": self._print, "input": _input, "exit": sys.exit, "quit": sys.exit}

    def _print(self, *values: Any, **options: Any) -> None:
        # Once the cap is reached, not even formatting the values may cost the student time.
        elsewhere = (options.get("file") or sys.stdout) not in (self, sys.stderr)
        if elsewhere or len(self._text) <= self._limit:
            builtins.print(*values, **options)


class _Errors(io.TextIOBase):
    """Standard error, less the progress bars, which redraw themselves with carriage returns."""

    encoding = "utf-8"

    def __init__(self, console: Console) -> None:
        self._console = console

    def write(self, text: str) -> int:
        return len(text) if "\r" in text else self._console.write(text)


def _input(prompt: object = "") -> NoReturn:
    raise Refusal("input")
