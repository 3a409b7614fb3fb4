"""Parts: one image of one trait at one position, and how users name them."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from traitfuse.core.errors import AcquisitionError, BadInput, unknown
from traitfuse.core.limits import MAX_DPI, MAX_NAME, MAX_PARTS, MIN_DPI

if TYPE_CHECKING:
    from PIL.Image import Image

    from traitfuse.core.arrays import Array

TRAIT_NAMES = ("palmprint", "palm_vein", "finger_vein", "fingerprint", "face")

Source: TypeAlias = "str | os.PathLike[str] | bytes | Array | Image"
Parts: TypeAlias = "Mapping[str, Source | list[Any] | tuple[Source, ...]] | Sequence[Part]"


class Slot(NamedTuple):
    """A trait at a position. Only parts of the same slot are compared."""

    trait: str
    position: str = ""

    def __str__(self) -> str:
        return f"{self.trait}.{self.position}" if self.position else self.trait

    @classmethod
    def of(cls, trait: str, position: str = "") -> "Slot":
        """From names as people type them: `Palm Vein` is `palm_vein`."""
        return cls(
            trait_name(trait), position.strip() and plain(checked_name(position, "position"))
        )


@dataclass(frozen=True)
class Part:
    slot: Slot
    source: Source
    cropped: bool = False
    dpi: float | None = None

    def __post_init__(self) -> None:
        low, high = MIN_DPI, MAX_DPI
        if self.dpi is not None and not (isinstance(self.dpi, Real) and low <= self.dpi <= high):
            raise BadInput(f"a dpi of {self.dpi!r} is not a number between {low} and {high}")

    @classmethod
    def of(cls, key: str, source: Source, dpi: float | None = None) -> "Part":
        """From a key of the form `trait[.position][:cropped]`."""
        if not isinstance(key, str):
            raise BadInput(f"a part's key is text such as 'palmprint:cropped', not {key!r}")
        name, marked, mark = key.partition(":")
        if marked and plain(mark) != "cropped":
            raise BadInput(f"in {key!r}, only 'cropped' may follow the colon")
        trait, _, position = name.partition(".")
        return cls(Slot.of(trait, position), source, bool(marked), dpi)

    @property
    def label(self) -> str:
        """Names the part in a message."""
        if isinstance(self.source, str | os.PathLike):
            return f"{self.slot} ({os.fspath(self.source)})"
        return str(self.slot)

    def named(self, error: AcquisitionError) -> AcquisitionError:
        """With a message that starts with the label."""
        return type(error)(f"{self.label}: {error}")

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except AcquisitionError as cause:
            raise self.named(cause) from None


def plain(word: str) -> str:
    """Lower case, with underscores between the words."""
    return re.sub(r"[\s_-]+", "_", word.strip().casefold())


def trait_name(word: str) -> str:
    for name in TRAIT_NAMES:
        if plain(word).replace("_", "") == name.replace("_", ""):
            return name
    raise BadInput(unknown("trait", word.strip().lower(), TRAIT_NAMES))


def checked_name(name: str, kind: str = "subject") -> str:
    """A name without its outer spaces, in the one Unicode form that keyboards give."""
    if not isinstance(name, str):
        raise BadInput(f"a {kind}'s name is text, not {type(name).__name__}")
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= MAX_NAME:
        raise BadInput(f"a {kind}'s name has 1 to {MAX_NAME} characters, not {len(name)}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise BadInput(f"the {kind} name {name!r} holds a control character or is not Unicode")
    return name


def check_count(value: object, name: str, least: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise BadInput(f"{name} is a whole number from {least} up, not {value!r}")


def as_parts(given: Parts) -> list[Part]:
    """The parts of one capture, from a mapping of keys to images or lists of images."""
    if isinstance(given, Mapping):
        if empty := [
            key for key, own in given.items() if isinstance(own, list | tuple) and not own
        ]:
            raise BadInput(f"the list of images for {empty[0]!r} is empty")
        parts = [
            Part.of(key, source)
            for key, value in given.items()
            for source in (value if isinstance(value, list | tuple) else [value])
        ]
    elif isinstance(given, list | tuple) and all(isinstance(part, Part) for part in given):
        parts = list(given)
    else:
        raise BadInput("give the parts as a mapping, such as {'palm_vein': 'hand.png'}")
    if not 0 < len(parts) <= MAX_PARTS:
        raise BadInput(f"a capture has 1 to {MAX_PARTS} parts, not {len(parts)}")
    return parts


def natural(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts 2 before 10."""
    pieces = re.split(r"([0-9]+)", text.casefold())
    numbers = [(len(piece.lstrip("0")), piece.lstrip("0")) for piece in pieces]
    return [numbers[k] if k % 2 else piece for k, piece in enumerate(pieces)], text
