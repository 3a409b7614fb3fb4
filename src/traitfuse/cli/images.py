"""Commands on single images."""

from pathlib import Path
from typing import Annotated

import typer

import traitfuse
from traitfuse.cli.arguments import PART_FORM, Dpi, Fmr, Json, Model, PartList, is_part, parse_parts
from traitfuse.cli.galleries import finish_with
from traitfuse.cli.output import EXIT_BAD_INPUT, message, result, table
from traitfuse.core.files import refuse_inputs, write_bytes
from traitfuse.core.parts import as_parts

app = typer.Typer()

OnePart = Annotated[str, typer.Argument(metavar="PART", help=PART_FORM)]


@app.command()
def inspect(
    parts: PartList,
    out: Annotated[Path, typer.Option(metavar="PICTURE", help="The picture to write.")],
    model: Model = None,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Draw the region found in each image, and the code made from it."""
    from traitfuse.recognizer.inspection import inspect_part, save_sheet

    given = as_parts(parse_parts(parts, dpi))
    refuse_inputs(out, [model, *(part.source for part in given)])
    recognizer = traitfuse.Recognizer.open(model)
    found = [inspect_part(recognizer, part) for part in given]
    save_sheet(found, out)
    fields = [{"part": f.part, "quality": f.quality, "reason": f.reason} for f in found]
    lines = table([(each.part, each.verdict) for each in found])
    result(json, {"parts": fields, "picture": str(out)}, *lines, f"wrote {out}")
    if refused := [each for each in found if each.reason]:
        message("\n".join(f"traitfuse: error: {each.part}: {each.reason}" for each in refused))
        raise typer.Exit(EXIT_BAD_INPUT)


@app.command()
def export_minutiae(
    part: Annotated[
        str, typer.Argument(metavar="PART", help="fingerprint[.position]=path, or a path")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The record to write.")],
    format: Annotated[
        str, typer.Option(help="iso-2005, iso-2011, ansi-2004 or ansi-2009.")
    ] = "iso-2005",
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Write a fingerprint's minutiae as an ISO 19794-2 or ANSI 378 record."""
    [given] = parse_parts([part if is_part(part) else f"fingerprint={part}"], dpi)
    refuse_inputs(out, [given.source])
    write_bytes(out, traitfuse.export_minutiae(given, format), private=True)
    result(json, {"record": str(out), "format": format}, f"wrote {out} as {format}")


@app.command()
def compare(
    first: OnePart,
    second: OnePart,
    fmr: Fmr = 1e-4,
    model: Model = None,
    dpi: Dpi = None,
    json: Json = False,
) -> None:
    """Say whether two images are of one person."""
    one, other = parse_parts([first, second], dpi)
    finish_with(traitfuse.compare([one], [other], fmr=fmr, model=model), json)
