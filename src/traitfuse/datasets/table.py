"""Find the header and the separator of a table, as people and spreadsheets save it."""

import csv
import io
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import islice
from typing import TypeAlias

from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike, read_text
from traitfuse.core.parts import plain

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_HEADER = 2**16  # characters of a line that are looked at for the separator
PIECE = 2**20  # characters

Rows: TypeAlias = Iterator[tuple[int, list[str]]]
"""Each row's line number and its cells."""


def read_table(
    path: PathLike, required: Collection[str], limit: int
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells, by the columns' `plain` names. Skips blank rows."""
    header, rows = under_header(path, table_text(path, limit), required)
    for line, cells in rows:
        row = dict(zip(header, cells, strict=False))
        row.pop("", None)
        yield line, row


def table_text(path: PathLike, limit: int) -> str:
    text = read_text(path, limit)
    if "\0" in text[:1000]:
        raise BadInput(f"{path} is not UTF-8 text; save it as CSV in UTF-8")
    return text


def under_header(path: PathLike, text: str, required: Collection[str]) -> tuple[list[str], Rows]:
    """The columns' `plain` names, and the rows below them, filled up to their number."""
    separator, start, header = _find_header(path, text, required)

    def body() -> Rows:
        width, initial = len(header), header[0][:1]
        for line, cells in split_rows(path, text, separator):
            again = cells[0][:1].casefold() == initial and list(map(plain, cells)) == header
            if line <= start or again:
                continue
            if len(cells) != width:
                if any(cells[width:]):
                    raise BadInput(
                        f"{path}, line {line}: {len(cells)} cells under {width} columns; "
                        f"put quotes round a cell that holds {separator!r}"
                    )
                cells += [""] * (width - len(cells))
            yield line, cells

    return header, body()


def possible_headers(path: PathLike, text: str) -> list[tuple[str, int, list[str]]]:
    """The separator, line number and cells of each of the first rows, under each separator."""
    lines = list(islice(lines_of(text), MAX_TITLE_ROWS))
    candidates = [
        (separator, line, cells)
        for line, source in enumerate(lines, 1)
        for separator in SEPARATORS
        for _, cells in split_rows(path, source[:MAX_HEADER].rstrip("\r\n"), separator)
    ]
    if not candidates:
        raise BadInput(f"{path} is empty")
    return candidates


def lines_of(text: str) -> Iterator[str]:
    """A piece at a time, as StringIO takes four bytes for each character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + PIECE) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


def split_rows(path: PathLike, text: str, separator: str) -> Rows:
    reader = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if reader.line_num > line and any("\n" in c and separator in c for c in cells):
                raise csv.Error("a quote that opens here is not closed on this line")
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as cause:
        raise BadInput(f"{path}, line {line}: {cause}") from None


def filled(cells: list[str]) -> list[str]:
    """Without the empty ones at the end."""
    return cells[: max((k + 1 for k, cell in enumerate(cells) if cell), default=0)]


def _find_header(
    path: PathLike, text: str, required: Collection[str]
) -> tuple[str, int, list[str]]:
    """The first row, under any separator, that names the most of the required columns."""
    candidates = [
        (by, line, list(map(plain, row))) for by, line, row in possible_headers(path, text)
    ]
    separator, line, header = max(candidates, key=lambda c: len(set(c[2]).intersection(required)))
    for name in required:
        if name not in header:
            near = get_close_matches(name, set(header).difference(required), n=1)
            hint = f"is {near[0]!r} meant to be it?" if near else f"it needs {', '.join(required)}"
            raise BadInput(f"{path}, line {line}: the table has no column {name!r}; {hint}")
    for name in header:
        if name and header.count(name) > 1:
            raise BadInput(f"{path}, line {line}: the column {name!r} is there twice")
    return separator, line, header
