"""The parts of a handout: a title, an introduction, and a section for each task."""

import re

_HEADING = re.compile(r"## +(.*?)\s*$")


def title(handout: str) -> str:
    match = re.search(r"(?m)^# +(.+)$", handout)
    return match[1].strip() if match else ""


def sections(handout: str) -> list[tuple[str, str]]:
    """(name, Markdown) for the introduction, named "", and then for each `##` heading."""
    parts: list[tuple[str, list[str]]] = [("", [])]
    fenced = False
    for line in handout.split("\n"):
        fenced ^= line.lstrip().startswith("```")
        if not fenced and (heading := _HEADING.match(line)):
            parts.append((heading[1].strip("`"), []))
        parts[-1][1].append(line)
    return [(name, "\n".join(lines).strip()) for name, lines in parts]
