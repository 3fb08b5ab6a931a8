"""An .xlsx workbook's cells, as the text that a person sees in them."""

import io
import re
import warnings
import zipfile
from datetime import datetime, time
from pathlib import Path
from typing import Any

from layerlab.errors import LayerlabError

_MOST_CELLS = 5_000_000


def workbook_rows(data: bytes, path: Path, size_limit: int) -> list[list[str]]:
    """The rows of the first visible sheet that holds anything."""
    from openpyxl import load_workbook

    too_large = LayerlabError(f"{path} is too large for a sheet. Save the table alone, as CSV.")
    try:
        if sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(data)).filelist) > size_limit:
            raise too_large
        # Its warnings are about styles and extensions, none of which is read.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in (one for one in book.worksheets if one.sheet_state == "visible"):
                sheet.reset_dimensions()
                rows, count = [], 0
                for row in sheet.iter_rows():
                    if (count := count + len(row) + 1) > _MOST_CELLS:
                        raise too_large
                    rows.append([_shown(cell.value, cell.number_format or "") for cell in row])
                if any(map(any, rows)):
                    return rows
    except LayerlabError:
        raise
    except Exception:  # Of the zip and XML parsers, in many unrelated types.
        raise LayerlabError(
            f"{path} is an archive, or a workbook that is damaged or not .xlsx. "
            "Save the sheet as CSV (UTF-8)."
        ) from None
    return []


def _shown(value: Any, number_format: str) -> str:
    if isinstance(value, datetime):
        has_time = value.time() != time() or "h" in number_format.lower()
        return value.isoformat(" ", "seconds") if has_time else value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if "%" in number_format:
        return f"{_number(100 * value)}%"
    return _number(value).zfill(len(number_format) if re.fullmatch("0+", number_format) else 0)


def _number(value: float) -> str:
    value = round(value, 6)
    if value == int(value):
        return str(int(value))
    # As text, 1.125 could also be a thousand and more.
    return f"{value:.6f}" if re.search(r"\.\d{3}$", str(value)) else f"{value:.6f}".rstrip("0")
