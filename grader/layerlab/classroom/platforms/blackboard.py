"""Blackboard: <assignment>_<username>_attempt_<time>_<file name>, with a receipt an attempt."""

import re
from collections import defaultdict

from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.stores import Entry, Store, read_text

# Any word may stand for "attempt", which some sites translate.
_NAME = re.compile(r"(.+?_.+?)_[^\W\d_]+_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)", re.DOTALL)
_PERSON = re.compile(r"[^:\n]*:[ \t]*(.*)\(([^()\n]+)\)")

_Attempts = dict[str, list[tuple[Entry, str]]]


def read(store: Store, entries: list[Entry]) -> tuple[list[Handin], list[Entry]]:
    attempts: dict[str, _Attempts] = defaultdict(dict)
    people: dict[str, tuple[str, str]] = {}
    others = []
    for entry in entries:
        if not (match := _NAME.fullmatch(entry.name)):
            others.append(entry)
            continue
        head, stamp, file_name = match.groups()
        files = attempts[head].setdefault(stamp, [])
        if file_name:
            files.append((entry, file_name))
        elif (person := _PERSON.match(read_text(store, entry).lstrip())) and head.endswith(
            f"_{person[2]}"
        ):
            people[head] = (person[2], person[1].strip())
    title = _title(list(attempts), people)
    handins = []
    for head, own in attempts.items():
        username, name = people.get(head, (head.removeprefix(title), ""))
        handins.append(_handin(username, name, own))
    return handins, others


def _title(heads: list[str], people: dict[str, tuple[str, str]]) -> str:
    """What comes before the username. Both may hold underscores, so a receipt knows best."""
    for head, (username, _) in people.items():
        return head.removesuffix(username)
    title = heads[0] if heads else ""
    while title and not (title.endswith("_") and all(head.startswith(title) for head in heads)):
        title = title[:-1]
    return title


def _handin(username: str, name: str, attempts: _Attempts) -> Handin:
    stamp = max(attempts, key=lambda stamp: (bool(attempts[stamp]), stamp))
    time = f"{stamp[:10]}T{stamp[11:].replace('-', ':')}"
    who = identity("blackboard", username, name or username, submitted_at=time)
    handin = Handin([who], attempts[stamp])
    if stamp != max(attempts):
        handin.review = (f"The latest attempt holds no files, so that of {time} was graded.",)
        handin.notes = handin.review
    elif len(attempts) > 1:
        handin.notes = (f"The latest of {len(attempts)} attempts was graded.",)
    return handin
