"""The routes that list and erase: subjects, the audit trail and tokens."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from traitfuse.core.errors import BadInput, UnknownSubject
from traitfuse.core.limits import MAX_NAME, MAX_PAGE
from traitfuse.core.parts import checked_name
from traitfuse.gallery.info import Info
from traitfuse.service import replies
from traitfuse.service.document import failing
from traitfuse.service.errors import Refusal
from traitfuse.service.state import of, on

MAX_NUMBER = 2**31 - 1

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The size of a page.")]

router = APIRouter()


@router.get("/subjects", tags=["Gallery"], responses=failing("bad_input"))
async def list_subjects(
    request: Request,
    containing: Annotated[str, Query(max_length=MAX_NAME, description="Text in the name.")] = "",
    start: Annotated[int, Query(ge=0, le=MAX_NUMBER, description="How many to skip.")] = 0,
    limit: Limit = MAX_PAGE,
) -> replies.Subjects:
    """List the enrolled people and their parts, by name, a page at a time."""
    service, _ = of(request)

    def work() -> replies.Subjects:
        found = service.gallery.subjects(containing=containing, start=start, limit=limit + 1)
        page = [replies.Subject(subject=name, parts=parts) for name, parts in found.items()]
        more = start + limit if len(page) > limit else None
        return replies.Subjects(subjects=page[:limit], next=more, enrolled=len(service.gallery))

    return await on(service.clerks, work)


@router.delete("/subjects", tags=["Gallery"], responses=failing("bad_input", "unknown_subject"))
async def delete_subject(
    request: Request,
    subject: Annotated[str, Query(description="The person's name.", examples=["ada"])],
) -> replies.Deleted:
    """Erase one person. The name is in the query, as a path could not hold one such as `..`."""
    service, token = of(request)
    if len(request.query_params.getlist("subject")) > 1:
        raise BadInput("subject is given twice; erase one person at a time")
    if not (name := _possible(subject)):
        raise UnknownSubject("nobody is enrolled under such a name")
    await on(service.clerks, lambda: service.gallery.delete(name, actor=token.name))
    return replies.Deleted(deleted=name)


@router.post("/dedupe", tags=["Gallery"])
async def dedupe(request: Request) -> replies.Duplicates:
    """Find people who are enrolled under two names. Nothing is changed."""
    service, _ = of(request)
    if service.deduping.locked():
        raise Refusal("overloaded", "a search for duplicates is already running; try again")
    with service.deduping:
        pairs = await on(service.workers, service.gallery.dedupe)
    return replies.Duplicates.model_validate({"duplicates": pairs})


@router.get("/info", tags=["Gallery"])
async def info(request: Request) -> Info:
    """Say what the gallery holds, and give the evidence for the library's default thresholds."""
    service, _ = of(request)
    return await on(service.clerks, service.gallery.info)


@router.get("/audit", tags=["Gallery"], responses=failing("bad_input"))
async def audit(
    request: Request,
    subject: Annotated[str, Query(description="Only this person's events.")] = "",
    before: Annotated[
        int, Query(ge=0, le=2**53, description="Only events with a lower `id`; 0 for all.")
    ] = 0,
    limit: Limit = 100,
) -> replies.Events:
    """Read the audit trail, newest first, a page at a time."""
    service, _ = of(request)
    if not (name := _possible(subject)) and subject:
        return replies.Events(events=[], next=None)
    events = await on(
        service.clerks,
        lambda: service.gallery.audit(subject=name, before=before or None, limit=limit + 1),
    )
    more = events[limit - 1].id if len(events) > limit else None
    return replies.Events.model_validate({"events": events[:limit], "next": more})


@router.get("/whoami", tags=["Tokens"])
async def whoami(request: Request) -> replies.Token:
    """Give the name and role of the token that asks."""
    return replies.Token.model_validate(of(request)[1])


@router.get("/tokens", tags=["Tokens"])
async def list_tokens(request: Request) -> replies.Tokens:
    """List the tokens, without their secrets."""
    service, _ = of(request)
    return replies.Tokens.model_validate({"tokens": await on(service.clerks, service.tokens.all)})


@router.post(
    "/tokens",
    tags=["Tokens"],
    responses=failing("bad_request", "too_slow", "bad_input", "conflict"),
)
async def create_token(request: Request, wanted: replies.TokenRequest) -> replies.Secret:
    """Make a token. Give each device its own, as failed searches are counted by token."""
    service, _ = of(request)
    secret = await on(service.clerks, lambda: service.tokens.create(wanted.name, wanted.role))
    return replies.Secret(name=wanted.name, role=wanted.role, token=secret)


@router.delete(
    "/tokens", tags=["Tokens"], responses=failing("bad_input", "unknown_token", "conflict")
)
async def revoke_token(
    request: Request,
    name: Annotated[str, Query(description="The token's name.", examples=["front-door"])],
) -> replies.Token:
    """Revoke a token, on every replica from its next request."""
    service, token = of(request)
    if name == token.name:
        raise Refusal("conflict", "a token cannot revoke itself; use another admin token")
    revoked = await on(service.clerks, lambda: service.tokens.revoke(name))
    return replies.Token.model_validate(revoked)


def _possible(subject: str) -> str | None:
    """None for a name that nobody can have."""
    try:
        return checked_name(subject)
    except BadInput:
        return None
