"""Reading single cells. An ambiguous one raises a ValueError that says how to write it."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from layerlab.text import listing, one_line

# How each month's name begins in English, and in German, French, Spanish, Italian and Portuguese.
_MONTHS = (
    *("jan|ene|gen", "feb|fev", "mar|mrz", "apr|avr|abr", "may|mai|mag", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic"),
)
_MOMENT = re.compile(
    r"(?P<date>.+?)(?:(?:,? |T)(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m\b)? ?(?P<zone>\S+)?)?",
    re.IGNORECASE,
)


def tidy(cell: str) -> str:
    """Without odd spaces, invisible characters and full-width forms."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
        cell = "".join(char for char in cell if unicodedata.category(char) != "Cf")
    return " ".join(cell.split())


def quoted(cell: str) -> str:
    return f"'{one_line(cell, 80)}'"


def some(items: Iterable[str], limit: int = 5) -> str:
    """'a, b and 7 more'."""
    words = [one_line(item, 80) for item in items]
    return listing(words if len(words) <= limit else [*words[:limit], f"{len(words) - limit} more"])


def name_words(name: str) -> list[str]:
    """A name without case, accents or punctuation."""
    # Moodle drops these from a folder's name without leaving a gap.
    letters = unicodedata.normalize("NFKD", re.sub(r"""['’`"/]""", "", name.casefold()))
    bare = "".join(char for char in letters if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+", bare)


def heading_key(cell: str) -> str:
    """'Penalty per day', 'penalty_per_day' and 'PenaltyPerDay' are one heading."""
    return re.sub(r"[\W_]", "", tidy(cell).casefold())


def id_key(cell: str) -> str:
    """An id without case, and without the marks that make a spreadsheet keep it as text."""
    return re.sub(r"""^="(.*)"$|^'(.*)$""", r"\1\2", tidy(cell)).casefold()


def id_number(key: str) -> str | None:
    """The digits of an id that a spreadsheet took for a number, unless some were rounded away."""
    if match := re.fullmatch(r"([0-9]+)(?:[.,]00?)?", key):
        digits = match[1]
    elif match := re.fullmatch(r"([0-9]{1,3}([,. '’])[0-9]{3}(?:\2[0-9]{3})*)(?:[.,]00?)?", key):
        digits = match[1].replace(match[2], "")
    elif (match := re.fullmatch(r"([1-9])[.,]([0-9]+)e\+?([0-9]{1,2})", key)) and (
        # A last 0 may be padding of the format rather than a digit of the id.
        len(match[2].rstrip("0")) == int(match[3])
    ):
        digits = match[1] + match[2].rstrip("0")
    else:
        return None
    return digits.lstrip("0") or "0"


def parse_number(cell: str) -> float:
    text = tidy(cell)
    if re.fullmatch(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise ValueError(
            f"{quoted(cell)} could have three decimals or a thousands separator. "
            "Write it with at most two decimals and no separator"
        )
    if not re.fullmatch(r"[+-]?([0-9]{1,6}([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?0?[0-4])?", text):
        raise ValueError(f"{quoted(cell)} is not a number. Write one like 2, 1.5 or -0.5")
    return float(text.replace(",", "."))


def parse_remark(cell: str) -> str:
    """Free text beside a number, where the end of an unquoted 1,5 would land."""
    if re.fullmatch(r"[+-]?[\d.,]+ ?%?", tidy(cell)):
        raise ValueError(
            f"{quoted(cell)} is a number. Count the row's separators, and write 1.5 rather than 1,5"
        )
    return " ".join(cell.split())


def parse_deadline(cell: str, day_first: bool | None = None) -> datetime:
    """The last minute that is on time. A date alone means the end of that day."""
    moment = _moment(cell, day_first, "due", (23, 59))
    if (moment.hour, moment.minute) == (0, 0):
        raise ValueError(
            f"{quoted(cell)} could mean the start or the end of that day. "
            "Write 23:59 on the last day that is on time"
        )
    return moment


def parse_time(cell: str, day_first: bool | None = None) -> datetime:
    """When work was handed in, to the minute. A date alone means the start of that day."""
    if re.fullmatch(r"[4-6]\d{4}([.,]\d+)?", tidy(cell)):
        # A spreadsheet's count of days, which is left when a cell loses its format.
        seconds = round(float(tidy(cell).replace(",", ".")) * 86_400)
        return datetime(1899, 12, 30) + timedelta(minutes=seconds // 60)
    return _moment(cell, day_first, "submitted_at", (0, 0))


def _moment(cell: str, day_first: bool | None, column: str, usual: tuple[int, int]) -> datetime:
    advice = "Write it like 2026-03-02 23:59, 2026-03-02 23:59 +01:00 or 2 March 2026"
    match = _MOMENT.fullmatch(tidy(cell))
    date = _date(match["date"], day_first, column) if match else None
    if match is None or date is None:
        raise ValueError(f"{quoted(cell)} is not a date. {advice}")
    hour, minute = (int(match["hour"]), int(match["minute"])) if match["hour"] else usual
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    zone = _zone(match["zone"]) if match["zone"] else None
    try:
        return datetime(*date, hour, minute, tzinfo=zone)
    except ValueError:
        raise ValueError(f"{quoted(cell)} is not in the calendar. {advice}") from None


def _date(text: str, day_first: bool | None, column: str) -> tuple[int, int, int] | None:
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        return int(match[1]), int(match[2]), int(match[3])
    if match := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})", text):
        first, second = int(match[1]), int(match[3])
        if day_first is None:
            if match[2] != "." and first != second and max(first, second) <= 12:
                raise ValueError(
                    f"{quoted(text)} could have the day or the month first. Write it like "
                    f"2026-03-02, or head the column '{column} (day first)' or "
                    f"'{column} (month first)'"
                )
            day_first = second <= 12
        return (int(match[4]), second, first) if day_first else (int(match[4]), first, second)
    # With the month in words: "Monday, 2 March 2026", "March 2, 2026", "2 de marzo de 2026".
    words = " ".join(name_words(text)).replace(" de ", " ")
    match = re.fullmatch(r"(?:[a-z]+ ){0,2}(?P<day>\d\d?) (?P<month>[a-z]+) (\d{4})", words)
    match = match or re.fullmatch(r"(?:[a-z]+ )?(?P<month>[a-z]+) (?P<day>\d\d?) (\d{4})", words)
    for number, beginnings in enumerate(_MONTHS, 1):
        if match and re.match(beginnings, match["month"]):
            return int(match[3]), number, int(match["day"])
    return None


def _zone(text: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    if text.upper() in ("Z", "UTC", "GMT"):
        return UTC
    with suppress(ValueError, KeyError, OSError):
        if match := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?", text):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return timezone(offset if match[1] == "+" else -offset)
        if "/" in text:
            return ZoneInfo(text)
    raise ValueError(f"{quoted(text)} is not a time zone. Write +01:00, UTC or Europe/Berlin")
