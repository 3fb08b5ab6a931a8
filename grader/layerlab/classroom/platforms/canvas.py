"""Canvas: <name>[_LATE]_<user id>_<file id>_<file name>, all in one folder."""

import re
from collections import defaultdict
from statistics import median_low
from typing import NamedTuple

from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.stores import Entry

_ANONYMOUS = re.compile(
    r"(LATE_|late_)?anon_([A-Za-z0-9]+)_(?:(\d{1,20})_(.+)|((?:text|link)\.html))"
)
_IDS = re.compile(r"(?=_(\d{1,20})_(?:(\d{1,20})_(.+)|((?:text|link)\.html)$))", re.DOTALL)


class _Upload(NamedTuple):
    name: str
    late: bool
    user: str
    file_id: str
    file_name: str


def read(entries: list[Entry]) -> tuple[list[Handin], list[Entry]]:
    readings = {entry: found for entry in entries if (found := _readings(entry.name))}
    clear = [found[0] for found in readings.values() if len(found) == 1 and found[0].file_id]
    # Each student has one vote on the ids' lengths, however many files they upload.
    plain = {upload.user: upload for upload in clear}.values()
    user_digits = median_low([len(upload.user) for upload in plain] or [4])
    file_digits = median_low([len(upload.file_id) for upload in plain] or [5])

    def is_likely(upload: _Upload) -> bool:
        is_long = not upload.file_id or len(upload.file_id) >= file_digits - 1
        return is_long and len(upload.user) >= user_digits - 2

    by_user: dict[str, list[tuple[_Upload, Entry]]] = defaultdict(list)
    doubts = {}
    for entry, found in readings.items():
        # The first likely reading wins, since students choose what comes after it.
        upload, *others = [upload for upload in found if is_likely(upload)] or found
        by_user[upload.user].append((upload, entry))
        if others:
            doubts[upload.user] = (
                f"{entry.name} was taken to be from Canvas user {upload.user}, but its name "
                f"could also mean user {others[0].user}.",
            )
    # Names such as hw_2026_03_<student>.py only look like Canvas, which never repeats a file id.
    uploads = {(upload.user, upload.file_id) for own in by_user.values() for upload, _ in own}
    if 2 * len(uploads) <= len(readings):
        return [], entries
    handins = [_handin(own, doubts.get(user, ())) for user, own in by_user.items()]
    return handins, [entry for entry in entries if entry not in readings]


def _readings(name: str) -> list[_Upload]:
    """Every way to split a name: both the student's name and the file's may hold numbers."""
    if match := _ANONYMOUS.fullmatch(name):
        return [_Upload("", bool(match[1]), match[2], match[3] or "", match[4] or match[5])]
    found = []
    for match in _IDS.finditer(name):
        head = name[: match.start()]
        if re.fullmatch(r"[^\s.]*", head):
            person = re.sub("_(?:LATE|late)$", "", head)
            found.append(
                _Upload(person, person != head, match[1], match[2] or "", match[3] or match[4])
            )
    return found


def _handin(uploads: list[tuple[_Upload, Entry]], review: tuple[str, ...]) -> Handin:
    uploads.sort(key=lambda pair: int(pair[0].file_id or 0))
    last = uploads[-1][0]
    who = identity("canvas", last.user, last.name, late=last.late)
    parts = [(entry, upload.file_name) for upload, entry in uploads]
    return Handin([who], parts, review=review, in_upload_order=True)
