"""A data set as a list of captures."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike, read_bytes
from traitfuse.core.limits import MAX_IMAGE_BYTES, MAX_PARTS
from traitfuse.core.parts import Part, Slot, natural
from traitfuse.datasets.entry import Entry, joined_name
from traitfuse.datasets.folder import read_folder
from traitfuse.datasets.manifest import read_manifest


@dataclass(frozen=True)
class Capture:
    """The parts that one person presents at one time."""

    subject: str
    session: str
    sample: str
    parts: tuple[Part, ...]
    extra: Mapping[str, str]

    @property
    def name(self) -> str:
        return joined_name((self.subject, self.session, self.sample))

    def marks(self) -> set[int]:
        """One-way marks of each image, and of the subject's name together with its folder.

        The name alone would not do: every data set has a subject 001.
        """
        facts = []
        for path in (Path(str(part.source)) for part in self.parts):
            with suppress(BadInput):
                facts.append(read_bytes(path, MAX_IMAGE_BYTES))
                folder = re.sub(r"(?i)session[ _-]?\w*", "", str(path.resolve().parent))
                facts.append(os.fsencode(f"{folder}\0{self.subject}"))
        return set(map(_mark, facts))


def name_mark(subject: str) -> int:
    return _mark(subject.encode())


def _mark(fact: bytes) -> int:
    return int.from_bytes(hashlib.sha256(fact).digest()[:8])


@dataclass(frozen=True)
class Dataset:
    name: str
    captures: tuple[Capture, ...]
    """In natural order of subject, session and sample."""

    @classmethod
    def open(
        cls,
        data: "PathLike | Self",
        *,
        pattern: str | None = None,
        trait: str | None = None,
        cropped: bool = False,
        dpi: float | None = None,
    ) -> Self:
        """A CSV manifest or a folder. `trait`, `cropped` and `dpi` fill what it leaves open."""
        if isinstance(data, Dataset):
            return data
        path = Path(data).absolute()
        given = {
            "trait": trait,
            "cropped": cropped and "yes",
            "dpi": dpi is not None and f"{dpi:g}",
        }
        defaults = {name: value for name, value in given.items() if value}
        if path.is_dir():
            entries = list(read_folder(path, pattern, defaults))
        elif pattern is None:
            entries = list(read_manifest(path, defaults))
        else:
            raise BadInput(f"a pattern describes a folder, and {data} is none")
        if not entries:
            raise BadInput(f"{data} has no images" + (f" that fit {pattern}" if pattern else ""))
        return cls(
            path.stem if path.is_file() else path.resolve().name, _captures(_tidied(entries))
        )

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(capture.subject for capture in self.captures))

    @property
    def sessions(self) -> list[str]:
        return sorted({capture.session for capture in self.captures}, key=natural)

    @property
    def traits(self) -> list[str]:
        return list(dict.fromkeys(p.slot.trait for each in self.captures for p in each.parts))

    @property
    def slots(self) -> list[Slot]:
        return sorted({part.slot for capture in self.captures for part in capture.parts})

    def only(self, subjects: Collection[str]) -> Self:
        wanted = set(subjects)
        return type(self)(self.name, tuple(c for c in self.captures if c.subject in wanted))


def _tidied(entries: Sequence[Entry]) -> Iterable[Entry]:
    """A row that is repeated counts once, and 1 and 01 are one session or sample."""
    spellings: dict[tuple[str, str], str] = {}

    def spelt(scope: str, text: str) -> str:
        number = re.fullmatch(r"0*([0-9]+)", text)
        return spellings.setdefault((scope, number[1] if number else text), text)

    tidy = (
        replace(e, session=spelt("", e.session), sample=spelt(e.subject, e.sample)) for e in entries
    )
    return {(e.subject, e.session, e.sample, e.part): e for e in tidy}.values()


def _captures(entries: Iterable[Entry]) -> tuple[Capture, ...]:
    groups: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    counts: Counter[tuple[str, str, Slot]] = Counter()
    for entry in sorted(entries, key=lambda e: (not e.sample, natural(str(e.part.source)))):
        subject, session, slot = series = entry.subject, entry.session, entry.part.slot
        sample = entry.sample
        while not sample or (
            not entry.sample and any(e.part.slot == slot for e in groups[subject, session, sample])
        ):
            counts[series] += 1
            sample = str(counts[series])
        groups[subject, session, sample].append(entry)
    captures = []
    for key in sorted(groups, key=lambda key: [natural(field) for field in key]):
        group = sorted(groups[key], key=lambda entry: entry.part.slot)
        if len(group) > MAX_PARTS:
            raise BadInput(f"the capture {'/'.join(key)} has more than {MAX_PARTS} parts")
        captures.append(Capture(*key, tuple(entry.part for entry in group), _extra(group)))
    return tuple(captures)


def _extra(group: Sequence[Entry]) -> dict[str, str]:
    """Where the parts differ, as in their sensors, the capture has all their values."""
    return {
        name: " + ".join(filter(None, dict.fromkeys(entry.extra[name] for entry in group)))
        for name in group[0].extra
    }
