"""Every failure as JSON, with a cause that a program can test."""

import logging
import re
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from traitfuse.core import errors
from traitfuse.storage.access import NameTaken, UnknownToken
from traitfuse.storage.throttle import Throttled

log = logging.getLogger("traitfuse.service")

STATUS = {
    "bad_request": 400,
    "no_token": 401,
    "not_allowed": 403,
    "not_found": 404,
    "unknown_subject": 404,
    "unknown_token": 404,
    "wrong_method": 405,
    "too_slow": 408,
    "duplicate": 409,
    "mismatch": 409,
    "conflict": 409,
    "too_large": 413,
    "not_multipart": 415,
    "bad_input": 422,
    "bad_image": 422,
    "no_trait": 422,
    "throttled": 429,
    "fault": 500,
    "overloaded": 503,
    "unavailable": 503,
}
CAUSES: Mapping[type[errors.TraitfuseError], str] = {
    errors.TraitfuseError: "bad_input",
    errors.BadImage: "bad_image",
    errors.NoTraitFound: "no_trait",
    errors.UnknownSubject: "unknown_subject",
    errors.Duplicate: "duplicate",
    errors.Mismatch: "mismatch",
    errors.Conflict: "conflict",
    errors.GalleryError: "unavailable",
    errors.StorageFailure: "unavailable",
    NameTaken: "conflict",
    UnknownToken: "unknown_token",
    Throttled: "throttled",
}


class Problem(BaseModel):
    error: str = Field(description="What went wrong, for people.")
    cause: str = Field(description="For programs.", json_schema_extra={"enum": list(STATUS)})
    subjects: Sequence[str] | None = Field(
        None, description="With `duplicate`: whom the newcomer matches, best first."
    )


class Refusal(errors.TraitfuseError):
    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


def invalid(faults: Sequence[Mapping[str, Any]]) -> errors.BadInput:
    """From pydantic's list, without the values that it quotes."""
    return errors.BadInput("; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in faults))


def described(error: errors.TraitfuseError) -> tuple[Any, ...]:
    """As JSON that `rebuilt` makes into an error with the same answer."""
    if isinstance(error, Refusal):
        return Refusal.__name__, error.cause, str(error)
    kind = next(kind for kind in type(error).__mro__ if kind in CAUSES)
    return kind.__name__, error.seconds if isinstance(error, Throttled) else str(error)


def rebuilt(name: str, *arguments: Any) -> errors.TraitfuseError:
    kinds = {kind.__name__: kind for kind in CAUSES} | {Refusal.__name__: Refusal}
    return kinds[name](*arguments)


def answer(error: Exception, *, admin: bool = False) -> Response:
    """Only an admin is told of the store, as such messages hold paths, hosts and names."""
    cause = next((CAUSES[kind] for kind in type(error).__mro__ if kind in CAUSES), "fault")
    text, headers = str(error), dict[str, str]()
    if isinstance(error, Refusal):
        cause = error.cause
    elif isinstance(error, HTTPException):
        cause = {404: "not_found", 405: "wrong_method"}.get(error.status_code, "bad_request")
        text, headers = f"{error.detail.lower()}; /docs lists the routes", {**(error.headers or {})}
    elif cause == "unavailable":
        log.warning("unavailable: %s", type(error).__name__)
        text = text if admin else "the gallery is out of reach; try again"
    elif cause == "fault":  # its message may quote a name or an image
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("%s%s", frames, type(error).__name__)
        text = "a fault in traitfuse; the server's log says where"
    elif cause in ("duplicate", "mismatch"):
        text = re.sub("--allow-duplicate$", "allow_duplicate", text)
    if cause == "no_token":
        headers["www-authenticate"] = "Bearer"
    if STATUS[cause] in (429, 503):
        headers["retry-after"] = str(error.seconds if isinstance(error, Throttled) else 1)
    subjects = error.subjects if isinstance(error, errors.Duplicate) else None
    body = Problem(error=text, cause=cause, subjects=subjects).model_dump_json(exclude_none=True)
    return Response(body, STATUS[cause], headers, "application/json")
