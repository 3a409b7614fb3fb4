"""The service, and its tokens."""

import gc
import logging
import signal
import socket
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from traitfuse.cli.arguments import (
    Fmr,
    Fpir,
    GalleryArgument,
    Json,
    MinTraits,
    Model,
    Scheduler,
    connected,
)
from traitfuse.cli.galleries import open_or_create
from traitfuse.cli.output import message, result, table
from traitfuse.cli.upkeep import ledger
from traitfuse.core.compute import cores
from traitfuse.core.extras import require

if TYPE_CHECKING:
    from traitfuse.gallery import Gallery
    from traitfuse.service import Settings
    from traitfuse.service.server import Endpoint

app = typer.Typer()
token_app = typer.Typer(help="Make, list and revoke the service's tokens.", no_args_is_help=True)
app.add_typer(token_app, name="token")

SHARD_WAIT = 2.0  # seconds that a search waits for a lost shard

USUAL_HELPERS = 4  # each takes memory, and more would mostly wait for the serving process
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port, or 0 for any free one.")]
TokenName = Annotated[str, typer.Argument(metavar="NAME", help="As the audit trail shows it.")]


@app.command()
def serve(
    gallery: GalleryArgument,
    host: Annotated[str, typer.Option(help="Any but loopback needs TLS.")] = "127.0.0.1",
    port: Port = 8000,
    tls_cert: Annotated[Path | None, typer.Option(help="The certificate chain, in PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key, in PEM.")] = None,
    behind_tls_proxy: Annotated[
        bool, typer.Option("--behind-tls-proxy", help="A proxy ends TLS, so allow plain HTTP.")
    ] = False,
    fmr: Fmr = 1e-4,
    fpir: Fpir = 1e-3,
    min_traits: MinTraits = None,
    failed_searches: Annotated[
        int, typer.Option(help="How many identifications a token may fail in 150 seconds.")
    ] = 5,
    helpers: Annotated[
        int | None,
        typer.Option(min=0, max=64, help="Processes that share the work. [default: by the cores]"),
    ] = None,
    model: Model = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Offer a gallery over HTTP, with a console. Creates the gallery if there is none."""
    require("server", "serve")
    from traitfuse.service import Settings
    from traitfuse.service.server import Endpoint
    from traitfuse.storage.access import Tokens

    settings = Settings(fmr, fpir, min_traits, failed_searches)
    if helpers is None:
        helpers = min(cores(), USUAL_HELPERS) if cores() > 1 else 0
    endpoint = Endpoint(host, port, tls_cert, tls_key, behind_tls_proxy)
    with (
        endpoint.listen() as listener,
        connected(scheduler, SHARD_WAIT) as cluster,
        open_or_create(gallery, model, cluster, helpers) as opened,
    ):
        url, secret = endpoint.url(listener), Tokens(opened.store.database).first_admin()
        lines = [f"admin token, shown only this once: {secret}"] if secret else []
        message(f"serving the console at {url}/ and its reference at {url}/docs")
        result(json, {"url": url, "token": secret}, *lines)
        run(opened, settings, endpoint, listener)


def run(
    gallery: "Gallery", settings: "Settings", endpoint: "Endpoint", listener: socket.socket
) -> None:
    """Until an interrupt or SIGTERM, after which the requests under way are finished."""
    from traitfuse.service import create_app
    from traitfuse.service.server import server

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("traitfuse").setLevel(logging.INFO)
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises it again once it has stopped
        signal.signal(stop, lambda *_: sys.exit(0))
    running = server(create_app(gallery, settings), endpoint)
    gc.freeze()
    gc.set_threshold(2000)  # the command line's own setting would let garbage pile up
    running.run([listener])


@token_app.command("create")
def create_token(
    gallery: GalleryArgument,
    name: TokenName,
    role: Annotated[
        str, typer.Option(help="admin, or match for decisions and nothing else.")
    ] = "match",
    json: Json = False,
) -> None:
    """Make a token, and print it this once."""
    from traitfuse.storage.access import Tokens

    with ledger(gallery) as opened:
        secret = Tokens(opened.store.database).create(name, role)
    result(json, {"name": name, "role": role, "token": secret}, secret)


@token_app.command("list")
def list_tokens(gallery: GalleryArgument, json: Json = False) -> None:
    """List the tokens, without their secrets."""
    from traitfuse.storage.access import Tokens

    with ledger(gallery) as opened:
        tokens = Tokens(opened.store.database).all()
    fields = [
        {"name": t.name, "role": t.role, "created": _day(t.created), "revoked": _day(t.revoked)}
        for t in tokens
    ]
    rows = [
        (
            t.name,
            t.role,
            f"created {_day(t.created)}",
            f"revoked {_day(t.revoked)}" * bool(t.revoked),
        )
        for t in tokens
    ]
    result(json, {"tokens": fields}, *table(rows))


@token_app.command("revoke")
def revoke_token(gallery: GalleryArgument, name: TokenName, json: Json = False) -> None:
    """Revoke a token, on every replica from its next request."""
    from traitfuse.storage.access import Tokens

    with ledger(gallery) as opened:
        Tokens(opened.store.database).revoke(name)
    result(json, {"revoked": name}, f"revoked {name}")


def _day(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
