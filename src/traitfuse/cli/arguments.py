"""Arguments and options that several commands share."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from traitfuse.core.errors import BadInput
from traitfuse.core.parts import Part

if TYPE_CHECKING:
    from traitfuse.cluster import Cluster

PART_FORM = "trait[.position][:cropped]=path"

GalleryArgument = Annotated[
    str, Argument(metavar="GALLERY", help="A file, or a postgresql:// URL.")
]
Subject = Annotated[str, Argument(metavar="SUBJECT", help="The person's name or number.")]
PartList = Annotated[list[str], Argument(metavar="PART...", help=f"Each is {PART_FORM}.")]
Data = Annotated[Path, Argument(metavar="DATA", help="A CSV manifest, or a folder of images.")]

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Model = Annotated[Path | None, Option(help="A model file that `train` wrote.")]
Fmr = Annotated[float, Option(help="The largest chance that a stranger is accepted.")]
Fpir = Annotated[float, Option(help="The largest chance that a stranger is named.")]
MinTraits = Annotated[
    int | None,
    Option(
        help="Traits that must each support a match. [default: 2, or 1 if only one is enrolled]"
    ),
]
Pattern = Annotated[
    str | None, Option(help="A folder's layout, such as {subject}/{position}_{sample}.bmp.")
]
TraitName = Annotated[str | None, Option(help="The images' trait, where DATA does not say.")]
Cropped = Annotated[
    bool, Option("--cropped", help="The images are already regions, where DATA does not say.")
]
AllowDuplicate = Annotated[
    bool,
    Option(
        "--allow-duplicate",
        help="Take a person who matches another subject, or a sample that does not match its own.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Use this Dask scheduler's workers: on loopback, or tls://."),
]
Dpi = Annotated[float | None, Option(help="The resolution of fingerprint images.")]


def connected(
    scheduler: str | None, patience: float | None = None
) -> "Cluster | nullcontext[None]":
    if scheduler is None:
        return nullcontext()
    from traitfuse.cluster import Cluster

    return Cluster(scheduler, patience=patience)


def is_part(word: str) -> bool:
    try:
        return bool(parse_parts([word], None))
    except BadInput:
        return False


def parse_parts(words: Sequence[str], dpi: float | None) -> list[Part]:
    parts = []
    for word in words:
        key, _, path = word.partition("=")
        if not path:
            raise BadInput(f"{word!r} is not a part; write {PART_FORM}, such as palm_vein=hand.png")
        # Some shells leave a ~ that follows = as it is.
        parts.append(Part.of(key, Path(path).expanduser() if path[:2] == "~/" else path, dpi))
    return parts
