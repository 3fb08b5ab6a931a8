"""Small helpers for text that people read."""

import re
from collections.abc import Iterable

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that could drive a terminal. Newlines and tabs stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


def one_line(text: str, limit: int = 300) -> str:
    """Printable text on a single line of at most `limit` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 3] + "..."


def points(value: float) -> str:
    """A score as people write it: 2, 1.5, 0.25."""
    return f"{value:.2f}".rstrip("0").rstrip(".")


def listing(items: Iterable[str], conjunction: str = "and") -> str:
    """'a', 'a and b', 'a, b and c'."""
    words = list(items)
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"
