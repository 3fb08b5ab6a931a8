"""The name under which a student's files are stored."""

import hashlib
import re
import unicodedata

from layerlab.text import printable

_UNSAFE = re.compile(r'[<>:"/\\|?*\s]|^\.|\.$')
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)")
_LONGEST_NAME = 100


def unused_name(raw_id: str, source: str, taken: set[str]) -> str:
    """A file name for this id, which joins `taken`. `source` tells apart two with one id."""
    name = _file_name(raw_id)
    while folded(name) in taken:
        name = f"{_file_name(raw_id)}-{_tag(name + source)}"
    taken.add(folded(name))
    return name


def folded(name: str) -> str:
    """As a file system that ignores case and the form of accents sees it."""
    return unicodedata.normalize("NFD", name).casefold()


def same_name(first: str, second: str) -> bool:
    return folded(first) == folded(second)


def _file_name(raw_id: str) -> str:
    """The id itself if it can be. Otherwise a tag keeps it apart from similar ids."""
    name = _UNSAFE.sub(lambda match: " " if match[0] == " " else "_", printable(raw_id)).strip()
    name = name.encode()[:_LONGEST_NAME].decode(errors="ignore")
    if _DEVICE.match(name):
        name = f"_{name}"
    return name if name and name == raw_id else f"{name}-{_tag(raw_id)}"


def _tag(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:6]
