"""Commands on whole data sets."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import traitfuse
from traitfuse.cli.arguments import (
    Cropped,
    Data,
    Dpi,
    Json,
    Model,
    Pattern,
    Scheduler,
    TraitName,
    connected,
)
from traitfuse.cli.lasting import Epochs, lasting_progress
from traitfuse.cli.output import message, result, table
from traitfuse.core.errors import BadInput
from traitfuse.core.files import make_folder, refuse_inputs, refuse_precious
from traitfuse.core.progress import silent

app = typer.Typer()

RECIPE_HELP = "A built-in recipe's name, or a TOML file."


@app.command()
def evaluate(
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report.")],
    recipe: Annotated[str | None, Option(help=RECIPE_HELP)] = None,
    model: Model = None,
    pairs: Annotated[
        str | None,
        Option(metavar="all|cross-session", help="[default: cross-session, if there are several]"),
    ] = None,
    save_scores: Annotated[bool, Option("--save-scores", help="Write scores.npz too.")] = False,
    closed_set: Annotated[
        bool, Option("--closed-set", help="Allow subjects that the model was trained on.")
    ] = False,
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Keep sealed templates here, and resume from them.")
    ] = None,
    thumbnails: Annotated[
        bool, Option("--thumbnails", help="Show the worst pairs' images, which are personal data.")
    ] = False,
    scheduler: Scheduler = None,
    pattern: Pattern = None,
    trait: TraitName = None,
    cropped: Cropped = False,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Measure error rates on a data set, and write a report."""
    dataset = traitfuse.Dataset.open(data, pattern=pattern, trait=trait, cropped=cropped, dpi=dpi)
    make_folder(out)
    with connected(scheduler) as cluster, lasting_progress() as progress:
        evaluation = traitfuse.evaluate(
            dataset,
            recipe=recipe,
            model=model,
            pairs=pairs,
            keep_scores=save_scores,
            closed_set=closed_set,
            cache=cache,
            thumbnails=thumbnails,
            cluster=cluster,
            progress=progress,
        )
    report, figures = evaluation.save(out), evaluation.figures()
    if failures := evaluation.failures:
        message(f"{len(failures)} images failed, such as {failures[0].path}: {failures[0].reason}")
    result(json, figures, *summary(figures), f"wrote {report}")


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    recipe: Annotated[str, Option(help=RECIPE_HELP)] = "default",
    epochs: Epochs = None,
    pattern: Pattern = None,
    trait: TraitName = None,
    cropped: Cropped = False,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Fit a recipe to a data set. The default recipe adapts to its sensor.

    A network keeps checkpoints in the folder MODEL.checkpoints. After a kill, the same command
    resumes from them.
    """
    from traitfuse.training.networks import clear_checkpoints, is_first_process

    dataset = traitfuse.Dataset.open(data, pattern=pattern, trait=trait, cropped=cropped, dpi=dpi)
    if out.is_dir():
        raise BadInput(f"{out} is a folder; the model needs a file of its own")
    refuse_inputs(out, [data, recipe, *(p.source for each in dataset.captures for p in each.parts)])
    refuse_precious(out)  # now, and not after the training
    checkpoints = make_folder(out.parent) / f"{out.name}.checkpoints"
    with lasting_progress() if is_first_process() else nullcontext(silent) as progress:
        model = traitfuse.train(
            dataset, recipe=recipe, epochs=epochs, checkpoints=checkpoints, progress=progress
        )
    if is_first_process():
        model.save(out)
        clear_checkpoints(checkpoints)
        fields = {"model": str(out), "traits": dataset.traits, "subjects": len(dataset.subjects)}
        result(json, fields, f"wrote {out}")


def summary(figures: Mapping[str, Any]) -> list[str]:
    from traitfuse.evaluation.report import percent

    columns = {
        "failed images": "failure_to_acquire",
        "EER": "eer",
        "FNMR at score 4": "fnmr_at_score_4",
        "FMR at score 4": "fmr_at_score_4",
        "rank 1": "rank_1",
    }
    rows = [
        (name, *(percent(row[key]) for key in columns.values()))
        for name, row in figures["systems"].items()
    ]
    counts = "{subjects:,} subjects, {pairs} pairs: {genuine:,} genuine, {impostor:,} impostor"
    return [counts.format_map(figures), *figures["notes"], *table([("", *columns), *rows])]
