"""An index in memory, which narrows a gallery to the few subjects that are worth comparing."""

from traitfuse.search.index import Index, sketch
from traitfuse.search.ranking import Sifted, shortlist

__all__ = ["Index", "Sifted", "shortlist", "sketch"]
