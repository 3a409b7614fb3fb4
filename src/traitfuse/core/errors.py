"""Every error that a user can cause."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class TraitfuseError(Exception):
    """The base of all errors that come from input, not from a fault in traitfuse."""


class BadInput(TraitfuseError):
    """An argument, manifest, recipe or model that cannot be used as it is."""


class Conflict(BadInput):
    """Enrolments that a collective matcher cannot hold together."""

    def __init__(self, reason: str, between: Sequence[int] = ()) -> None:
        super().__init__(reason)
        self.between = between
        """The numbers of their owners."""


class Duplicate(BadInput):
    """An enrolment of someone who is already enrolled under another name."""

    def __init__(self, reason: str, subjects: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.subjects = subjects
        """Whom the newcomer matches, best first."""


class Mismatch(BadInput):
    """A sample that does not match the subject's others."""


class MissingExtra(TraitfuseError):
    """An optional dependency is not installed."""


class AcquisitionError(TraitfuseError):
    """An image gave no template. Evaluations count this as a failure to acquire."""


class BadImage(AcquisitionError):
    """A file or array that is not a readable image."""


class NoTraitFound(AcquisitionError):
    """A readable image that does not show the trait well enough to use."""


class UnknownSubject(TraitfuseError):
    """The gallery holds nobody of that name."""


class GalleryError(TraitfuseError):
    """A gallery that is missing, damaged, or cannot be opened with this key or model."""


class StorageFailure(TraitfuseError):
    """The disk or the database failed. The input was not at fault, and nothing was changed."""


class SearchUnavailable(StorageFailure):
    """A part of the index is out of reach, so that a search could miss someone. Try again."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `kind`, and offer the nearest valid one."""
    choices = sorted(valid)
    nearest = get_close_matches(name.casefold(), choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {kind} {name!r}; {hint}"
