"""Commands that look after a gallery."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import traitfuse
from traitfuse.cli.arguments import GalleryArgument, Json
from traitfuse.cli.output import message, progress_bar, result, table

if TYPE_CHECKING:
    from traitfuse.storage.ledger import Ledger

app = typer.Typer()


def ledger(location: str) -> "Ledger":
    from traitfuse.storage import Store
    from traitfuse.storage.ledger import Ledger

    return Ledger(Store(location, None, None))


def key_notice(gallery: "Ledger") -> str:
    return f"It opens only with the key file {gallery.key_file}, which needs its own backup."


@app.command()
def info(gallery: GalleryArgument, json: Json = False) -> None:
    """Show a gallery's size, model and thresholds, and the evidence for them."""
    with traitfuse.Gallery.open(gallery) as opened:
        found, key_file = opened.info(), str(opened.key_file)
    facts = [
        ("subjects", str(found.subjects)),
        ("samples", ", ".join(f"{part} ({count})" for part, count in found.samples.items())),
        ("model", found.model + "; an upgrade is not finished" * found.upgrading),
        ("format", str(found.format)),
        ("key file", key_file),
        ("thresholds", ", ".join(f"{name} {v:.2f}" for name, v in found.thresholds.items())),
    ]
    header = ("trait", "matcher", "stranger pairs", "FMR at 2", "at 3", "at 4", "scale", "4 needs")
    evidence = [
        (
            trait,
            own.matcher,
            str(own.impostor_pairs - own.set_aside),
            *(f"{rate:.1e}" if rate else "0" for rate in own.fmr_at_score.values()),
            own.scale,
            f"{own.needed_for_4:.2f}",
        )
        for trait, own in found.evidence.items()
    ]
    lines = [*table(facts), *(["", *table([header, *evidence])] if evidence else [])]
    result(json, {**asdict(found), "key_file": key_file}, *lines)


@app.command()
def audit(
    gallery: GalleryArgument,
    subject: Annotated[str | None, typer.Option(help="Only this person's entries.")] = None,
    before: Annotated[int | None, typer.Option(help="Only entries older than this id.")] = None,
    limit: Annotated[int, typer.Option(help="How many entries to show.")] = 100,
    json: Json = False,
) -> None:
    """Show the latest enrolments, deletions and decisions."""
    with ledger(gallery) as opened:
        found = opened.audit(subject=subject, before=before, limit=limit)
    events = [{**asdict(e), "time": e.time.isoformat(timespec="seconds")} for e in found]
    rows = [[str(value or "-") for value in event.values()] for event in events]
    result(json, {"events": events}, *table(rows))


@app.command()
def backup(
    gallery: GalleryArgument,
    target: Annotated[
        str, typer.Argument(metavar="FILE", help="A new file, or the URL of an empty database.")
    ],
    json: Json = False,
) -> None:
    """Copy a gallery, still encrypted. It may be in use."""
    with ledger(gallery) as opened, progress_bar() as progress:
        name = opened.backup(target, progress=progress)
    message(f"The copy holds no key. {key_notice(opened)}")
    result(json, {"backup": name, "key_file": str(opened.key_file)}, f"wrote {name}")


@app.command()
def rekey(gallery: GalleryArgument, json: Json = False) -> None:
    """Encrypt a gallery under a new key. It may be in use; old keys are kept for old backups."""
    with ledger(gallery) as opened, progress_bar() as progress:
        opened.rekey(progress=progress)
    message(f"The key file {opened.key_file} has a new key, so it needs a new backup.")
    result(json, {"key_file": str(opened.key_file)}, "sealed the gallery under a new key")


@app.command()
def upgrade(
    gallery: GalleryArgument,
    model: Annotated[
        Path | None,
        typer.Option(help="The new model. Without one, an unfinished upgrade is given up."),
    ] = None,
    json: Json = False,
) -> None:
    """Encode everyone again for another model. It may be in use; run it again to resume."""
    with traitfuse.Gallery.open(gallery) as opened, progress_bar() as progress:
        count = opened.upgrade(model or opened.recognizer, progress=progress)
        name = opened.recognizer.name
    result(
        json, {"model": name, "encoded": count}, f"the model is {name}; encoded {count} subjects"
    )
