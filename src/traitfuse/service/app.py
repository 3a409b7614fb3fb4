"""The application: the routes behind the gate, the console, and the checks."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.staticfiles import StaticFiles

from traitfuse.gallery import Gallery
from traitfuse.service import administration, document, recognition
from traitfuse.service.errors import answer, invalid
from traitfuse.service.gate import OPEN, STATIC, Gate
from traitfuse.service.monitoring import Monitor
from traitfuse.service.replies import Status
from traitfuse.service.settings import Settings
from traitfuse.service.state import Service, on

CONSOLE = Path(__file__).with_name("console")
mimetypes.add_type("text/javascript", ".js")  # some systems say text/plain, which browsers refuse


def create_app(gallery: Gallery, settings: Settings | None = None) -> FastAPI:
    """The gallery stays the caller's to close."""
    service, monitor = Service(gallery, settings or Settings()), Monitor()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = FastAPI(
        title="traitfuse",
        version=version("traitfuse"),
        description=document.introduction(service.settings),
        docs_url=None,  # FastAPI's pages load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    app.state.service = service
    app.add_middleware(Gate, service, monitor)
    app.include_router(recognition.router)
    app.include_router(administration.router)

    @app.get("/health", tags=["Operation"])
    async def health() -> Status:
        """Say that the process is alive."""
        return Status(status="alive")

    @app.get("/ready", tags=["Operation"], responses=document.failing("unavailable"))
    async def ready() -> Status:
        """Say whether the store and the whole index are within reach."""
        await on(service.prober, gallery.ready)
        return Status(status="ready")

    @app.get("/metrics", tags=["Operation"], response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Give this replica's metrics, for Prometheus."""
        return Response(generate_latest(monitor.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def console() -> Response:
        return HTMLResponse((CONSOLE / "index.html").read_bytes())

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse((CONSOLE / "docs.html").read_bytes())

    app.mount(STATIC, StaticFiles(directory=CONSOLE))
    document.complete(app.openapi())
    paths = app.openapi()["paths"]
    monitor.paths = OPEN.union(paths)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if error.status_code == 405 and (methods := paths.get(request.scope["path"])):
            error.headers = {"Allow": ", ".join(methods).upper()}  # Starlette names only one
        return answer(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return answer(invalid(error.errors()))

    return app
