"""One image of a data set, from a manifest's row or from the fields of its path."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Self

from traitfuse.core.errors import BadInput
from traitfuse.core.parts import Part, Slot, checked_name

FIELDS = ("subject", "trait", "position", "session", "sample", "cropped", "dpi")
YES, NO = ("yes", "true", "1", "y"), ("no", "false", "0", "n", "")
DPI_FORM = re.compile(r"\d+([.,]\d{1,2})?|\d{3,}[.,]\d+|\d([.,]\d+)?[eE]\+?\d+")  # not 1,000


@dataclass(frozen=True)
class Entry:
    subject: str
    session: str
    sample: str
    """Empty where it is not given."""
    part: Part
    extra: Mapping[str, str]
    """Any other fields, such as the sensor."""

    @classmethod
    def of(cls, fields: Mapping[str, str], path: Path) -> Self:
        fields = {name: unicodedata.normalize("NFC", value) for name, value in fields.items()}
        subject, trait, position, *numbers = (fields.get(name, "").strip() for name in FIELDS[:-1])
        numbers = [unicodedata.normalize("NFKC", n) for n in numbers]  # such as full-width digits
        # A column with a gap is written as floats by many programs.
        session, sample, cropped = (re.sub(r"^([0-9]+)[.,]0+$", r"\1", n) for n in numbers)
        dpi = fields.get("dpi", "").strip()
        if cropped.casefold() not in YES + NO:
            raise BadInput(f"cropped is yes or no, not {cropped!r}")
        if dpi and not DPI_FORM.fullmatch(dpi):
            raise BadInput(f"dpi is a plain number such as 500, not {dpi!r}")
        resolution = float(dpi.replace(",", ".")) if dpi else None
        part = Part(Slot.of(trait, position), path, cropped.casefold() in YES, resolution)
        extra = {name: value for name, value in fields.items() if name not in (*FIELDS, "path")}
        return cls(checked_name(subject), session or "1", sample, part, extra)


def meant_field(name: str, fields: Collection[str]) -> str | None:
    """The field that `name` misspells or cuts short."""
    for field in fields:
        if sorted(name) == sorted(field) or (len(name) > 2 and field.startswith(name)):
            return field
    return next(iter(get_close_matches(name, fields, n=1, cutoff=0.8)), None)


def joined_name(fields: Iterable[str]) -> str:
    """The fields with slashes between them, and any slash of their own percent-encoded."""
    return "/".join(field.replace("%", "%25").replace("/", "%2F") for field in fields)
