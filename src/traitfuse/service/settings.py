"""The service's policy and limits. docs/service.md states the same numbers."""

from dataclasses import dataclass

from traitfuse.core.limits import MAX_BODY_BYTES, MAX_BODY_PIXELS
from traitfuse.core.parts import check_count
from traitfuse.fusion.scale import threshold
from traitfuse.gallery.decision import DEFAULT_FMR, check_min_traits
from traitfuse.gallery.searching import DEFAULT_FPIR
from traitfuse.storage.throttle import FAILURES


@dataclass(frozen=True)
class Settings:
    fmr: float = DEFAULT_FMR
    fpir: float = DEFAULT_FPIR
    min_traits: int | None = None
    failed_searches: int = FAILURES
    """How many a token may make at once. It regains them all in 150 seconds."""

    body_bytes: int = MAX_BODY_BYTES
    pixels: int = MAX_BODY_PIXELS
    """Of all the images in one request."""
    requests: int = 128
    """Running and waiting. More would trade the time of an answer for fewer refusals."""
    held_bytes: int = 512 * 2**20
    """Of the bodies of all those requests."""
    connections: int = 900  # below the usual limit of 1,024 open files
    pause_seconds: float = 10.0
    """The longest silence within a body."""
    body_seconds: float = 60.0
    idle_seconds: int = 20
    """For a connection to bring the headers of its next request."""

    def __post_init__(self) -> None:
        threshold(self.fmr, "fmr")
        threshold(self.fpir, "fpir")
        check_min_traits(self.min_traits)
        check_count(self.failed_searches, "failed_searches")
