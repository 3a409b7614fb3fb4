"""A verification, from its form to its verdict, here or wholly in one of the gallery's helpers.

It needs no index, so a helper can open the gallery for itself. Threads of one process would spend
more time passing Python's lock between them than on a small image.
"""

import random
import time
from functools import cache
from typing import Any, NamedTuple

from traitfuse.core.errors import TraitfuseError, UnknownSubject
from traitfuse.core.frames import Frame
from traitfuse.core.helper import Helper
from traitfuse.gallery import Gallery
from traitfuse.service import forms, replies
from traitfuse.service.errors import described, rebuilt
from traitfuse.service.settings import Settings
from traitfuse.service.state import Service
from traitfuse.service.uploads import Upload
from traitfuse.storage.access import Token

# A claim to an unknown name, or to a part that is not enrolled, is spared the comparison. So a
# match-only token's rejection takes at least this many seconds, and then up to half as long again.
REJECTION_SECONDS, REJECTION_SPREAD = 0.05, 1.5


class Verified(NamedTuple):
    accepted: bool
    reply: str
    delay: float
    """Seconds for which the reply is held back."""


def verify(service: Service, token: Token, upload: Upload) -> Verified:
    gallery, asker = service.gallery, (token.name, token.role == "admin")

    def there(helper: Helper) -> Verified | TraitfuseError | None:
        opening = gallery.store.location, str(gallery.key_file), *vars(service.settings).values()
        question = Frame.of((opening, asker), [upload.boundary, b"".join(upload.chunks)])
        verified, error = helper.ask(_answer, question).head
        return rebuilt(*error) if error else verified and Verified(*verified)

    result = gallery.crew.run(there, lambda: _verify(service, upload, *asker))
    if isinstance(result, TraitfuseError):
        raise result
    return result


def _verify(service: Service, upload: Upload, actor: str, admin: bool) -> Verified:
    gallery, (form, parts) = service.gallery, upload.read(forms.Verifying)
    policy = service.policy(admin, fmr=form.fmr, min_traits=form.min_traits)
    with service.verifications.attempt(gallery.store.mark(form.subject)) as attempt:
        start = time.monotonic()
        try:
            decision = gallery.verify(form.subject, parts, actor=actor, **policy)
            reply = (replies.Decision if admin else replies.Verdict).model_validate(decision)
        except UnknownSubject:
            attempt.passed, reply = False, replies.Verdict(accepted=False)
            if admin:
                raise
        attempt.passed = reply.accepted
        spent = max(time.monotonic() - start, REJECTION_SECONDS)
    due = start + spent * random.SystemRandom().uniform(1, REJECTION_SPREAD)
    delay = 0 if admin or reply.accepted else due - time.monotonic()
    return Verified(reply.accepted, reply.model_dump_json(), delay)


def _answer(question: Frame) -> Frame:
    """A result or an error, or neither if the gallery does not open here."""
    (opening, asker), (boundary, body) = question.head, map(bytes, question.arrays)
    try:
        service = _service(*opening)
    except TraitfuseError:
        return Frame((None, None))
    try:
        upload = Upload(boundary, [body], service.settings.pixels)
        return Frame((_verify(service, upload, *asker), None))
    except TraitfuseError as error:
        return Frame((None, described(error)))


@cache
def _service(location: str, key_file: str, *settings: Any) -> Service:
    return Service(Gallery.open(location, key_file=key_file), Settings(*settings))
