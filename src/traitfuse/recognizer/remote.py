"""`take` in a helper process: the questions, the replies, and the helper's side of them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from traitfuse.core.arrays import Bytes
from traitfuse.core.errors import BadImage, NoTraitFound, TraitfuseError
from traitfuse.core.frames import Frame
from traitfuse.core.helper import Helper
from traitfuse.core.minutiae import MINUTIA
from traitfuse.core.parts import Part, Slot
from traitfuse.core.pipeline import NO_PIXELS, Region
from traitfuse.fusion.scale import Scale
from traitfuse.recognizer.model import Recognizer
from traitfuse.recognizer.samples import Sample
from traitfuse.recognizer.taking import Captures, Taken, take

ERRORS = {kind.__name__: kind for kind in (BadImage, NoTraitFound)}

_model: list[Recognizer] = []  # in a helper, the last one that it was sent


class Remote(Helper):
    def __init__(self) -> None:
        super().__init__(__name__)
        self._held: object = None

    def take(self, recognizer: Recognizer | None, captures: Captures) -> list[Taken] | None:
        """None if it failed for a cause other than an image. The captures are `portable`."""
        channels = recognizer.channels if recognizer else {}
        model = [(name, own.matcher, own.scale) for name, own in channels.items()]
        files = [recognizer.to_bytes() if recognizer and model != self._held else b""]
        files += [p.source for parts in captures for p in parts if isinstance(p.source, bytes)]
        measured = {name: own.measured.knots for name, own in channels.items() if own.measured}
        head = bool(recognizer), measured, [list(map(_described, parts)) for parts in captures]
        heads, arrays = self.ask(_answer, Frame.of(head, files))
        self._held, left = heads and model, iter(arrays)
        if heads is None:
            return None
        return [_taken(recognizer, a, b, left) for a, b in zip(captures, heads, strict=True)]


def portable(recognizer: Recognizer | None, captures: Captures) -> bool:
    """Arrays stay here. So do pipes and descriptors, whose names mean nothing elsewhere."""
    parts = [part for own in captures for part in own if not isinstance(part.source, bytes)]
    paths = list(map(_path, parts))
    plain = all(p and not p.startswith(("/dev/", "/proc/")) and os.path.isfile(p) for p in paths)  # noqa: PTH113
    return plain and not (recognizer and recognizer.needs_training)


def _path(part: Part) -> str | None:
    return str(Path(part.source).absolute()) if isinstance(part.source, str | os.PathLike) else None


def _described(part: Part) -> tuple[object, ...]:
    return part.slot, _path(part), bool(part.cropped), part.dpi and float(part.dpi)


def _head(taken: Taken) -> tuple[object, ...]:
    regions = [sample.region for sample in taken.samples if not sample.region.parts]
    return (
        [error and (type(error).__name__, str(error)) for error in taken.errors],
        [(float(r.quality), bool(r.reversible), r.minutiae is not None) for r in regions],
        list(taken.sources.items()),
    )


def _arrays(taken: Taken) -> Iterator[Bytes]:
    for _, template, region in taken.samples:
        yield template
        if not region.parts:
            yield region.pixels if region.minutiae is None else region.minutiae.view(np.uint8)


def _taken(
    recognizer: Recognizer | None, parts: Sequence[Part], head: Any, arrays: Iterator[Bytes]
) -> Taken:
    (errors, regions, sources), samples = head, []
    slots = [part.slot for part, error in zip(parts, errors, strict=True) if not error]
    for slot, (quality, reversible, is_record) in zip(slots, regions, strict=True):
        template, data = next(arrays), next(arrays)
        pixels, minutiae = (NO_PIXELS, data.view(MINUTIA)) if is_record else (data, None)
        region = Region(pixels, quality, None, minutiae, reversible, slot.trait)
        samples.append(Sample(slot, template, region))
    joined = recognizer.joined(samples) if recognizer else []
    return Taken(
        samples + [Sample(slot, next(arrays), region) for slot, region in joined],
        {Slot(*slot): number for slot, number in sources},
        [error and ERRORS[error[0]](error[1]) for error in errors],
    )


def _answer(question: Frame) -> Frame:
    (encode, measured, described), files = question.head, map(bytes, question.arrays)
    try:
        if data := next(files):
            _model[:] = [Recognizer.from_bytes(data)]
        scales = {name: Scale(tuple(map(tuple, knots))) for name, knots in measured.items()}
        captures = [
            [Part(Slot(*slot), path or next(files), *rest) for slot, path, *rest in parts]
            for parts in described
        ]
        taken = take(_model[0].capped(scales) if encode else None, captures)
    except TraitfuseError:
        return Frame(None)
    return Frame(list(map(_head, taken)), [array for own in taken for array in _arrays(own)])
