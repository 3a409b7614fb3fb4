"""The pieces that an image passes through: scan, trait, region, matcher, template."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats, Picture

if TYPE_CHECKING:
    from traitfuse.core.settings import Settings

NO_PIXELS = np.zeros((0, 0), np.uint8)


@dataclass(frozen=True)
class Scan:
    """A decoded image, with what is known about it."""

    picture: Picture
    cropped: bool = False
    """The image is already the region of interest."""
    dpi: float | None = None
    """Of `picture`, where the user or a believable tag gives it."""
    minutiae: Array | None = None
    """Given by an ISO or ANSI record in place of an image. The picture is then empty."""


@dataclass(frozen=True)
class Region:
    """The part of an image that shows a trait, brought to a common pose and scale."""

    pixels: Bytes
    quality: float
    """From 0, barely usable, to 1."""
    outline: Floats | None = None
    """The region's border in the picture, as (x, y) points, for drawing."""
    minutiae: Array | None = None
    """A fingerprint known by its minutiae alone. There are then no pixels."""
    reversible: bool = False
    """The region may lie the other way round, turned by half a circle."""
    trait: str = ""
    """Filled in by the recognizer, for matchers that serve any trait."""
    parts: tuple["Region", ...] = ()
    """In a channel that joins several parts, their regions. There are then no pixels."""

    @classmethod
    def joining(cls, parts: Sequence["Region"]) -> Self:
        return cls(NO_PIXELS, min(part.quality for part in parts), parts=tuple(parts))

    @property
    def members(self) -> tuple["Region", ...]:
        """Its parts, or else itself."""
        return self.parts or (self,)

    @property
    def imaged(self) -> bool:
        """No member is a bare minutiae record."""
        return all(member.pixels.size for member in self.members)


@dataclass(frozen=True)
class Trait:
    """One kind of biometric evidence."""

    name: str
    locate: Callable[[Scan], Region]
    """Raises `NoTraitFound` with the reason."""
    site: str
    """Traits of one site show the same skin, so they are not independent evidence."""


class Matcher(ABC):
    """Turns regions into templates, and compares them. Immutable, and safe between threads."""

    settings: "Settings"
    """Every setting, so that a model does not change when a default does."""
    traits: tuple[str, ...] = ()
    """The only traits that it can match, if it is made for some."""
    joins = False
    """It takes regions that have `parts`."""
    holds_samples = False
    """The fitted state is biometric data, so its model file is sealed."""
    collective = False
    """Scores depend on who else is enrolled, through `among`."""

    @abstractmethod
    def __init__(self, settings: Mapping[str, Any], state: Mapping[str, Array]) -> None:
        """From a recipe's settings and what `state` gave, if anything. Raises `BadInput`."""

    @abstractmethod
    def encode(self, region: Region) -> Bytes:
        """A template: one row of bytes, of the same length for every region."""

    @abstractmethod
    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        """Raw scores for stacked templates, probes × references. Higher is more alike.

        A pair's score never depends on the other templates. Runs on one thread, without the GIL.
        """

    @abstractmethod
    def draw(self, region: Region) -> Mapping[str, Bytes]:
        """Titled pictures, grey or RGB, of the steps from region to template."""

    def fit(self, regions: Sequence[Region], classes: Sequence[str]) -> Self:
        """A copy that is adapted to these regions. Those of one class show the same body part."""
        return self

    def state(self) -> Mapping[str, Array]:
        """What `fit` learned, for the model file."""
        return {}

    def among(self, enrolled: Bytes, owners: Array) -> Self:
        """A copy that is solved for a whole gallery. Raises `BadInput` if it cannot hold them."""
        return self

    def sieve(self) -> "Sieve":
        """How a search finds the references that are worth comparing."""
        return Sieve(self)


class Sieve:
    """A matcher's part in a search: scan every row, then look closer at the best.

    This one serves any matcher, by comparing whole templates. A page is the room for a multiple of
    512 sketches, rows × length, which a sieve may lay out as it likes. No row's score depends on
    its place or on other rows. Immutable, and safe between threads.
    """

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher

    def sketch(self, template: Bytes) -> bytes:
        """What the index keeps of a reference, of one length. Empty if that is the template.

        Galleries store sketches, so changing how one is made needs a migration.
        """
        return b""

    def lay(self, page: Bytes, places: Array, sketches: Bytes) -> None:
        """Write sketches at rising places. Writing zeros leaves nothing of what was there."""
        page[places] = sketches

    def quotas(self, template: Bytes, population: int) -> tuple[int, int]:
        """For this probe, how many subjects earn only the closer look, and how many the matcher.

        More find weaker mates, but each finalist is read from the database.
        """
        return 0, 16 + int(0.08 * population**0.5)

    def prepare(self, template: Bytes, population: int) -> Any:
        """The probe, as `scan` and `look` take it."""
        return template

    def scan(self, probe: Any, page: Bytes, count: int) -> Floats:
        """Scores for a page's first rows. Higher is more alike."""
        return np.asarray(np.fmax(self.matcher.compare(probe[None], page[:count])[0], -np.inf))

    def look(self, probe: Any, page: Bytes, places: Array) -> Floats:
        """Better scores than the scan's, for some rows. Needed only if `quotas` asks for it."""
        raise NotImplementedError
