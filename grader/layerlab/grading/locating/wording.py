"""Showing a clue: the line, its doubtful part, and how we know. The repair itself is never told."""

from layerlab.formats.report import Frame
from layerlab.formats.result import Lead, Suspect
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.locating.clues import Clue
from layerlab.grading.locating.edits.base import Edit
from layerlab.grading.locating.program import Program
from layerlab.text import listing, printable

LONGEST_CODE = 160

_CHANGES = {
    "name": "Changing this one name",
    "number": "Changing this number",
    "operator": "Changing this operator",
    "function": "Calling another function here",
    "arguments": "A small change to these arguments",
    "index": "A small change to this index",
    "grouping": "Grouping this in another way",
    "part": "A small change to the marked part",
    "addition": "A small change to the marked part",
    "factor": "A small change to the marked part",
    "storing": "Changing how this line stores its value",
    "in place": "This line changes a value in place. Leaving the old value as it is",
    "result": "This line's value is not kept. Making use of it",
    "position": "Moving this statement",
    "statement": "Doing without this statement",
}
_EFFECTS = {
    "every case": "makes every {case} pass",
    "small cases": "makes every {case} that was tried pass",
    "label": "makes your {label} right in each {case} tried, though something else still fails",
    "one case": "makes your {label} right in one failing {case}",
}
_GROUNDS = {
    "raises": "In a failing {case}, your code stops here.",
    "before the exception": "This line may feed the one at which your code stops.",
    "endless": "Your code is still running here when its time is up.",
    "overwrites": "This changes, in place, an array that your code had stored for later.",
    "lets through": "This check does not stop some input that must be refused.",
    "unused": "Nothing reads the name that this line sets.",
    "not finite": "In a failing {case}, this is the first statement to give NaN or infinity.",
    "gradient": (
        "By finite differences on your own forward pass, a right gradient reaches this line, "
        "but what it computes matches none that was measured."
    ),
    "could be another value": (
        "In a failing {case}, another value here would all but remove the error in your {label}."
    ),
    "feeds exactly": (
        "In a failing {case}, a value here feeds every wrong output, and none that is always right."
    ),
    "feeds": "In a failing {case}, your {label} depends on this line.",
    "may feed": "This line runs in a failing {case}, and may feed your {label}.",
    "neighbour": "A change to the first suspect may only make up for a fault here.",
}
_MENDED_IN_PART = "That is after a change which mends part of the failure."


def word(clue: Clue, program: Program, hidden: bool) -> tuple[Suspect, Lead]:
    step, edit = clue.step, clue.edit
    value = None if clue.ground == "overwrites" else step.expression
    start, end = edit.mark if edit else program.span(clue.part or value or step.node)
    file, first = step.unit.file, program.line_start(start)
    line = program.line_number(file, start)
    text = program.text[first : program.line_end(start)]
    if edit is None:
        reason = _GROUNDS[str(clue.ground)]
    else:
        reason = (
            f"{_change(edit, text)}{_together(clue, program, line)} {_EFFECTS[str(clue.effect)]}."
        )
    if clue.mended_in_part:
        reason += f" {_MENDED_IN_PART}"
    if clue.shared:
        reason += f" Both use {printable(clue.shared)}."
    reason = reason.format(case="public case" if hidden else "case", label=clue.label)
    function = step.functions[-1].name if step.functions else ""
    place = Places(Submission({"": file})).describe(Frame(file.path, line, function))
    return {"file": file.path, "line": line}, _lead(place, text, start - first, end - first, reason)


def where_it_stopped(
    file: SourceFile, line: int, place: str, endless: bool
) -> tuple[Suspect, Lead]:
    reason = _GROUNDS["endless" if endless else "raises"].format(case="case")
    lead = _lead(place, file.line(line), 0, 0, reason)
    return {"file": file.path, "line": line}, lead


def _change(edit: Edit, text: str) -> str:
    if edit.kind != "gap":
        return _CHANGES[edit.kind]
    after = text.strip() and edit.mark[0] == edit.mark[1]
    return f"Adding one statement {'just after this line' if after else 'here'}"


def _together(clue: Clue, program: Program, line: int) -> str:
    if not clue.others:
        return ""
    places = []
    for edit in clue.others:
        file = edit.step.unit.file
        number = program.line_number(file, edit.mark[0])
        if file is not clue.step.unit.file or file.cells:
            places.append(
                f"at {printable(file.place(number))}".replace("{", "{{").replace("}", "}}")
            )
        else:
            places.append("in this line" if number == line else f"in line {number}")
    more = "one more change" if len(clue.others) == 1 else "changes"
    return f", with {more} {listing(dict.fromkeys(places))},"


def _lead(place: str, text: str, start: int, end: int, reason: str) -> Lead:
    """The line without its indentation, and of a very long one the stretch around the mark."""
    first = max(
        len(text) - len(text.lstrip()), start - LONGEST_CODE // 2 if len(text) > LONGEST_CODE else 0
    )
    last = min(len(text.rstrip()), first + LONGEST_CODE)
    start, end = (min(max(edge, first), max(first, last)) for edge in (start, end))
    parts = text[first:start], text[start:end], text[end:last]
    before, marked, after = (printable(part.replace("\t", " ")) for part in parts)
    return Lead(place, before + marked + after, len(before), len(before + marked), reason)
