"""Bytes to text, whichever editor saved them."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"PK\x03\x04")
_PLAIN = bytes(range(32, 127)).replace(b"\\", b"").replace(b"~", b"")


def decode(data: bytes) -> str | None:
    """Text with "\\n" line ends, or None if the bytes are not plain text."""
    if data.startswith(_BINARY):
        return None
    text = _decode(data).rstrip("\x00\x1a")
    if text.count("\x00") > 2 + len(text) // 1000:
        return None
    return with_plain_line_ends(text.replace("\x00", "").replace("\ufeff", ""))


def with_plain_line_ends(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    head = data[:2000]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) // 4:
        return data.decode("utf-16-le" if odd > even else "utf-16-be", "replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        if even + odd > 2:
            return data.decode("latin-1")
        return _as_declared(data) or data.decode(_guess_code_page(data), "replace")


def _as_declared(data: bytes) -> str | None:
    declared = re.match(rb"(?:.*\n)??[ \t]*#.*?coding[:=][ \t]*([-\w.]+)", data[:500])
    try:
        if declared and _keeps_ascii(declared[1].decode()):
            return data.decode(declared[1].decode())
    except ValueError:
        pass
    return None


def _guess_code_page(data: bytes) -> str:
    """A wrong guess garbles only comments and strings, since the code itself is ASCII."""
    from charset_normalizer import from_bytes

    sample = b"\n".join(line for line in data[:200_000].splitlines() if not line.isascii())
    # Western text has accents among plain letters; other scripts have runs of high bytes.
    if re.search(rb"[\x80-\xff]{3}|[\x81-\x9f\xe0-\xef]\\", sample):
        for match in from_bytes(sample):
            if _keeps_ascii(match.encoding):
                return match.encoding
    return "cp1252" if not re.search(rb"[\x81\x8d\x8f\x90\x9d]", data) else "latin-1"


def _keeps_ascii(encoding: str) -> bool:
    try:
        return _PLAIN.decode(encoding) == _PLAIN.decode("ascii")
    except (LookupError, ValueError):
        return False
