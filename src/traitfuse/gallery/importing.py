"""Enrol a whole data set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice

from traitfuse.core.errors import Duplicate, GalleryError
from traitfuse.core.files import PathLike
from traitfuse.core.parts import Part
from traitfuse.core.progress import Progress, silent
from traitfuse.datasets import Capture, Dataset
from traitfuse.gallery.admission import Applicant, admit
from traitfuse.gallery.current import Current
from traitfuse.gallery.decision import usual_traits
from traitfuse.gallery.gallery import Gallery
from traitfuse.recognizer import Sample
from traitfuse.recognizer.acquisition import Acquired, Failure, acquire_all

SUBJECTS_A_COMMIT = 64  # each commit waits for the disk
ODD = "it does not match the subject's other samples"


@dataclass(frozen=True)
class Refusal:
    subject: str
    reason: str
    matches: Sequence[str]
    """The enrolled subjects whom a duplicate matches."""


@dataclass
class Imported:
    subjects: int = 0
    """How many of the data set's subjects are now enrolled."""
    added: int = 0
    """New samples. A second run adds none."""
    failures: list[Failure] = field(default_factory=list)
    """Images that were unusable, or did not match their subject's others."""
    skipped: list[str] = field(default_factory=list)
    """Subjects whose failed images left them with one trait of several, or with none."""
    refused: list[Refusal] = field(default_factory=list)
    """Subjects who are enrolled under another name, or whose samples are of several people."""


@dataclass
class _Subject:
    name: str
    samples: list[Sample] = field(default_factory=list)
    parts: dict[int, Part] = field(default_factory=dict)
    """By the `id` of their samples."""


def import_dataset(
    gallery: Gallery,
    data: PathLike | Dataset,
    *,
    allow_duplicate: bool = False,
    actor: str = "",
    progress: Progress = silent,
) -> Imported:
    """Go on past bad images and refused subjects. Each subject is stored in one commit."""
    model, captures, done = gallery.recognizer, Dataset.open(data).captures, Imported()
    subjects = _subjects(captures, acquire_all(model, captures, progress, gallery.cluster), done)

    def work(now: Current, given: Mapping[str, Sequence[Sample]]) -> list[Applicant]:
        if now.model is not model:
            raise GalleryError("the gallery was upgraded during the import; run it again")
        return admit(now, given, allow_duplicate=allow_duplicate, drop_odd=True, actor=actor)

    while batch := list(islice(subjects, SUBJECTS_A_COMMIT)):
        given = {subject.name: subject.samples for subject in batch}
        applicants = gallery.tracker.run(partial(work, given=given))
        for subject, applicant in zip(batch, applicants, strict=True):
            odd = [subject.parts[id(sample)] for sample in applicant.odd]
            done.failures += [Failure.of(subject.name, part, ODD) for part in odd]
            done.added += applicant.added
            if refusal := applicant.refusal:
                twins = refusal.subjects if isinstance(refusal, Duplicate) else []
                done.refused.append(Refusal(subject.name, str(refusal), twins))
            done.subjects += bool(applicant.number or not refusal)
    return done


def _subjects(
    captures: Sequence[Capture], acquisitions: Iterable[Acquired], done: Imported
) -> Iterator[_Subject]:
    results = zip(captures, acquisitions, strict=True)
    for name, group in groupby(results, lambda pair: pair[0].subject):
        subject, given = _Subject(name), set[str]()
        for capture, acquired in group:
            subject.samples += acquired.samples
            subject.parts.update(zip(map(id, acquired.samples), acquired.parts, strict=False))
            done.failures += acquired.failures
            given |= {part.slot.trait for part in capture.parts}
        if len({s.slot.trait for s in subject.samples} & given) < usual_traits(len(given)):
            done.skipped.append(name)  # enrolled with one trait, they would pass with one
        else:
            yield subject
