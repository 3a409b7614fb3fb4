"""Tell the form of a score file from its content."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike
from traitfuse.core.limits import MAX_SCORE_BYTES
from traitfuse.core.parts import plain
from traitfuse.datasets.scores import lists
from traitfuse.datasets.scores.archive import read_archive
from traitfuse.datasets.scores.cells import Numbers, is_score
from traitfuse.datasets.scores.matrix import read_matrix
from traitfuse.datasets.scores.pairs import Pairs, ScoreSet
from traitfuse.datasets.table import filled, possible_headers, table_text

MIN_MATRIX_CELLS = 3  # in a row: its name, a genuine and an impostor score


def read_scores(
    path: PathLike,
    *,
    impostor: PathLike | None = None,
    distance: bool = False,
    missing: Collection[float] = (),
    name: str | None = None,
) -> ScoreSet:
    """Any form of score file. With `impostor`, `path` holds the genuine scores alone.

    `distance` says that lower is more alike. `missing` are the scores that stand for a failure.
    """
    if impostor is None:
        numbers = Numbers(path, missing)
        pairs, scores = _labelled(numbers)
        numbers.finish()
    else:
        sides = [_bare(Numbers(each, missing)) for each in (path, impostor)]
        pairs = Pairs(np.repeat([True, False], list(map(len, sides))))
        scores = np.concatenate(sides)
    if not pairs.genuine.any() or pairs.genuine.all():
        kind = "impostor" if pairs.genuine.any() else "genuine"
        rule = "; a pair is genuine when its names agree up to the first /" if pairs.sides else ""
        raise BadInput(f"{path} has no {kind} pair{rule}")
    if np.isnan(scores).all():
        raise BadInput(f"{path}: every score is missing")
    return ScoreSet(name or Path(path).stem, pairs, -scores if distance else scores, distance)


def _is_meant_as_ours(header: set[str]) -> bool:
    if "score" in header:
        return not header <= {"label", "score"}
    words = [name for name in header if name.isalpha()]
    return sum(bool(get_close_matches(name, words, 1, 0.8)) for name in lists.OURS) > 1


def _bare(numbers: Numbers) -> Floats:
    scores = lists.read_bare(table_text(numbers.path, MAX_SCORE_BYTES), numbers)
    numbers.finish()
    return scores


def _labelled(numbers: Numbers) -> tuple[Pairs, Floats]:
    path = numbers.path
    if Path(path).suffix.lower() == ".npz":
        return read_archive(numbers)
    text = table_text(path, MAX_SCORE_BYTES)
    found = possible_headers(path, text)
    rows = [(by, line, filled(cells)) for by, line, cells in found if cells[0][:1] != "#"]
    names = [set(map(plain, cells)) for *_, cells in rows]
    if any(own.intersection(lists.BOBS[:2]) for own in names):
        return lists.read_bobs(text, numbers)
    if any(map(_is_meant_as_ours, names)):
        return lists.read_ours(text, numbers)
    separator, *_, widest = max(rows, key=lambda row: len(row[2]), default=("", []))
    # A title fills one cell, and a matrix's header at least two.
    table = [row[1:] for row in rows if row[0] == separator and sum(map(bool, row[2])) > 1]
    if len(widest) < MIN_MATRIX_CELLS or not table:
        return lists.read_columns(text, numbers)
    line, header = next((row for row in table if all(row[1][1:3]) and row[1][2:]), table[0])
    if header[0] and len(header) in lists.BOBS_COLUMNS and is_score(header[-1]):
        # A small matrix of numbered subjects looks the same, but names each row once.
        firsts = [cells[0] for _, cells in table]
        if separator == "\t" or not header[-1].isdigit() or len(set(firsts)) < len(firsts):
            return lists.read_columns(text, numbers)
    try:
        return read_matrix(text, numbers, separator, line)
    except BadInput as cause:
        if not header[0]:
            raise
        hint = f"with no header {','.join(lists.OURS)}, the file was read as a matrix"
        raise BadInput(f"{cause} ({hint})") from None
