"""What the routes share. Whatever must outlast a request is in the store, not here."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.requests import Request

from traitfuse.core.compute import cores
from traitfuse.gallery import Gallery
from traitfuse.service.errors import Refusal
from traitfuse.service.settings import Settings
from traitfuse.storage.access import Token, Tokens
from traitfuse.storage.throttle import FAILURES, WAIT, Rule, Throttle

Result = TypeVar("Result")

CLERKS = 4


class Service:
    def __init__(self, gallery: Gallery, settings: Settings) -> None:
        self.gallery, self.settings = gallery, settings
        database, searches = gallery.store.database, settings.failed_searches
        self.tokens = Tokens(database)
        self.verifications = Throttle(database, Rule())
        # Were these counted in a row, a thief's own hand would clear them.
        self.searches = Throttle(database, Rule(searches, FAILURES * WAIT / searches, False))
        self.deduping = threading.Lock()
        # One more worker than cores, to run while another waits for the store.
        self.workers = ThreadPoolExecutor(cores() + 1, "worker")
        self.clerks = ThreadPoolExecutor(CLERKS, "clerk")
        """For work without images, which should not queue behind them."""
        self.prober = ThreadPoolExecutor(1, "prober")
        """For readiness, which anyone may ask."""

    def policy(self, admin: bool, **asked: float | None) -> dict[str, Any]:
        """Even a stricter setting is refused to a match-only token, as it would reveal a score."""
        own = {name: getattr(self.settings, name) for name in asked}
        changed = {name: value for name, value in asked.items() if value not in (None, own[name])}
        if changed and not admin:
            raise Refusal("not_allowed", f"only an admin token may set {' or '.join(changed)}")
        return own | changed

    def close(self) -> None:
        for pool in (self.workers, self.clerks, self.prober):
            pool.shutdown()


async def on(pool: Executor, work: Callable[[], Result]) -> Result:
    return await asyncio.get_running_loop().run_in_executor(pool, work)


def of(request: Request) -> tuple[Service, Token]:
    """The service, and the token that the gate let in."""
    return request.app.state.service, request.scope["token"]
