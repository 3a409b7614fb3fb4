"""Scores from the text of cells, with errors that name the line."""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike
from traitfuse.core.limits import MAX_GIVEN_SCORE

NO_SCORE = ("", "na", "n/a", "#n/a", "none", "null")
DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Numbers:
    """Reads one file's scores. Failures become NaN."""

    def __init__(self, path: PathLike, missing: Collection[float]) -> None:
        self.path, self._missing = path, list(missing)
        self._doubt: BadInput | None = None
        self._decimal_commas = False

    def error(self, line: int, cause: str) -> BadInput:
        return BadInput(f"{self.path}, line {line}: {cause}")

    def read(self, cells: Sequence[str], lines: Sequence[int]) -> Floats:
        try:
            scores = np.array(cells, float)
        except ValueError:
            scores = np.array([self._one(*each) for each in zip(cells, lines, strict=True)])
        for place in self.unusable(scores)[:1]:
            raise self.error(lines[place], out_of_range(cells[place]))
        return scores

    def unusable(self, scores: Floats) -> list[int]:
        """Turn the failure codes into NaN, and give the places of scores that are out of range."""
        for code in np.array(self._missing).astype(scores.dtype):
            scores[scores == code] = np.nan
        return list(np.flatnonzero(np.abs(scores) > np.float64(MAX_GIVEN_SCORE))[:1])

    def finish(self) -> None:
        """1,234 is read as a decimal only if another score of the file can be nothing else."""
        if self._doubt and not self._decimal_commas:
            raise self._doubt

    def _one(self, cell: str, line: int) -> float:
        text = cell.replace("−", "-")
        if text.casefold() in NO_SCORE:
            return math.nan
        if DECIMAL_COMMA.fullmatch(text):
            if not THOUSANDS.fullmatch(text):
                self._decimal_commas = True
            elif self._doubt is None:
                cause = f"the comma in {cell} may mark decimals or thousands; use a decimal point"
                self._doubt = self.error(line, cause)
            text = text.replace(",", ".")
        try:
            return float(text)
        except ValueError:
            raise self.error(line, f"the score {cell[:40]!r} is not a number") from None


def out_of_range(score: object) -> str:
    return f"the score {score} is out of range; if it marks a failure, say --missing={score}"


def is_score(cell: str) -> bool:
    try:
        Numbers("", [math.inf, -math.inf]).read([cell], [0])
    except BadInput:
        return False
    return True
