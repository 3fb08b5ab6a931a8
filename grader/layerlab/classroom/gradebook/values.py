"""Reading single cells. An ambiguous one raises a ValueError that says how to write it."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from layerlab.text import one_line

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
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


def parse_deadline(cell: str, day_first: bool | None = None) -> datetime:
    """The last minute that is on time. A date alone means the end of that day."""
    advice = "Write it like 2026-03-02 23:59, 2026-03-02 23:59 +01:00 or 2 March 2026"
    match = _MOMENT.fullmatch(tidy(cell))
    date = _date(match["date"], day_first) if match else None
    if match is None or date is None:
        raise ValueError(f"{quoted(cell)} is not a date. {advice}")
    hour, minute = int(match["hour"] or 23), int(match["minute"] or 59)
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    if (hour, minute) == (0, 0):
        raise ValueError(
            f"{quoted(cell)} could mean the start or the end of that day. "
            "Write 23:59 on the last day that is on time"
        )
    zone = _zone(match["zone"]) if match["zone"] else None
    try:
        return datetime(*date, hour, minute, tzinfo=zone)
    except ValueError:
        raise ValueError(f"{quoted(cell)} is not in the calendar. {advice}") from None


def _date(text: str, day_first: bool | None) -> tuple[int, int, int] | None:
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        return int(match[1]), int(match[2]), int(match[3])
    if match := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})", text):
        first, second = int(match[1]), int(match[3])
        if day_first is None:
            if match[2] != "." and first != second and max(first, second) <= 12:
                raise ValueError(
                    f"{quoted(text)} could have the day or the month first. Write it like "
                    "2026-03-02, or head the column 'due (day first)' or 'due (month first)'"
                )
            day_first = second <= 12
        return (int(match[4]), second, first) if day_first else (int(match[4]), first, second)
    text = re.sub(r"^([a-z]+)\.? (\d\d?),?", r"\2 \1", text.lower())
    match = re.fullmatch(r"(\d\d?)\.?[ -]([a-z]{3})[a-z]*\.?[ -](\d{4})", text)
    if match and match[2] in _MONTHS:
        return int(match[3]), _MONTHS.index(match[2]) + 1, int(match[1])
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
