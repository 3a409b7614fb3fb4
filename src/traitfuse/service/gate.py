"""What every request passes first: its token, its role, and the limits on load and bodies."""

import asyncio
import time
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from traitfuse.service.errors import Refusal, answer
from traitfuse.service.monitoring import Monitor
from traitfuse.service.state import Service, on
from traitfuse.storage.access import Token

# Every other path needs an admin, so a new route starts closed.
OPEN = frozenset({"/", "/health", "/ready", "/openapi.json", "/docs"})
STATIC = "/static"
FOR_MATCHING = frozenset({"/verify", "/identify", "/inspect", "/whoami"})

LINGER = 5.0  # s for which a refused body is thrown away, so that its sender gets to read why
HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
]


class Gate:
    def __init__(self, app: ASGIApp, service: Service, monitor: Monitor) -> None:
        self.app, self.service, self.monitor = app, service, monitor
        self.requests = self.held_bytes = 0
        monitor.running.set_function(lambda: self.requests)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        exchange = _Exchange(self, scope, receive, send)
        try:
            if scope["path"] in OPEN or scope["path"].startswith(f"{STATIC}/"):
                await self.app(scope, exchange.receive, exchange.send)
            else:
                await self._guarded(scope, exchange)
        except Exception as error:
            response = answer(error, admin="token" in scope and scope["token"].role == "admin")
            if not exchange.status:
                await response(scope, exchange.receive, exchange.send)
        finally:
            self.held_bytes -= exchange.received
            self.monitor.record(scope, exchange.status, time.monotonic() - exchange.start)
        return None

    async def _guarded(self, scope: Scope, exchange: "_Exchange") -> None:
        if self.requests >= self.service.settings.requests:
            raise Refusal("overloaded", "too many requests are waiting; try again")
        self.requests += 1
        try:
            scope["token"] = token = await self._token(exchange.headers)
            if token.role != "admin" and scope["path"] not in FOR_MATCHING:
                raise Refusal("not_allowed", "this needs an admin token")
            exchange.check_size(exchange.length)
            await self.app(scope, exchange.receive, exchange.send)
        finally:
            self.requests -= 1

    async def _token(self, headers: Headers) -> Token:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal("no_token", "send the header 'Authorization: Bearer TOKEN'")
        token = await on(self.service.clerks, lambda: self.service.tokens.holder(secret.strip()))
        if token is None:
            raise Refusal("no_token", "the token is wrong, or has been revoked")
        return token


class _Exchange:
    """One request's body, as it comes within the limits, and its response."""

    def __init__(self, gate: Gate, scope: Scope, receive: Receive, send: Send) -> None:
        self._gate, self._receive, self._send = gate, receive, send
        self._settings = gate.service.settings
        self.headers, self.start = Headers(scope=scope), time.monotonic()
        self.length = int(self.headers.get("content-length", 0))
        self._unread = self.length > 0 or "transfer-encoding" in self.headers
        self.received = self.status = 0

    def check_size(self, size: int) -> None:
        if size > (limit := self._settings.body_bytes):
            raise Refusal("too_large", f"the body is larger than the limit of {limit:,} bytes")

    async def receive(self) -> Message:
        left = self.start + self._settings.body_seconds - time.monotonic()
        try:
            async with asyncio.timeout(min(left, self._settings.pause_seconds)):
                message = await self._next()
        except TimeoutError:
            raise Refusal("too_slow", "the body stalled, or came too slowly") from None
        if message["type"] == "http.disconnect":
            raise Refusal("bad_request", "the connection closed before the body's end")
        size = len(message.get("body", b""))
        self.received += size
        self._gate.held_bytes += size
        self.check_size(self.received)
        if self._gate.held_bytes > self._settings.held_bytes:
            raise Refusal("overloaded", "too many uploads are waiting; try again")
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            closing = [(b"connection", b"close")] if self._unread else []
            message["headers"] = [*message["headers"], *HEADERS, *closing]
        elif self._unread and not message.get("more_body"):
            # Closing on unread data resets the connection, and the answer may be lost with it.
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(LINGER):
                    while self._unread:
                        await self._next()
            message = {"type": "http.response.body"}
        await self._send(message)

    async def _next(self) -> Message:
        message = await self._receive()
        self._unread = message.get("more_body", False)
        return message
