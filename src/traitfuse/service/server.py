"""Where the service listens, and uvicorn's part in its limits."""

import asyncio
import ipaddress
import logging
import socket
import ssl
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from traitfuse.core.errors import BadInput
from traitfuse.service.errors import Refusal, answer
from traitfuse.service.settings import Settings

SHUTDOWN_SECONDS = 30  # for requests that are under way


@dataclass(frozen=True)
class Endpoint:
    host: str = "127.0.0.1"
    port: int = 8000
    certificate: Path | None = None
    key: Path | None = None
    """Where the certificate's file does not hold it."""
    behind_proxy: bool = False
    """The operator says that a proxy ends TLS."""

    def checked_address(self) -> tuple[socket.AddressFamily, str]:
        if self.key and not self.certificate:
            raise BadInput("--tls-key needs --tls-cert")
        try:
            if self.certificate:
                context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
                context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as cause:
            files = " and ".join(str(file) for file in (self.certificate, self.key) if file)
            raise BadInput(
                f"cannot load a certificate and its key, in PEM and with no password, "
                f"from {files}: {cause}"
            ) from None
        try:
            found = socket.getaddrinfo(self.host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as cause:
            raise BadInput(f"cannot find the host {self.host!r}: {cause}") from None
        family, address = min((each[0], str(each[4][0])) for each in found)
        if not (ipaddress.ip_address(address).is_loopback or self.certificate or self.behind_proxy):
            raise BadInput(
                f"on {self.host}, tokens and images would cross the network in the clear; "
                "give --tls-cert and --tls-key, or --behind-tls-proxy if a proxy ends TLS"
            )
        return family, address

    def listen(self) -> socket.socket:
        family, address = self.checked_address()
        try:
            listener = socket.create_server((address, self.port), family=family)
        except OSError as cause:
            raise BadInput(f"cannot listen on {self.host}: {cause.strerror}") from None
        # asyncio does not set this on such a socket, and each answer would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, listener: socket.socket) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate else 'http'}://{host}:{listener.getsockname()[1]}"


def server(app: FastAPI, endpoint: Endpoint) -> uvicorn.Server:
    """Start it with `run([listener])`."""
    settings: Settings = app.state.service.settings
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # it quotes malformed bodies

    class Connection(H11Protocol):
        """uvicorn waits for a request's headers for ever, and words its own errors as text."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self.watch = self.loop.call_later(settings.idle_seconds, self._close_if_idle)
            if len(self.connections) > settings.connections:
                self._refuse(Refusal("overloaded", "too many connections are open; try again"))

        def on_response_complete(self) -> None:
            self.watch.cancel()
            self.watch = self.loop.call_later(settings.idle_seconds, self._close_if_idle)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self.watch.cancel()
            super().connection_lost(exc)

        def send_400_response(self, msg: str) -> None:
            self._refuse(Refusal("bad_request", "the request is not valid HTTP"))

        def _close_if_idle(self) -> None:
            if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
                self.transport.abort()

        def _refuse(self, refusal: Refusal) -> None:
            if (
                self.cycle is None
                or self.cycle.response_complete
                or not self.cycle.response_started
            ):
                response = answer(refusal)
                status = (
                    f"HTTP/1.1 {response.status_code} {HTTPStatus(response.status_code).phrase}"
                )
                head = [
                    status.encode(),
                    b"connection: close",
                    *map(b": ".join, response.raw_headers),
                ]
                self.transport.write(b"\r\n".join([*head, b"", response.body]))
            self.transport.close()

    config = uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        log_config=None,
        access_log=False,  # it holds query strings, and so names
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=settings.idle_seconds,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        ssl_certfile=endpoint.certificate,
        ssl_keyfile=endpoint.key,
    )
    return uvicorn.Server(config)
