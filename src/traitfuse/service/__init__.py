"""A gallery over HTTP, with a console."""

from traitfuse.service.app import create_app
from traitfuse.service.settings import Settings

__all__ = ["Settings", "create_app"]
