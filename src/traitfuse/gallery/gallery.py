"""A recognizer and a store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from traitfuse.core.errors import GalleryError, UnknownSubject
from traitfuse.core.files import PathLike
from traitfuse.core.parts import Parts, as_parts, check_count, checked_name
from traitfuse.core.progress import Progress, silent
from traitfuse.fusion.scale import threshold
from traitfuse.gallery import duplicates, searching, upgrading
from traitfuse.gallery.admission import admit
from traitfuse.gallery.current import Current, Tracker
from traitfuse.gallery.decision import DEFAULT_FMR, Decision, check_min_traits, decide
from traitfuse.gallery.info import Info, describe
from traitfuse.gallery.probe import Probe, acquire
from traitfuse.gallery.records import to_sample
from traitfuse.gallery.searching import DEFAULT_FPIR, Search
from traitfuse.gallery.shard import Workers
from traitfuse.recognizer import Recognizer
from traitfuse.recognizer.crew import Crew
from traitfuse.storage import State, Store, audit
from traitfuse.storage.ledger import Ledger


@dataclass(frozen=True)
class Enrolment:
    subject: str
    qualities: Sequence[tuple[str, float]]
    """Each part, with its quality."""
    added: int
    """How many of the parts the subject did not have yet."""


class Gallery(Ledger):
    """Enrolled people. Threads and processes may share one, and see each other's changes.

    An `actor` is whoever asks, for the audit trail.
    """

    def __init__(self, store: Store, cluster: Workers | None = None, helpers: int = 0) -> None:
        super().__init__(store)
        self.cluster, self.tracker = cluster, Tracker(store, cluster)
        self.crew = Crew(helpers)

    @classmethod
    def open(
        cls,
        location: PathLike,
        *,
        create: bool = False,
        model: PathLike | Recognizer | None = None,
        key_file: PathLike | None = None,
        cluster: Workers | None = None,
        helpers: int = 0,
    ) -> Self:
        """A file, or a postgresql:// URL. `model` must be the gallery's, unless this creates it.

        With a `cluster`, its workers hold the index, and read the images of an import.
        `helpers` are processes that read probes' images, for a program that calls on many threads.
        """
        check_count(helpers, "helpers", least=0)
        wanted = None if model is None else Recognizer.open(model)
        data = wanted and wanted.to_bytes()
        new_model = (lambda: data or Recognizer.of().to_bytes()) if create else None
        gallery = cls(Store(location, key_file, new_model), cluster, helpers)
        try:
            with gallery.store.reading() as view:
                if wanted and not upgrading.same_model(view.model(view.state.model), wanted):
                    raise GalleryError(
                        f"{gallery.store.database.name} was made with another model; "
                        "leave the model out, or `upgrade` the gallery to it"
                    )
            if not view.state.sketched:  # it has just been migrated
                gallery.upgrade(gallery.recognizer)
        except BaseException:
            gallery.close()
            raise
        return gallery

    def __len__(self) -> int:
        return self.tracker.current().state.subjects

    def __bool__(self) -> bool:
        return True

    def close(self) -> None:
        self.crew.close()  # first, as only the last to close a file empties its log
        super().close()
        self.tracker.drop()

    @property
    def recognizer(self) -> Recognizer:
        """The gallery's model."""
        return self.tracker.current().model

    def enrol(
        self, subject: str, parts: Parts, *, allow_duplicate: bool = False, actor: str = ""
    ) -> Enrolment:
        """Add a subject, or more samples of one. If any part is refused, nothing is stored.

        Raises `Duplicate` for someone who is enrolled under another name, and `Mismatch` for a
        sample that does not match the subject's others, unless `allow_duplicate` is set.
        """
        name, given = checked_name(subject), as_parts(parts)

        def work(now: Current) -> Enrolment:
            samples = now.model.with_joins([acquire(now.model, part) for part in given])
            options = {"allow_duplicate": allow_duplicate, "drop_odd": False}
            (applicant,) = admit(now, {name: samples}, actor=actor, **options)
            if applicant.refusal:
                raise applicant.refusal
            qualities = [(str(s.slot), s.region.quality) for s in samples[: len(given)]]
            return Enrolment(name, qualities, applicant.added)

        return self.tracker.run(work)

    def verify(
        self,
        subject: str,
        parts: Parts,
        *,
        fmr: float = DEFAULT_FMR,
        min_traits: int | None = None,
        actor: str = "",
    ) -> Decision:
        """Whether the parts are the subject's. A stranger passes with a chance of at most `fmr`.

        By default two traits must each support the match, where the subject has two or more.
        """
        name, limit = checked_name(subject), threshold(fmr, "fmr")
        check_min_traits(min_traits)

        def work(now: Current) -> Decision:
            probe = Probe.of(now.recognizer, parts, self.crew)
            with now.reading() as view:
                number = view.numbers([name]).get(name)
                records = view.records([number])[number] if number else []
            if not records:
                self._log("verify", actor, None, "unknown subject")
                raise UnknownSubject(f"{subject!r} is not enrolled")
            decision = decide(
                now.recognizer, probe, list(map(to_sample, records)), limit, min_traits
            )
            self._log("verify", actor, number, "accepted" if decision else "rejected")
            return decision

        return self.tracker.run(work)

    def identify(
        self,
        parts: Parts,
        *,
        fpir: float = DEFAULT_FPIR,
        top: int = 5,
        min_traits: int | None = None,
        actor: str = "",
    ) -> Search:
        """Whose the parts are. A stranger is taken for someone with a chance of at most `fpir`."""
        check_count(top, "top")
        check_min_traits(min_traits)
        search, number = self.tracker.run(
            lambda now: searching.identify(
                now, Probe.of(now.recognizer, parts, self.crew), fpir, top, min_traits
            )
        )
        self._log("identify", actor, number, "identified" if search else "nobody known")
        return search

    def dedupe(self, *, progress: Progress = silent) -> list[duplicates.DuplicatePair]:
        """The pairs of subjects that are one person, best first."""
        return self.tracker.run(lambda now: duplicates.dedupe(now, progress))

    def ready(self) -> None:
        """Load the index now, and not in the first search."""
        self.tracker.run(
            lambda now: None if now.model.collective else now.finder.refresh(now.state)
        )

    def info(self) -> Info:
        return self.tracker.run(describe)

    def upgrade(
        self, model: PathLike | Recognizer, *, actor: str = "", progress: Progress = silent
    ) -> int:
        """Change the model, or go on with an interrupted change. Gives how many were encoded."""
        return upgrading.upgrade(self.store, Recognizer.open(model), actor, progress)

    def _forget(self, state: State) -> None:
        self.tracker.forget(state)

    def _log(self, action: str, actor: str, number: int | None, outcome: str) -> None:
        with self.store.database.transaction(write=True, durable=False) as connection:
            audit.log(connection, action, actor, [(number, outcome)])
