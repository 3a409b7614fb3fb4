"""Enrolled people, and decisions about them."""

from traitfuse.gallery.decision import Decision, compare
from traitfuse.gallery.duplicates import DuplicatePair
from traitfuse.gallery.gallery import Enrolment, Gallery
from traitfuse.gallery.importing import Imported, import_dataset
from traitfuse.gallery.info import Info
from traitfuse.gallery.searching import Candidate, Search
from traitfuse.storage import Event

__all__ = [
    "Candidate",
    "Decision",
    "DuplicatePair",
    "Enrolment",
    "Event",
    "Gallery",
    "Imported",
    "Info",
    "Search",
    "compare",
    "import_dataset",
]
