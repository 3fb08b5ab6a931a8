"""Reading a TOML file so that every complaint can name the key and its line."""

import math
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from layerlab.errors import LayerlabError, unknown


@dataclass(frozen=True)
class Table:
    file: str
    text: str
    values: dict[str, Any]
    path: tuple[str, ...] = ()

    @classmethod
    def parse(cls, file: str, text: str) -> "Table":
        try:
            return cls(file, text, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            lines = text.rstrip().split("\n")
            place = re.search(r"at line (\d+)", str(error))
            line = min(int(place[1]), len(lines)) if place else len(lines)
            reason = str(error).partition(" (at ")[0]
            raise LayerlabError(f"{file}:{line}: {reason}: {lines[line - 1].strip()}") from None

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def lines_of(self, key: str) -> range:
        """The lines, counting from 1, of the statement that first sets `key`."""
        # tomllib keeps no positions, but the file's beginning parses only after whole statements.
        lines, first = self.text.split("\n"), 1
        for last in range(1, len(lines) + 1):
            try:
                found: Any = tomllib.loads("\n".join(lines[:last]) + "\n")
            except tomllib.TOMLDecodeError:
                continue
            for part in (*self.path, key):
                found = found.get(part) if isinstance(found, dict) else None
            if found is not None:
                return range(first, last + 1)
            first = last + 1
        return range(1, 2)

    def error(self, key: str, problem: object, item: str | None = None) -> LayerlabError:
        """A complaint about `key`, or about one `item` of its list."""
        span, lines = self.lines_of(key), self.text.split("\n")
        holding = (n for n in span if f'"{item}"' in lines[n - 1].replace("'", '"'))
        dotted = ".".join((*self.path, key))
        return LayerlabError(f"{self.file}:{next(holding, span[0])}: {dotted}: {problem}")

    def allow(self, known: Iterable[str], what: str = "setting") -> None:
        names = list(known)
        for key in self.values:
            if key not in names:
                raise self.error(key, unknown(what, key, names))

    def table(self, key: str) -> "Table":
        """The table under `key`, which is empty if there is none."""
        values = self._typed(key, dict, "a table") or {}
        return Table(self.file, self.text, values, (*self.path, key))

    def string(self, key: str) -> str | None:
        return self._typed(key, str, "text in quotes")

    def names(self, key: str, known: Iterable[str], what: str) -> list[str] | None:
        names, choices = self._typed(key, list, "a list of names in quotes"), list(known)
        for index, name in enumerate(names or []):
            if not isinstance(name, str):
                raise self.error(key, f"Expected a name in quotes, found {name!r}.")
            if name not in choices:
                raise self.error(key, unknown(what, name, choices), name)
            if name in names[:index]:
                raise self.error(key, f"{name!r} is listed twice.", name)
        return names

    def number(self, key: str, least: float, most: float, whole: bool = False) -> Any:
        wanted = f"a {'whole number' if whole else 'number'} from {least:g} to {most:.10g}"
        value = self._typed(key, int if whole else int | float, wanted)
        if value is not None and not (least <= value <= most and math.isfinite(value)):
            raise self.error(key, f"Expected {wanted}, found {value!r}.")
        return value

    def _typed(self, key: str, kind: Any, wanted: str) -> Any:
        value = self.values.get(key)
        if value is not None and (isinstance(value, bool) or not isinstance(value, kind)):
            raise self.error(key, f"Expected {wanted}, found {value!r}.")
        return value
