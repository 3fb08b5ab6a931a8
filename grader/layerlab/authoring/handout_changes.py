"""Making a handout say what the settings have changed."""

import re

from layerlab.authoring.dropping import DropOutcome
from layerlab.formats.handouts import sections
from layerlab.text import listing

_ABOUT: dict[DropOutcome, str] = {
    "removed": "Left out, even where this handout mentions it: {}.",
    "given": "Already written for you: {}.",
    "ungraded": "Not graded, but other tasks use it, so write it too: {}.",
}


def with_changes(
    handout: str, remarks: dict[str, list[str]], dropped: dict[str, DropOutcome]
) -> str:
    """`remarks` go under their task's heading, or the title. `dropped` are the dropped tasks'."""
    if not dropped and not any(remarks.values()):
        return handout
    opening = list(remarks.get("", []))
    for outcome, sentence in _ABOUT.items():
        names = [
            f"`{name}`" for name in dropped if dropped[name] == outcome and outcome != "removed"
        ]
        if names:
            opening.append(sentence.format(listing(names)))
    gone = [name for name, outcome in dropped.items() if outcome != "ungraded"]
    parts = {}
    for name, text in sections(handout):
        if name in dropped:
            text = re.sub(r"\n*```\w*\nlayerlab check [^\n]*\n```", "", text)
        elif name == "Questions":
            text = _without_questions_on(gone, text)
        if name not in gone and (text or not name):
            parts[name] = text
    left = "\n".join(parts.values())
    if named := [f"`{n}`" for n in gone if dropped[n] == "removed" and _mentions(left, n)]:
        opening.append(_ABOUT["removed"].format(listing(named)))
    said = remarks | {"": opening} | {name: ["It is not graded."] for name in dropped}
    return "\n\n".join(_remark(text, said.get(name, [])) for name, text in parts.items()) + "\n"


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"`{name}\b|\b{name}\(", text))


def _remark(section: str, remarks: list[str]) -> str:
    if not remarks:
        return section
    heading, _, rest = section.partition("\n")
    return f"{heading}\n\n> **In this course, whatever is said below:** {' '.join(remarks)}\n{rest}"


def _without_questions_on(names: list[str], section: str) -> str:
    head, *questions = re.split(r"(?m)^\d+\. ", section)
    kept = [text for text in questions if not any(_mentions(text, name) for name in names)]
    numbered = "".join(f"{number}. {text}" for number, text in enumerate(kept, 1))
    return (head + numbered).rstrip() if kept or not questions else ""
