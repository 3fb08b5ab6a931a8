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
from layerlab.text import one_line, printable

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SIZE_LIMIT = 50_000_000
_HEADINGS_WITHIN = 30
_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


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


@dataclass
class Text:
    content: str
    encoding: str
    guessed: bool = False


def read_text(path: Path, encoding: str | None = None) -> Text:
    try:
        with path.open("rb") as file:
            data = file.read(_SIZE_LIMIT + 1)
    except OSError as error:
        raise LayerlabError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > _SIZE_LIMIT:
        raise LayerlabError(f"{path} is over {_SIZE_LIMIT // 10**6} MB, too large for a sheet.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise LayerlabError(f"{path} is a workbook or an archive. Save the sheet as CSV (UTF-8).")
    known = encoding or _evident_encoding(data)
    encoding = known or _likely_code_page(data)
    try:
        content = data.decode(encoding).lstrip("\ufeff")
    except LookupError:
        raise LayerlabError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-8.") from None
    except UnicodeError:
        raise LayerlabError(f"{path} is not {encoding} text. Save it as CSV (UTF-8).") from None
    if not content.strip():
        raise LayerlabError(f"{path} is empty.")
    return Text(content, codecs.lookup(encoding).name, guessed=known is None)


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    if data.count(0) > len(data) / 5:
        return "utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeError:
        return None
    return "utf-8"


def _likely_code_page(data: bytes) -> str:
    # A few lone accents are too little for a detector, and nearly always mean Western Windows.
    if not re.search(rb"[\x80-\xff]{3}|[\x81\x8d\x8f\x90\x9d]", data):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    return best.encoding if best else "latin-1"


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
            between_rows = False
            yield "\n" if is_comment else line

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


def as_text(cell: str) -> str:
    """A cell that no spreadsheet will run as a formula, even one that splits at semicolons."""
    line = printable(" ".join(cell.split()))
    return re.sub(r'(^|;)(?=[ "]*[=+\-@＝＋－＠])', r"\1'", line)
