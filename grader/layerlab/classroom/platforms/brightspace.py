"""Brightspace: <number>-<number> - <name> - Sep 24, 2026 926 PM, as a folder or as a prefix."""

import re
from collections import defaultdict

from layerlab.classroom.gradebook.values import parse_time
from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.stores import Entry, Store

_NAME = re.compile(
    r"(?P<first>\d+)-(?P<second>\d+) - (?P<name>.+?) - "
    r"(?P<stamp>(?P<date>(?:(?! - ).)*?\d{4}.{0,7}?),?\s(?P<hour>\d\d?)[:_.]?(?P<minute>\d\d)"
    r"\s?(?P<half>[AaPp]\.?[Mm]\.?)?)(?: - (?P<file>.+))?",
    re.DOTALL,
)
_LISTING = "index.html"
_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".png", ".jpg", ".jpeg", ".html", ".md")

_Parts = list[tuple[Entry, str]]


def read(store: Store, entries: list[Entry]) -> tuple[list[Handin], list[Entry]]:
    matches = {entry: match for entry in entries if (match := _NAME.fullmatch(entry.name))}
    if not matches:
        return [], entries
    # One number is the student's, and the other is the same throughout.
    firsts, seconds = ({m[part] for m in matches.values()} for part in ("first", "second"))
    people = {match["name"] for match in matches.values()}
    number = "second" if len(firsts) == 1 and min(len(seconds), len(people)) > 1 else "first"
    attempts: dict[tuple[str, str], dict[tuple[str, str], _Parts]] = defaultdict(dict)
    for entry, match in matches.items():
        own = attempts[match[number], match["name"]]
        own.setdefault((_time(match), match["stamp"]), []).append((entry, match["file"] or ""))
    handins = [_handin(store, user, name, own) for (user, name), own in attempts.items()]
    return handins, [entry for entry in entries if entry not in matches and entry.name != _LISTING]


def _time(match: re.Match[str]) -> str:
    half = (match["half"] or "").replace(".", "")
    try:
        return parse_time(f"{match['date']} {match['hour']}:{match['minute']} {half}").isoformat()
    except ValueError:
        return ""


def _handin(store: Store, user: str, name: str, attempts: dict[tuple[str, str], _Parts]) -> Handin:
    def may_hold_code(parts: _Parts) -> bool:
        files = (
            f for entry, _ in parts for f in (store.children(entry) if entry.is_folder else [entry])
        )
        return any(not file.name.lower().endswith(_DOCUMENTS) for file in files)

    latest_first = sorted(attempts, reverse=True)
    with_code = (key for key in latest_first if may_hold_code(attempts[key]))
    time, stamp = chosen = next(with_code, latest_first[0])
    handin = Handin([identity("brightspace", user, name, submitted_at=time)], attempts[chosen])
    if len(attempts) > 1 and not all(time for time, _ in attempts):
        handin.review = (f"The attempts' dates cannot be read, so {stamp} may not be the latest.",)
    elif chosen != latest_first[0]:
        handin.review = (f"The latest attempt holds no code, so that of {stamp} was graded.",)
        handin.notes = handin.review
    elif len(attempts) > 1:
        handin.notes = (f"The latest of {len(attempts)} attempts was graded.",)
    return handin
