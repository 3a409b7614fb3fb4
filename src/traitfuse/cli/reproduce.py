"""The command that runs a paper's experiments."""

from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Annotated

import typer

import traitfuse
from traitfuse.cli.arguments import Cropped, Dpi, Json, Pattern, TraitName
from traitfuse.cli.lasting import Epochs, lasting_progress
from traitfuse.cli.output import result, table_lines
from traitfuse.core.errors import BadInput, unknown
from traitfuse.core.files import make_folder

app = typer.Typer()

PAPERS = ("hybrid-fusion", "hand-network", "associative-memory")
DATA_HELP = "A CSV manifest, or a folder of images. hand-network sets several side by side."
ROWS_HELP = "hand-network's rows or tables to run, with commas between. [default: all]"


@app.command()
def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help=" or ".join(PAPERS) + ".")],
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help=DATA_HELP)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")],
    rows: Annotated[str | None, typer.Option(metavar="NAMES", help=ROWS_HELP)] = None,
    epochs: Epochs = None,
    pattern: Pattern = None,
    trait: TraitName = None,
    cropped: Cropped = False,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Run a paper's experiments on a data set, and report our figures beside its own."""
    if paper not in PAPERS:
        raise BadInput(unknown("paper", paper, PAPERS))
    dataset, *others = (
        traitfuse.Dataset.open(each, pattern=pattern, trait=trait, cropped=cropped, dpi=dpi)
        for each in data
    )
    study = import_module(f"traitfuse.reproduce.{paper.replace('-', '_')}")
    names = None if rows is None else [name.strip().lower() for name in rows.split(",")]
    given = {"others": others or None, "rows": names, "epochs": epochs}
    options = {name: value for name, value in given.items() if value is not None}
    if spare := options.keys() - signature(study.reproduce).parameters:
        what = "second data set" if "others" in spare else f"--{min(spare)}"
        raise BadInput(f"{paper} takes no {what}")
    with lasting_progress() as progress:
        figures = study.reproduce(dataset, make_folder(out), progress=progress, **options)
    lines = *table_lines(study.tables(figures)), *figures.get("notes", ())
    result(json, figures, *lines, figures["verdict"], f"wrote {out / 'report.html'}")
