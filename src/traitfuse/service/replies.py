"""The JSON of the answers. Scores are −log10 of the chance that a stranger scores as high."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from traitfuse.storage.access import NAME_FORM, Role

PartScores = Annotated[
    Mapping[str, float | str], Field(description="Each part's score, or why it was not used.")
]


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Verdict(Reply):
    """All that a match-only token is told."""

    accepted: bool


class Decision(Verdict):
    """What an admin is told."""

    score: float = Field(description="4 means that one stranger in 10,000 scores as high.")
    threshold: float
    parts: PartScores
    reason: str


class Found(Reply):
    """All that a match-only token is told."""

    subject: str | None = Field(description="Null when nobody is known.")


class Candidate(Reply):
    subject: str
    score: float


class Search(Found):
    """What an admin is told."""

    candidates: Sequence[Candidate] = Field(
        description="The nearest subjects, best first, whether they match or not."
    )
    threshold: float
    parts: PartScores
    reason: str


class Quality(Reply):
    part: str
    quality: float | None = Field(description="From 0, barely usable, to 1. Null if refused.")


class Enrolment(Reply):
    subject: str
    added: int = Field(description="How many of the images the subject did not have yet.")
    parts: Sequence[Quality]


class Inspection(Quality):
    reason: str | None = Field(description="Why the image would be refused.")
    pictures: Mapping[str, str] = Field(
        description="By title, as `data:` URLs: the `image` with the region's outline, the "
        "`region`, and the steps to its code."
    )


class Inspections(Reply):
    parts: Sequence[Inspection] = Field(description="One for each image, in the order sent.")


class Subject(Reply):
    subject: str
    parts: Mapping[str, int] = Field(description="The number of samples of each part.")


class Subjects(Reply):
    subjects: Sequence[Subject]
    next: int | None = Field(description="The `start` of the next page, or null after the last.")
    enrolled: int = Field(description="How many subjects the whole gallery holds.")


class Deleted(Reply):
    deleted: str


class Pair(Reply):
    subjects: Sequence[str] = Field(min_length=2, max_length=2)
    score: float


class Duplicates(Reply):
    duplicates: Sequence[Pair]


class Event(Reply):
    id: int
    time: datetime
    action: str
    subject: str | None = Field(description="Null where nobody was named, or they are deleted.")
    outcome: str
    actor: str = Field(description="The token's name.")


class Events(Reply):
    events: Sequence[Event] = Field(description="Newest first.")
    next: int | None = Field(description="The `before` of the next page, or null after the last.")


class TokenRequest(Reply):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=f"^{NAME_FORM}$", examples=["front-door"])
    role: Role = Field("match", description="A `match` token gets decisions and nothing else.")


class Token(Reply):
    name: str
    role: Role
    created: datetime
    revoked: datetime | None


class Secret(Reply):
    name: str
    role: Role
    token: str = Field(description="Shown only this once.")


class Tokens(Reply):
    tokens: Sequence[Token]


class Status(Reply):
    status: str
