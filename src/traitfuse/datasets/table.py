"""Find the header and the separator of a table, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import accumulate, chain, islice
from typing import TypeAlias

from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike, read_text
from traitfuse.core.parts import plain

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_HEADER = 2**16  # characters of a line that are looked at for the separator
PIECE = 2**20  # characters
BLOCK = 512  # rows; many more keep the garbage collector busy
BREAK = re.compile(r"\r\n?|\n")

Rows: TypeAlias = Iterator[tuple[int, list[str]]]
"""Each row's line number and its cells."""
Blocks: TypeAlias = Iterator[tuple[Sequence[int], Sequence[Sequence[str]]]]
"""Runs of rows: their line numbers, and their columns."""


def read_table(
    path: PathLike, required: Collection[str], limit: int
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells, by the columns' `plain` names. Skips blank rows."""
    header, blocks = under_header(path, table_text(path, limit), required)
    for lines, columns in blocks:
        for line, *cells in zip(lines, *columns, strict=True):
            yield line, {name: cell for name, cell in zip(header, cells, strict=True) if name}


def table_text(path: PathLike, limit: int) -> str:
    text = read_text(path, limit)
    if "\0" in text[:1000]:
        raise BadInput(f"{path} is not UTF-8 text; save it as CSV in UTF-8")
    return text


def under_header(path: PathLike, text: str, required: Collection[str]) -> tuple[list[str], Blocks]:
    """The columns' `plain` names, and the rows below them, filled up to their number."""
    separator, start, header = _find_header(path, text, required)
    width, key = len(header), min(map(header.index, required))
    word = header[key].partition("_")[0]

    def tidied(rows: Rows) -> Rows:
        for line, cells in rows:
            if any(cells[width:]) and line > start:
                raise BadInput(
                    f"{path}, line {line}: {len(cells)} cells under {width} columns; "
                    f"put quotes round a cell that holds {separator!r}"
                )
            cells = (cells + [""] * width)[:width]
            again = word in cells[key].casefold() and list(map(plain, cells)) == header
            if line > start and not again:
                yield line, cells

    def body() -> Blocks:
        """Only a run with a row that is ragged, blank or a header is looked at row by row."""
        for lines, rows in _runs(path, text, separator):
            if lines[0] > start and set(map(len, rows)) == {width}:
                columns = [list(map(str.strip, column)) for column in zip(*rows, strict=True)]
                if all(columns[key]) and word not in "".join(columns[key]).casefold():
                    yield lines, columns
                    continue
            yield from in_blocks(tidied(_stripped(lines, rows)))

    return header, body()


def in_blocks(rows: Rows) -> Blocks:
    while block := list(islice(rows, BLOCK)):
        lines, cells = zip(*block, strict=True)
        yield lines, list(zip(*cells, strict=False))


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

    def pieces(start: int = 0) -> Iterator[io.StringIO]:
        while start < len(text):
            end = text.find("\n", start + PIECE) + 1 or len(text)
            yield io.StringIO(text[start:end], newline="")
            start = end

    return chain.from_iterable(pieces())


def split_rows(path: PathLike, text: str, separator: str) -> Rows:
    for lines, rows in _runs(path, text, separator):
        yield from _stripped(lines, rows)


def _stripped(lines: Sequence[int], rows: Iterable[list[str]]) -> Rows:
    for line, row in zip(lines, rows, strict=True):
        if any(cells := list(map(str.strip, row))):
            yield line, cells


def _runs(
    path: PathLike, text: str, separator: str
) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """The rows as they stand, with the line on which each starts."""
    reader = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True)
    while True:
        first, rows, fault = reader.line_num + 1, list[list[str]](), None
        try:
            rows.extend(islice(reader, BLOCK))
        except csv.Error as cause:
            fault = str(cause)
        starts: Sequence[int] = range(first, first + len(rows) + 1)
        if starts[-1] != reader.line_num + 1:  # a quoted cell holds a line break
            spans = (1 + len(BREAK.findall(" ".join(row))) for row in rows)
            starts = list(accumulate(spans, initial=first))
            for number, row in enumerate(rows):
                if any("\n" in cell and separator in cell for cell in map(str.strip, row)):
                    fault = "a quote that opens here is not closed on this line"
                    del rows[number:]
        if rows:
            yield starts[: len(rows)], rows
        if fault:
            raise BadInput(f"{path}, line {starts[len(rows)]}: {fault}")
        if not rows:
            return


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
