"""Moodle: <full name>_<participant id>_assignsubmission_file, as a folder or as a prefix."""

import re

from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.stores import Entry

_NAME = re.compile(r"(.*?)_(\d+)_assignsubmission_[a-z]+(?:_(.*))?", re.DOTALL)


def read(entries: list[Entry]) -> tuple[list[Handin], list[Entry]]:
    handins: dict[str, Handin] = {}
    others = []
    for entry in entries:
        if not (match := _NAME.fullmatch(entry.name)):
            others.append(entry)
            continue
        person, participant, file_name = match.groups("")
        if participant not in handins:
            # Moodle turns underscores in a name into spaces, so what follows one is a username.
            who = identity("moodle", participant, person.partition("_")[0])
            handins[participant] = Handin([who], [])
        handins[participant].parts.append((entry, file_name))
    return list(handins.values()), others
