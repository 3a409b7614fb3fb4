"""Recognise people from several biometric traits at once, with known error rates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from traitfuse.core.errors import (
    AcquisitionError,
    BadImage,
    BadInput,
    Duplicate,
    GalleryError,
    Mismatch,
    MissingExtra,
    NoTraitFound,
    SearchUnavailable,
    StorageFailure,
    TraitfuseError,
    UnknownSubject,
)

if TYPE_CHECKING:
    from traitfuse.core.parts import Part
    from traitfuse.datasets import Dataset
    from traitfuse.evaluation import Evaluation, evaluate
    from traitfuse.gallery import Decision, Gallery, Search, compare, import_dataset
    from traitfuse.recognizer import Recipe, Recognizer
    from traitfuse.recognizer.exporting import export_minutiae
    from traitfuse.training import train

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "core.parts": ("Part",),
    "datasets": ("Dataset",),
    "evaluation": ("Evaluation", "evaluate"),
    "gallery": ("Decision", "Gallery", "Search", "compare", "import_dataset"),
    "recognizer": ("Recipe", "Recognizer"),
    "recognizer.exporting": ("export_minutiae",),
    "training": ("train",),
}

__all__ = [
    "AcquisitionError",
    "BadImage",
    "BadInput",
    "Dataset",
    "Decision",
    "Duplicate",
    "Evaluation",
    "Gallery",
    "GalleryError",
    "Mismatch",
    "MissingExtra",
    "NoTraitFound",
    "Part",
    "Recipe",
    "Recognizer",
    "Search",
    "SearchUnavailable",
    "StorageFailure",
    "TraitfuseError",
    "UnknownSubject",
    "compare",
    "evaluate",
    "export_minutiae",
    "import_dataset",
    "train",
]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module(f"{__name__}.metrics")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
