"""The times that Gradescope and nbgrader write, as ISO 8601."""

import re
from datetime import datetime

_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)? *(Z|UTC|GMT|[-+][\d:]+)?")


def iso_time(text: str) -> str | None:
    if not (match := _TIME.match(text.strip())):
        return None
    zone = "Z" if match[3] in ("UTC", "GMT") else match[3] or ""
    try:
        return datetime.fromisoformat(f"{match[1]}T{match[2]}{zone}").isoformat()
    except ValueError:
        return None
