"""Commands that enrol people and decide about them."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import traitfuse
from traitfuse.cli import upkeep
from traitfuse.cli.arguments import (
    AllowDuplicate,
    Cropped,
    Data,
    Dpi,
    Fmr,
    Fpir,
    GalleryArgument,
    Json,
    MinTraits,
    Model,
    PartList,
    Pattern,
    Scheduler,
    Subject,
    TraitName,
    connected,
    is_part,
    parse_parts,
)
from traitfuse.cli.output import EXIT_NO_MATCH, message, part_lines, progress_bar, result, table
from traitfuse.core.errors import BadInput, NoTraitFound
from traitfuse.core.files import is_url
from traitfuse.core.parts import checked_name

if TYPE_CHECKING:
    from traitfuse.cluster import Cluster
    from traitfuse.gallery import Decision, Gallery

app = typer.Typer()
app.add_typer(upkeep.app)


@app.command()
def enrol(
    gallery: GalleryArgument,
    subject: Subject,
    parts: PartList,
    model: Model = None,
    allow_duplicate: AllowDuplicate = False,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Add a person, or more samples of one. Creates the gallery if there is none."""
    if is_part(subject):
        raise BadInput(f"the subject's name is missing: {subject!r} is a part")
    subject, given = checked_name(subject), parse_parts(parts, dpi)
    if not (is_url(gallery) or os.path.lexists(gallery)):  # leave no empty gallery behind
        from traitfuse.gallery.probe import acquire

        recognizer = traitfuse.Recognizer.open(model)
        for part in given:
            if not Path(str(part.source)).is_fifo():  # which can be read only once
                acquire(recognizer, part)
    with open_or_create(gallery, model) as opened:
        done = opened.enrol(subject, given, allow_duplicate=allow_duplicate)
    qualities = table([("", name, f"quality {value:.2f}") for name, value in done.qualities])
    result(json, asdict(done), f"enrolled {done.subject}: {done.added} new samples", *qualities)


@app.command("import")
def import_(
    gallery: GalleryArgument,
    data: Data,
    model: Model = None,
    allow_duplicate: AllowDuplicate = False,
    scheduler: Scheduler = None,
    pattern: Pattern = None,
    trait: TraitName = None,
    cropped: Cropped = False,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Enrol a whole data set. Lists bad images and goes on; safe to run again."""
    dataset = traitfuse.Dataset.open(data, pattern=pattern, trait=trait, cropped=cropped, dpi=dpi)
    with (
        connected(scheduler) as cluster,
        open_or_create(gallery, model, cluster) as opened,
        progress_bar() as progress,
    ):
        done = traitfuse.import_dataset(
            opened, dataset, allow_duplicate=allow_duplicate, progress=progress
        )
    for failure in done.failures:
        message(f"failed: {failure.path}: {failure.reason}")
    for subject in done.skipped:
        message(f"not enrolled: {subject}: too few of their traits have a usable image")
    for refusal in done.refused:
        message(f"refused: {refusal.reason}")
    if not done.subjects:
        raise NoTraitFound(f"nobody in {data} could be enrolled")
    summary = (
        f"{done.added} new samples, {len(done.failures)} failed images, {len(done.refused)} refused"
    )
    result(json, asdict(done), f"imported {done.subjects} subjects: {summary}")


@app.command()
def verify(
    gallery: GalleryArgument,
    subject: Subject,
    parts: PartList,
    fmr: Fmr = 1e-4,
    min_traits: MinTraits = None,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Say whether the parts are this person's."""
    given = parse_parts(parts, dpi)
    with traitfuse.Gallery.open(gallery) as opened:
        decision = opened.verify(subject, given, fmr=fmr, min_traits=min_traits)
    finish_with(decision, json)


@app.command()
def identify(
    gallery: GalleryArgument,
    parts: PartList,
    fpir: Fpir = 1e-3,
    top: Annotated[int, typer.Option(help="How many of the nearest subjects to list.")] = 5,
    min_traits: MinTraits = None,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Say whose the parts are, or that nobody is known."""
    given = parse_parts(parts, dpi)
    with traitfuse.Gallery.open(gallery) as opened:
        search = opened.identify(given, fpir=fpir, top=top, min_traits=min_traits)
    verdict = f"identified {search.subject}" if search else "nobody known"
    nearest = table([("", each.subject, f"{each.score:.2f}") for each in search.candidates])
    lines = [*part_lines(search.parts), *(["nearest subjects:", *nearest] if nearest else [])]
    result(json, asdict(search), f"{verdict}: {search.reason}", *lines)
    raise typer.Exit(0 if search else EXIT_NO_MATCH)


@app.command("list")
def list_(gallery: GalleryArgument, json: Json = False) -> None:
    """List the enrolled people and their parts."""
    with upkeep.ledger(gallery) as opened:
        subjects = opened.subjects()
    fields = [{"subject": subject, "parts": parts} for subject, parts in subjects.items()]
    rows = [
        (subject, ", ".join(f"{name} ({count})" for name, count in parts.items()))
        for subject, parts in subjects.items()
    ]
    result(json, {"subjects": fields}, *table(rows))


@app.command()
def delete(gallery: GalleryArgument, subject: Subject, json: Json = False) -> None:
    """Erase a person from the gallery."""
    with upkeep.ledger(gallery) as opened:
        opened.delete(subject)
    result(json, {"deleted": subject}, f"deleted {subject}")


@app.command()
def dedupe(gallery: GalleryArgument, scheduler: Scheduler = None, json: Json = False) -> None:
    """Find people who are enrolled twice."""
    with (
        connected(scheduler) as cluster,
        traitfuse.Gallery.open(gallery, cluster=cluster) as opened,
        progress_bar() as progress,
    ):
        pairs = opened.dedupe(progress=progress)
    rows = table([("", *pair.subjects, f"{pair.score:.2f}") for pair in pairs])
    fields = {"duplicates": [asdict(pair) for pair in pairs]}
    result(json, fields, f"{len(pairs)} pairs of subjects are one person", *rows)


def finish_with(decision: "Decision", json: bool) -> None:
    verdict = f"{'match' if decision else 'no match'}, score {decision.score:.2f}"
    result(json, asdict(decision), f"{verdict}: {decision.reason}", *part_lines(decision.parts))
    raise typer.Exit(0 if decision else EXIT_NO_MATCH)


def open_or_create(
    location: str, model: Path | None, cluster: "Cluster | None" = None, helpers: int = 0
) -> "Gallery":
    gallery = traitfuse.Gallery.open(
        location, create=True, model=model, cluster=cluster, helpers=helpers
    )
    if gallery.created:
        message(f"created {gallery.store.database.name}. {upkeep.key_notice(gallery)}")
    return gallery
