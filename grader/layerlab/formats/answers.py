"""A student's written answers: `answers/NAME.md`, with a heading for each question."""

import re

from layerlab.formats.handouts import sections, title

FOLDER = "answers"
_MARK = "<!-- layerlab answers, format 1. Write below each question, and keep the headings. -->"
_HEADING = re.compile(r"(?im)^ {0,3}#+ *question +(\d{1,4})\b[.:)]?")


def path_of(assignment: str) -> str:
    return f"{FOLDER}/{assignment}.md"


def questions(handout: str) -> list[str]:
    """The numbered items of the handout's `## Questions`, each on one line."""
    section = dict(sections(handout)).get("Questions", "")
    items = re.findall(r"(?m)^\d+[.)] +(.*(?:\n(?!\d+[.)] |#).+|\n\n +.+)*)", section)
    return [" ".join(item.split()) for item in items]


def blank(handout: str) -> str | None:
    """The file that a student fills in, if the handout asks anything."""
    asked = [f"## Question {n}\n\n> {text}\n\n" for n, text in enumerate(questions(handout), 1)]
    return "\n".join([f"{_MARK}\n# Answers: {title(handout)}\n", *asked]) if asked else None


def read_answers(text: str) -> dict[int, str]:
    """What was written under each question, by its number. Those left blank are left out."""
    parts = _HEADING.split("\n".join(text.removeprefix("\ufeff").splitlines()))
    answers: dict[int, str] = {}
    for number, body in zip(map(int, parts[1::2]), parts[2::2], strict=True):
        # Only the first quoted line is the question: an editor may quote what is typed below it.
        written = re.sub(r"\A\s*>.*", "", body).strip()
        if written.strip("> \n"):
            answers[number] = f"{answers.get(number, '')}\n\n{written}".strip()
    return answers
