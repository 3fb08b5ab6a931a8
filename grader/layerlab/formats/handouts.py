"""The parts of a handout: a title, an introduction, and a section for each task."""

import re
from collections.abc import Collection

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


def tasks_of_stages(
    handout: str, stages: Collection[str], tasks: Collection[str]
) -> dict[str, str]:
    """The task that each stage leads to: the one whose section holds its heading, or the next."""
    found: dict[str, str] = {}
    waiting: list[str] = []
    for name, text in sections(handout):
        waiting += [stage for stage in stages if _heading_of(stage).search(text)]
        if name in tasks:
            found |= dict.fromkeys(waiting, name)
            waiting = []
    return found


def stage_section(handout: str, stage: str) -> str | None:
    """What follows the heading, of any level, that names a stage, up to the next as high."""
    heading = _heading_of(stage).search(handout)
    if heading is None:
        return None
    rest = handout[heading.end() :]
    return re.split(rf"(?m)^#{{2,{len(heading[1])}}} ", rest, maxsplit=1)[0]


def _heading_of(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?m)^(##+) .*`{re.escape(name)}`.*$")
