"""Reading and writing tables, however a spreadsheet has saved them."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.text import Decoded, decode, one_line, printable

Text = Decoded

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SIZE_LIMIT = 50_000_000
_HEADINGS_WITHIN = 30
_CODE_PAGES = ("cp1252", "cp1251", "latin_1")


@dataclass
class Row:
    line: int
    cells: list[str]


@dataclass
class Table:
    """Every row has as many cells as there are headings. Blank rows are left out."""

    headings: Row
    rows: list[Row]
    separator: str
    title_rows: list[Row]


def read_text(path: Path, encoding: str | None = None) -> Text:
    """A text file's content, or a workbook's first sheet as CSV."""
    try:
        with path.open("rb") as file:
            data = file.read(_SIZE_LIMIT + 1)
    except OSError as error:
        raise LayerlabError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > _SIZE_LIMIT:
        raise LayerlabError(f"{path} is over {_SIZE_LIMIT // 10**6} MB, too large for a sheet.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from layerlab.classroom.gradebook.workbooks import workbook_rows

        text: Text | None = Text(format_rows(workbook_rows(data, path, _SIZE_LIMIT)), "utf-8")
    elif encoding:
        text = _in_encoding(data, encoding, path)
    else:
        text = decode(data, _CODE_PAGES)
    if text is None or text.content.count("\x00") > len(text.content) / 5:
        raise LayerlabError(f"The encoding of {path} is unknown. Save it as CSV (UTF-8).")
    if not text.content.strip():
        raise LayerlabError(f"{path} is empty.")
    return text._replace(content=text.content.replace("\x00", "").rstrip("\x1a"))


def _in_encoding(data: bytes, encoding: str, path: Path) -> Text:
    try:
        return Text(data.decode(encoding).lstrip("\ufeff"), codecs.lookup(encoding).name)
    except LookupError:
        raise LayerlabError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-8.") from None
    except UnicodeError:
        raise LayerlabError(f"{path} is not {encoding} text. Save it as CSV (UTF-8).") from None


def parse_table(
    text: str, source: str, is_headings: Callable[[list[str]], bool], *, comments: bool = False
) -> Table | None:
    """The table under the first row that `is_headings` accepts, whatever separates its cells."""
    for separator in SEPARATORS:
        for padded in (False, True):
            try:
                rows = _rows(text, source, separator, padded, comments)
                title_rows = []
                for headings in islice(rows, _HEADINGS_WITHIN):
                    spaced = all(cell[:1] == " " for cell in headings.cells[1:])
                    if (padded or not spaced) and is_headings(headings.cells):
                        break
                    title_rows.append(headings)
                else:
                    continue
            except LayerlabError:
                continue
            body = [_fitted(row, headings, source) for row in rows]
            return Table(headings, body, separator, title_rows)
    return None


def _rows(text: str, source: str, separator: str, padded: bool, comments: bool) -> Iterable[Row]:
    between_rows = True

    def lines() -> Iterable[str]:
        nonlocal between_rows
        for line in io.StringIO(text, newline=""):
            # A comment may hold a lone quote, so it is dropped before the parser sees it.
            is_comment = comments and between_rows and re.match(r'\s*"?#(\s|$)', line)
            is_fence = between_rows and re.fullmatch(r"```\w*\s*", line)
            between_rows = False
            yield "\n" if is_comment or is_fence else line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield Row(line, cells)
            line, between_rows = reader.line_num + 1, True
    except csv.Error as error:
        raise LayerlabError(
            f"{source}, line {line}: cannot be read as CSV ({one_line(str(error))}). "
            "Look for a stray or missing quotation mark."
        ) from None


def _fitted(row: Row, headings: Row, source: str) -> Row:
    width = len(headings.cells)
    if any(cell.strip() for cell in row.cells[width:]):
        raise LayerlabError(
            f"{source}, line {row.line}: {len(row.cells)} cells under {width} headings. "
            "Put quotation marks around any cell that holds the separator."
        )
    return Row(row.line, row.cells[:width] + [""] * (width - len(row.cells)))


def format_rows(rows: Iterable[Iterable[str]], separator: str = ",") -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue()


def for_spreadsheets(text: str) -> str:
    """Excel needs the byte-order mark to show accents; scripts are happier without one."""
    return text if text.isascii() else "\ufeff" + text


def as_text(cell: str) -> str:
    """A cell that no spreadsheet will run as a formula, even one that splits at semicolons."""
    line = printable(" ".join(cell.split()))
    return re.sub(r'(^|;)(?=[ "]*[=+\-@＝＋－＠])', r"\1'", line)
