"""The OpenAPI document. Who may call a route is read from the gate, which enforces it."""

from collections import defaultdict
from typing import Any

from traitfuse.service.errors import STATUS, Problem
from traitfuse.service.gate import FOR_MATCHING, OPEN
from traitfuse.service.settings import Settings

MEANINGS = {
    "bad_request": "the body is malformed",
    "no_token": "the token is missing, wrong or revoked",
    "not_allowed": "this needs an admin token",
    "unknown_subject": "nobody is enrolled under that name (told to admins only)",
    "unknown_token": "no token has that name",
    "too_slow": "the body stalled",
    "duplicate": "the person is enrolled under another name",
    "mismatch": "an image does not match the subject's others",
    "conflict": "this cannot stand beside what is stored",
    "too_large": "the body or its pixels pass their limit",
    "not_multipart": "the body is not multipart/form-data",
    "bad_input": "a field or parameter is missing, unknown or out of range",
    "bad_image": "a file is not a readable image",
    "no_trait": "an image does not show its trait well enough",
    "throttled": "too many failed tries",
    "overloaded": "the server is full",
    "unavailable": "the store or the index is out of reach",
}
RETRY_AFTER = {"description": "Seconds to wait.", "schema": {"type": "integer"}}


def introduction(settings: Settings) -> str:
    return f"""Enrol people from images of their hands, fingers and faces, and recognise them.

Send `Authorization: Bearer TOKEN`. An `admin` token may do everything. A `match` token may verify,
identify and inspect, and gets decisions without scores. `traitfuse serve` prints the first admin
token, and `POST /tokens` makes more.

A score is −log10 of the chance that a stranger scores as high. An error is a JSON object with
`error` and `cause`. After a 429 or 503, wait for the seconds in `Retry-After`. A body has at most
{settings.body_bytes:,} bytes, and its images {settings.pixels:,} pixels in all."""


def failing(*causes: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    lines = defaultdict(list)
    for cause in causes:
        lines[STATUS[cause]].append(f"`{cause}`: {MEANINGS[cause]}.")
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        str(status): {"description": " ".join(own), "content": content}
        | ({"headers": {"Retry-After": RETRY_AFTER}} if status in (429, 503) else {})
        for status, own in lines.items()
    }


def complete(document: dict[str, Any]) -> None:
    """Add what the gate asks of each route, and how it may refuse."""
    document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        if path in OPEN:
            continue
        causes = ["no_token", "too_large", "overloaded", "unavailable"]
        roles = ["admin", "match"] if path in FOR_MATCHING else ["admin"]
        for operation in operations.values():
            responses = failing(*causes, *([] if "match" in roles else ["not_allowed"]))
            operation["responses"] = dict(sorted((responses | operation["responses"]).items()))
            operation["security"] = [{"token": []}]
            operation["description"] += f"\n\nRoles: {', '.join(roles)}."
