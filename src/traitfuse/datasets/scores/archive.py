"""scores.npz: a matrix of scores with the names of its rows and columns."""

from collections.abc import Sequence

from traitfuse.core.archives import open_archive, packed, read_arrays
from traitfuse.core.arrays import Array, Floats
from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike, reading, write_bytes
from traitfuse.core.limits import MAX_SCORE_BYTES
from traitfuse.datasets.scores.cells import Numbers, out_of_range
from traitfuse.datasets.scores.matrix import from_matrix
from traitfuse.datasets.scores.pairs import Pairs

REQUIRED = ("probes", "references", "scores")


def write_archive(
    path: PathLike,
    probes: Sequence[str],
    references: Sequence[str],
    scores: Floats,
    compared: Array | None,
) -> None:
    """`compared` tells a pair that failed from one that was never tried."""
    arrays = dict(zip(REQUIRED, (probes, references, scores), strict=True))
    write_bytes(path, packed(arrays if compared is None else {**arrays, "compared": compared}))


def read_archive(numbers: Numbers) -> tuple[Pairs, Floats]:
    path, arrays = numbers.path, _arrays(numbers.path)
    for name in REQUIRED:
        if name not in arrays:
            raise BadInput(f"{path} has no array {name!r}")
    *sides, scores = (arrays[name] for name in REQUIRED)
    if any(side.ndim != 1 or side.dtype.kind not in "USiu" for side in sides):
        raise BadInput(f"{path}: probes and references are each one row of names")
    shape, compared = tuple(map(len, sides)), arrays.get("compared")
    if scores.shape != shape or scores.dtype.kind not in "fiu":
        found = f"{scores.dtype} of shape {scores.shape}"
        raise BadInput(f"{path}: scores are numbers of shape {shape}, not {found}")
    if not scores.size:
        raise BadInput(f"{path} holds no scores")
    if compared is not None and (compared.shape != shape or compared.dtype != bool):
        raise BadInput(f"{path}: compared is true or false for each score")
    scores = scores if scores.dtype.kind == "f" else scores.astype(float)
    for place in numbers.unusable(scores):
        raise BadInput(f"{path}, row {place // shape[1] + 1}: {out_of_range(scores.flat[place])}")
    probes, references = (
        [n.decode(errors="replace") if isinstance(n, bytes) else str(n) for n in side.tolist()]
        for side in sides
    )
    return from_matrix(str(path), probes, references, scores, compared)


def _arrays(path: PathLike) -> dict[str, Array]:
    refusal = f"{path} is not a score archive, or a damaged one"
    with (
        reading(path, MAX_SCORE_BYTES) as file,
        open_archive(file, MAX_SCORE_BYTES, refusal) as zip,
    ):
        return read_arrays(zip, (*REQUIRED, "compared"))
