"""Files with one pair on each line: our CSV, bob's CSV and columns, and bare scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count

import numpy as np

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.errors import BadInput
from traitfuse.datasets.entry import joined_name
from traitfuse.datasets.scores.cells import Numbers, is_score
from traitfuse.datasets.scores.columns import SAMPLE, split_columns
from traitfuse.datasets.scores.pairs import Pairs, Side, plain_name
from traitfuse.datasets.table import Blocks, under_header

OURS = ("reference", "probe", "score")
BOBS = ("bio_ref_subject_id", "probe_subject_id", "score")
BOBS_SAMPLES = ("template_id", "reference_id", "key")  # as its versions name a side's sample
BOBS_COLUMNS = {4: ((1, 2), (0,)), 5: ((2, 3), (0, 1))}  # those that name probe and reference
LABELS = {"1": True, "+1": True, "1.0": True, "-1": False, "-1.0": False}


def read_ours(text: str, numbers: Numbers) -> tuple[Pairs, Floats]:
    header, blocks = under_header(numbers.path, text, OURS)
    reference, probe, score = map(header.index, OURS)
    return _named(blocks, numbers, ([probe], [reference]), score, "".join)


def read_bobs(text: str, numbers: Numbers) -> tuple[Pairs, Floats]:
    header, blocks = under_header(numbers.path, text, BOBS)

    def naming(side: str) -> list[int]:
        names = [f"{side}_{field}" for field in ("subject_id", *BOBS_SAMPLES)]
        return [header.index(name) for name in names if name in header][:2]

    sides = naming("probe"), naming("bio_ref")
    return _named(blocks, numbers, sides, header.index("score"), joined_name)


def read_columns(text: str, numbers: Numbers) -> tuple[Pairs, Floats]:
    """Bob's 2, 4 or 5 columns."""
    line, width, blocks = split_columns(text, numbers, named=True)
    if width in BOBS_COLUMNS:
        return _named(blocks, numbers, BOBS_COLUMNS[width], -1, joined_name)
    if width == 1:
        raise numbers.error(line, "bare scores need the file of their impostors (--impostor FILE)")
    if width != 2:
        forms = f"bob's files have 2, 4 or 5, and a CSV needs the header {','.join(OURS)}"
        raise numbers.error(line, f"there are {width} columns; {forms}")
    genuine, scores = list[bool](), []
    for lines, (labels, cells) in blocks:
        for line, label in zip(lines, labels, strict=True):
            if label not in LABELS:
                raise numbers.error(line, f"a label is 1 (genuine) or -1, not {label[:40]!r}")
        genuine += map(LABELS.__getitem__, labels)
        scores.append(numbers.read(cells, lines))
    return Pairs(np.array(genuine)), np.concatenate(scores)


def read_bare(text: str, numbers: Numbers) -> Floats:
    """Scores of one kind: the last column, under any header, or else all those of a lone line."""
    _, width, blocks = split_columns(text, numbers, named=False)
    lines, columns = head = next(blocks)
    if len(lines) == 1 and all(map(is_score, lone := [cell for (cell,) in columns])):
        return numbers.read(lone, [lines[0]] * width)
    leads = [cell.partition(",")[0] for cell in columns[-1][:SAMPLE] if "," in cell]
    if len(leads) > 2 and leads in (_counting(0, len(leads)), _counting(1, len(leads))):
        cause = "the comma may mark decimals or follow a row's number; use spaces between columns"
        raise numbers.error(lines[0], cause)
    return np.concatenate([numbers.read(own[-1], at) for at, own in chain([head], blocks)])


def _counting(start: int, length: int) -> list[str]:
    return list(map(str, range(start, start + length)))


def _named(
    blocks: Blocks,
    numbers: Numbers,
    naming: Sequence[Sequence[int]],
    score: int,
    name: Callable[[Sequence[str]], str],
) -> tuple[Pairs, Floats]:
    """`naming` gives the columns of the probe's and the reference's fields, the subject first."""
    known = [defaultdict[tuple[str, ...], int](count().__next__) for _ in naming]
    places: list[list[Array]] = [[], []]
    scores = []
    for lines, columns in blocks:
        scores.append(numbers.read(columns[score], lines))
        for fields, seen, own in zip(naming, known, places, strict=True):
            if "" in columns[fields[0]]:
                raise numbers.error(lines[columns[fields[0]].index("")], "a name is empty")
            keys = zip(*(columns[field] for field in fields), strict=True)
            own.append(np.fromiter(map(seen.__getitem__, keys), np.intp, len(lines)))
    if not scores:
        raise BadInput(f"{numbers.path} holds no scores")
    sides = []
    for seen, own in zip(known, places, strict=True):
        spelt = [plain_name(name(fields)) for fields in seen]
        distinct = {each: place for place, each in enumerate(dict.fromkeys(spelt))}
        merged = np.array([distinct[each] for each in spelt])
        sides.append(Side(list(distinct), merged[np.concatenate(own)]))
    return Pairs.between(*sides), np.concatenate(scores)
