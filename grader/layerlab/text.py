"""Turning bytes into text, and small helpers for text that people read."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNICODE = ("ascii", "utf_8", "utf_16", "utf_32")


class Decoded(NamedTuple):
    content: str
    """Without a byte-order mark."""
    encoding: str
    """As `codecs` names it. UTF-8 with a byte-order mark is "utf-8-sig"."""
    guessed: bool = False
    """It is not Unicode, so letters outside ASCII may be wrong."""


def decode(data: bytes, code_pages: Iterable[str] = ("cp1252", "latin_1")) -> Decoded | None:
    """The text in these bytes, or None if they are neither Unicode nor in a code page.

    Each further code page is one more for which unusual UTF-8 could be mistaken.
    """
    from charset_normalizer import from_bytes

    # Code looks like noise to a detector made for prose, so nothing is refused for its looks.
    allowed = [*_UNICODE, *code_pages]
    match = from_bytes(data, steps=1, chunk_size=4096, threshold=1e9, cp_isolation=allowed).best()
    if match is None:
        return None
    encoding = codecs.lookup(match.encoding).name
    if encoding in ("ascii", "utf-8"):
        encoding = "utf-8-sig" if match.bom else "utf-8"
    return Decoded(str(match).lstrip("\ufeff"), encoding, guessed=match.encoding not in _UNICODE)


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
