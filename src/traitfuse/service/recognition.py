"""The routes that take images."""

import asyncio
import base64
import io
import random
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from PIL.Image import Image

from traitfuse.core.errors import UnknownSubject
from traitfuse.core.parts import Part, as_parts
from traitfuse.recognizer.inspection import Inspection, inspect_part
from traitfuse.service import forms, replies
from traitfuse.service.document import failing
from traitfuse.service.errors import Refusal
from traitfuse.service.state import of, on
from traitfuse.service.uploads import Fields, Upload

Result = TypeVar("Result")

# A claim to an unknown name, or to a part that is not enrolled, is spared the comparison. So a
# match-only token's rejection takes at least this many seconds, and then up to half as long again.
REJECTION_SECONDS, REJECTION_SPREAD = 0.05, 1.5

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
    gallery, admin = service.gallery, token.role == "admin"

    def work(form: forms.Verifying, parts: Sequence[Part]) -> tuple[replies.Verdict, float]:
        policy = _policy(request, fmr=form.fmr, min_traits=form.min_traits)
        with service.verifications.attempt(gallery.store.mark(form.subject)) as attempt:
            start = time.monotonic()
            try:
                decision = gallery.verify(form.subject, parts, actor=token.name, **policy)
                reply = (replies.Decision if admin else replies.Verdict).model_validate(decision)
            except UnknownSubject:
                attempt.passed, reply = False, replies.Verdict(accepted=False)
                if admin:
                    raise
            attempt.passed = reply.accepted
            spent = max(time.monotonic() - start, REJECTION_SECONDS)
        return reply, start + spent * random.SystemRandom().uniform(1, REJECTION_SPREAD)

    reply, due = await _worked(request, forms.Verifying, work)
    request.scope["matched"] = reply.accepted
    if not (admin or reply.accepted):
        await asyncio.sleep(due - time.monotonic())
    return _json(reply)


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
        policy = _policy(request, fpir=form.fpir, min_traits=form.min_traits)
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


def _policy(request: Request, **asked: float | None) -> dict[str, Any]:
    """Even a stricter setting is refused to a match-only token: moving it would reveal a score."""
    service, token = of(request)
    policy = {name: getattr(service.settings, name) for name in asked}
    changed = {name: value for name, value in asked.items() if value not in (None, policy[name])}
    if changed and token.role != "admin":
        raise Refusal("not_allowed", f"only an admin token may set {' or '.join(changed)}")
    return policy | changed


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
