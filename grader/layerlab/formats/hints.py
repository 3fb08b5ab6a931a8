"""`hints.toml`: for each task, and each of its aspects, hints that say more and more."""

import json
from collections.abc import Collection, Mapping

from layerlab.errors import LayerlabError
from layerlab.formats.toml_tables import Table

FILE = "hints.toml"
FORMAT = 1

Hints = dict[str, dict[str, list[str]]]
"""By task and aspect. A task's first list also serves the aspects that have none."""


def parse_hints(
    text: str, path: str = FILE, aspects: Mapping[str, Collection[str]] | None = None
) -> Hints:
    """With `aspects`, by task, any other name is refused."""
    file = Table.parse(path, text)
    version = file.number("format", 1, 1e6, whole=True)
    if version is None:
        raise LayerlabError(f"{path} must start with format = {FORMAT}.")
    if version > FORMAT:
        raise LayerlabError(f"{path} was written for a newer layerlab. Upgrade to read it.")
    if aspects is not None:
        file.allow(["format", *aspects], "task")
    hints: Hints = {}
    for task in (key for key in file if key != "format"):
        table = file.table(task)
        if not table.values:
            raise file.error(task, "Expected at least one list of hints.")
        if aspects is not None:
            table.allow(aspects[task], "aspect")
        hints[task] = {aspect: _texts(table, aspect) for aspect in table}
    return hints


def _texts(table: Table, aspect: str) -> list[str]:
    texts = table.values[aspect]
    is_filled = isinstance(texts, list) and len(texts) > 0
    if not is_filled or not all(isinstance(text, str) and text.strip() for text in texts):
        raise table.error(aspect, "Expected a list of hints in quotes, none of them empty.")
    return [text.strip() for text in texts]


def format_hints(hints: Hints) -> str:
    lines = ["# `layerlab hint` gives these one at a time. They help most that way."]
    lines.append(f"format = {FORMAT}")
    for task, by_aspect in hints.items():
        lines += ["", f"[{_quoted(task)}]"]
        for aspect, texts in by_aspect.items():
            lines += [f"{_quoted(aspect)} = [", *(f"    {_quoted(text)}," for text in texts), "]"]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # A JSON string is a TOML string too.
