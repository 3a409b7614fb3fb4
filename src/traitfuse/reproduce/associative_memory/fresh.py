"""The fourth experiment: fresh captures and impostors, decided as a gallery decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np

from traitfuse.core.compute import in_parallel
from traitfuse.gallery.decision import USUAL_THRESHOLD, Decision, decide
from traitfuse.gallery.probe import Probe
from traitfuse.matchers.associative_memory import FORMS
from traitfuse.recognizer import Recognizer, Sample, Stack
from traitfuse.reproduce.associative_memory.people import Pair, Person

FRESH, STRANGERS = "fresh captures", "strangers"
STOLEN_FACE, STOLEN_FINGER = "stolen face", "stolen finger"
KINDS = (FRESH, STRANGERS, STOLEN_FACE, STOLEN_FINGER)
ACCOMPLICES = 2  # strangers' captures tried with each stolen part; more make the run longer


@dataclass
class Outcome:
    form: str
    users: int
    kind: str
    attempts: int = 0
    accepted: int = 0
    by_memory_alone: int = 0
    """Accepted before the rule that each trait must support the match."""

    @property
    def error(self) -> float:
        share = self.accepted / self.attempts
        return 1 - share if self.kind == FRESH else share

    def row(self) -> dict[str, Any]:
        return {
            "name": f"4. {self.form.capitalize()} form, {self.kind}",
            **vars(self),
            "acceptance": self.accepted / self.attempts,
            "published": None,
        }


def outcomes(
    form: str, recognizer: Recognizer, users: Sequence[Person], strangers: Sequence[Person]
) -> list[Outcome]:
    """One for each kind of attempt."""
    enrolled = {user.name: [each for pair in user.enrolled for each in pair] for user in users}
    solved = recognizer.among(Stack.each(enrolled.values()), list(enrolled))

    def decided(claim: tuple[str, str, Sequence[Sample]]) -> tuple[str, Decision]:
        kind, name, samples = claim
        probe = Probe.taken(solved, samples)
        return kind, decide(solved, probe, enrolled[name], USUAL_THRESHOLD, None)

    found = {kind: Outcome(form, len(users), kind) for kind in KINDS}
    found[FRESH].attempts = sum(user.failed for user in users)
    for kind, decision in in_parallel(decided, _claims(form, users, strangers)):
        found[kind].attempts += 1
        found[kind].accepted += decision.accepted
        found[kind].by_memory_alone += decision.score >= USUAL_THRESHOLD
    return list(found.values())


def _claims(
    form: str, users: Sequence[Person], strangers: Sequence[Person]
) -> Iterator[tuple[str, str, Pair]]:
    """The kind of attempt, the name claimed, and the parts. Enrolment images get stolen too."""
    others = [pair for each in strangers for pair in (each.enrolled[0], *each.fresh[:1])]
    accomplices = cycle(others)
    for user in users:
        yield from ((FRESH, user.name, pair) for pair in user.fresh)
        yield from ((STRANGERS, user.name, pair) for pair in others)
        for own in (*user.enrolled, *user.fresh):
            for other in islice(accomplices, ACCOMPLICES):
                yield STOLEN_FACE, user.name, _mixed(form, own, other)
                yield STOLEN_FINGER, user.name, _mixed(form, other, own)


def _mixed(form: str, face: Pair, finger: Pair) -> Pair:
    """The cue comes from the face alone, and the rest from the print, so none is encoded again."""
    split = FORMS[form].split
    template = np.concatenate([split(face.joined.template)[0], *split(finger.joined.template)[1:]])
    return Pair(face.face, finger.finger, face.joined._replace(template=template))
