"""Commands on score files."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from traitfuse.cli.arguments import Json
from traitfuse.cli.output import message, progress_bar, result, table_lines
from traitfuse.core.errors import BadInput
from traitfuse.core.files import make_folder, refuse_inputs

if TYPE_CHECKING:
    from traitfuse.datasets.scores import ScoreSet

app = typer.Typer()

Scores = Annotated[list[Path], Argument(metavar="SCORES...", help="A score file for each system.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The folder for a report.")]
Distance = Annotated[bool, Option("--distance", help="Lower scores are more alike, in every file.")]
DistanceIn = Annotated[
    list[Path] | None, Option(metavar="FILE", help="One of SCORES that holds distances.")
]
Missing = Annotated[
    list[float] | None, Option(metavar="CODE", help="A score that means a failure, such as -1.")
]
Impostor = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Impostor scores, once for each of SCORES, which are the genuine."),
]


@app.command()
def metrics(
    scores: Scores,
    out: Out = None,
    impostor: Impostor = None,
    distance: Distance = False,
    distance_in: DistanceIn = None,
    missing: Missing = None,
    dev: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Scores to set thresholds on, once for each of SCORES."),
    ] = None,
    dev_impostor: Annotated[
        list[Path] | None, Option(metavar="FILE", help="As --impostor, for --dev.")
    ] = None,
    threshold: Annotated[float | None, Option(help="Give the rates at this score too.")] = None,
    json: Json = False,
) -> None:
    """Measure error rates from score files, and compare the systems."""
    from traitfuse.evaluation.comparison import compare_scores

    distances = _distances(scores, distance, distance_in)
    _one_each("--dev", dev, scores)
    sets = _read(scores, impostor, distances, missing)
    development = _read(dev or [], dev_impostor, distances, missing)
    found = compare_scores(sets, development=development, threshold=threshold)
    _show(json, found.figures(), out and found.save(out))


@app.command()
def fuse(
    scores: Scores,
    rule: Annotated[
        str,
        Option(
            help="sum, mean, product, min, max, median, weighted, logistic, likelihood-ratio, "
            "or all to rank them."
        ),
    ] = "likelihood-ratio",
    normaliser: Annotated[
        str,
        Option(
            "--normaliser", "--normalizer", help="min-max, z, median-mad, tanh, calibrated, or all."
        ),
    ] = "min-max",
    out: Out = None,
    impostor: Impostor = None,
    distance: Distance = False,
    distance_in: DistanceIn = None,
    missing: Missing = None,
    folds: Annotated[int, Option(help="Groups of subjects for cross-validation.")] = 5,
    seed: Annotated[int, Option(min=0, help="Deals the subjects into the folds.")] = 0,
    save_scores: Annotated[
        bool, Option("--save-scores", help="Write the fused scores to --out too.")
    ] = False,
    json: Json = False,
) -> None:
    """Fuse several systems' scores, cross-validated by subject."""
    from traitfuse.evaluation.fusing import fuse_scores

    if save_scores and out is None:
        raise BadInput("--save-scores needs a folder to write to (--out DIR)")
    if out and save_scores:
        for name in ("scores.npz", "scores.txt"):
            refuse_inputs(out / name, [*scores, *(impostor or ())])
    sets = _read(scores, impostor, _distances(scores, distance, distance_in), missing)
    if out:
        make_folder(out)
    with progress_bar() as progress:
        found = fuse_scores(sets, rule, normaliser, folds=folds, seed=seed, progress=progress)
    _show(json, found.figures(), out and found.save(out, scores=save_scores))


def _distances(files: Sequence[Path], every: bool, some: Sequence[Path] | None) -> list[bool]:
    places = [file.absolute() for file in files]
    for file in some or ():
        if file.absolute() not in places:
            raise BadInput(f"--distance-in names {file}, which is not one of the score files")
    return [every or place in map(Path.absolute, some or ()) for place in places]


def _one_each(option: str, given: Sequence[Path] | None, files: Sequence[Path]) -> None:
    if given and len(given) != len(files):
        raise BadInput(f"give {option} once for each of {len(files)} files, not {len(given)} times")


def _read(
    files: Sequence[Path],
    impostors: Sequence[Path] | None,
    distances: Sequence[bool],
    missing: Sequence[float] | None,
) -> list["ScoreSet"]:
    from traitfuse.datasets.scores import read_scores

    _one_each("an impostor file", impostors, files)
    others: Iterable[Path | None] = impostors or repeat(None)
    sides = zip(files, others, distances, _names(files), strict=False)
    return [
        read_scores(file, impostor=other, distance=distance, missing=missing or (), name=name)
        for file, other, distance, name in sides
    ]


def _names(files: Sequence[Path]) -> list[str]:
    """The shortest that tell the files apart."""
    for names in (
        [file.stem for file in files],
        [file.name for file in files],
        [f"{file.absolute().parent.name}/{file.stem}" for file in files],
    ):
        if len(set(names)) == len(names):
            return names
    return [f"{number}: {file.stem}" for number, file in enumerate(files, 1)]


def _show(as_json: bool, figures: Mapping[str, Any], report: Path | None) -> None:
    from traitfuse.evaluation.score_pages import tables

    for note in figures["notes"]:
        message(note)
    lines = [f"Fused by {figures['method']}"] if "method" in figures else []
    lines += table_lines(tables(figures))
    result(as_json, figures, *lines[:-1], *([f"wrote {report}"] if report else []))
