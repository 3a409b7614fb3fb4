"""The routes that take images."""

import asyncio
import base64
import io
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from PIL.Image import Image

from traitfuse.core.parts import Part, as_parts
from traitfuse.recognizer.inspection import Inspection, inspect_part
from traitfuse.service import forms, replies, verification
from traitfuse.service.document import failing
from traitfuse.service.state import of, on
from traitfuse.service.uploads import Fields, Upload

Result = TypeVar("Result")

router = APIRouter(tags=["Recognition"])


def _route(form: type[forms.Form], reply: Any, *causes: str) -> dict[str, Any]:
    usual = "bad_request", "too_slow", "not_multipart", "bad_input"
    return {
        "response_model": reply,
        "responses": failing(*usual, *causes),
        "openapi_extra": forms.request_body(form),
    }


@router.post(
    "/enrol",
    **_route(
        forms.Enrolling,
        replies.Enrolment,
        "bad_image",
        "no_trait",
        "duplicate",
        "mismatch",
        "conflict",
    ),
)
async def enrol(request: Request) -> Response:
    """Add a person, or more samples of one. If any image is refused, nothing is stored."""
    service, token = of(request)

    def work(form: forms.Enrolling, parts: Sequence[Part]) -> replies.Enrolment:
        done = service.gallery.enrol(
            form.subject, parts, allow_duplicate=form.allow_duplicate, actor=token.name
        )
        qualities = [replies.Quality(part=part, quality=value) for part, value in done.qualities]
        return replies.Enrolment(subject=done.subject, added=done.added, parts=qualities)

    return _json(await _worked(request, forms.Enrolling, work))


@router.post(
    "/verify",
    **_route(
        forms.Verifying,
        replies.Decision | replies.Verdict,
        *("not_allowed", "bad_image", "no_trait", "unknown_subject", "throttled"),
    ),
)
async def verify(request: Request) -> Response:
    """Say whether the images are this person's. Test `accepted`: a rejection is also a 200.

    A match-only token gets `accepted` alone, which is false for a name that is not enrolled.
    After five failures in a row for one name, each further try must wait 30 seconds.
    """
    service, token = of(request)
    upload = await Upload.of(request, service.settings.pixels)
    done = await on(service.workers, lambda: verification.verify(service, token, upload))
    request.scope["matched"] = done.accepted
    if done.delay:
        await asyncio.sleep(done.delay)
    return Response(done.reply, media_type="application/json")


@router.post(
    "/identify",
    **_route(
        forms.Identifying,
        replies.Search | replies.Found,
        *("not_allowed", "bad_image", "no_trait", "throttled"),
    ),
)
async def identify(request: Request) -> Response:
    """Say whose the images are. The answer is `subject`, which is null when nobody is known.

    A match-only token gets `subject` alone. By default a token may fail five searches, and
    regains one every 30 seconds.
    """
    service, token = of(request)

    def work(form: forms.Identifying, parts: Sequence[Part]) -> replies.Found:
        policy = service.policy(token.role == "admin", fpir=form.fpir, min_traits=form.min_traits)
        with service.searches.attempt(token.digest) as attempt:
            search = service.gallery.identify(parts, top=form.top, actor=token.name, **policy)
            attempt.passed = search.subject is not None
        return (replies.Search if token.role == "admin" else replies.Found).model_validate(search)

    reply = await _worked(request, forms.Identifying, work)
    request.scope["matched"] = reply.subject is not None
    return _json(reply)


@router.post("/inspect", **_route(forms.Inspecting, replies.Inspections, "bad_image"))
async def inspect(request: Request) -> Response:
    """Give each image's quality and the region found, or why it would be refused.

    Nothing is stored, and nobody is compared.
    """
    service, _ = of(request)

    def work(form: forms.Inspecting, parts: Sequence[Part]) -> replies.Inspections:
        recognizer = service.gallery.recognizer
        found = (inspect_part(recognizer, part) for part in as_parts(parts))
        return replies.Inspections(parts=[_inspected(each, form.pictures) for each in found])

    return _json(await _worked(request, forms.Inspecting, work))


async def _worked(
    request: Request, form: type[Fields], work: Callable[[Fields, Sequence[Part]], Result]
) -> Result:
    service, _ = of(request)
    upload = await Upload.of(request, service.settings.pixels)
    return await on(service.workers, lambda: work(*upload.read(form)))


def _inspected(found: Inspection, drawn: bool) -> replies.Inspection:
    pictures = {title: _data_url(panel) for title, panel in found.panels.items() if drawn}
    return replies.Inspection(
        part=found.part, quality=found.quality, reason=found.reason, pictures=pictures
    )


def _data_url(picture: Image) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=88, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _json(reply: replies.Reply) -> Response:
    return Response(reply.model_dump_json(), media_type="application/json")
