"""Split files with no header and a score at each row's end: bob's columns, and bare scores."""

import re
from collections import Counter
from itertools import chain, dropwhile, islice
from operator import itemgetter

from traitfuse.core.errors import BadInput
from traitfuse.datasets.scores.cells import Numbers, is_score
from traitfuse.datasets.table import (
    BLOCK,
    MAX_TITLE_ROWS,
    Blocks,
    Rows,
    filled,
    in_blocks,
    lines_of,
    split_rows,
)

SAMPLE = 2 * MAX_TITLE_ROWS  # rows that are looked at to tell a file's form
COMMENT = re.compile(r"(?m)^[ \t]*#(?!N/A|[A-Z/0]+[!?]\s*$)[^\r\n]*")  # not a spreadsheet's #NUM!
HEADING = re.compile(r"(?i)(scores?|distances?|similarity|genuine|impost[eo]rs?)$")


def split_columns(text: str, numbers: Numbers, *, named: bool) -> tuple[int, int, Blocks]:
    """The first row's line and width, and all rows. `named` rows may hold subjects' names."""
    text = COMMENT.sub("", text) if "#" in text else text
    start = "".join(islice(filter(str.strip, lines_of(text)), SAMPLE))
    # A comma is tried last, as it may mark decimals.
    tried = (";", "", ",") if ";" in start or '"' in start else ("", ",")
    separator = max(tried, key=lambda each: _scored(start, each))
    rows = _split(text, separator, numbers)
    head = list(islice(rows, SAMPLE))
    scored = [cells for _, cells in head if is_score(filled(cells)[-1])] or [c for _, c in head]
    if not scored:
        raise BadInput(f"{numbers.path} holds no scores")
    [(length, _)] = Counter(map(len, scored)).most_common(1)
    body = [cells for cells in scored if len(cells) == length]
    width = max(len(filled(cells)) for cells in body)  # less any empty columns at the end

    def is_title(row: tuple[int, list[str]]) -> bool:
        cells = filled(row[1])
        if HEADING.search(cells[-1]) and not (named and len(cells) == width > 2):
            return True
        # A row that has merely lost a cell begins as others do, or still ends in a fraction.
        known = is_score(cells[0]) or sum(cells[0] in other for other in body) > (row[1] in body)
        *words, last = cells[-1].split()
        fraction = is_score(last) and not last.isdigit()
        return (len(cells) != width or bool(words)) and not (known or fraction)

    if not (head := list(dropwhile(is_title, head))):
        raise BadInput(f"{numbers.path} holds no scores")
    first = head[0][0]

    def even(left: Rows) -> Blocks:
        while block := list(islice(left, BLOCK)):
            for line, cells in [row for row in block if len(row[1]) != width]:
                if len(cells) < width or any(cells[width:]):
                    usual = f"line {first} has" if line != first else "most lines have"
                    raise numbers.error(line, f"{len(cells)} columns, where {usual} {width}")
                del cells[width:]
            yield from in_blocks(iter(block))

    return first, width, even(chain(head, rows))


def _split(text: str, separator: str, numbers: Numbers) -> Rows:
    """With no separator, at spaces and tabs."""
    if separator:
        return split_rows(numbers.path, text, separator)
    return filter(itemgetter(1), enumerate(map(str.split, lines_of(text)), 1))


def _scored(text: str, separator: str) -> int:
    """How many rows end in a score, and have no separator left at the end of a cell."""
    try:
        rows = [filled(cells) for _, cells in _split(text, separator, Numbers("", ()))]
    except BadInput:
        return 0
    return sum(is_score(row[-1]) and not any(c.endswith((",", ";")) for c in row) for row in rows)
