"""The templates of every capture, from the cache or from the images."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.core.errors import NoTraitFound
from traitfuse.core.files import PathLike
from traitfuse.core.progress import Progress
from traitfuse.core.spreading import Spreader
from traitfuse.datasets import Capture
from traitfuse.evaluation.cache import Encoded, TemplateCache
from traitfuse.recognizer import Recognizer, Stack
from traitfuse.recognizer.acquisition import Failure, acquire_all
from traitfuse.recognizer.sources import Sources


class Templates(NamedTuple):
    stack: Stack
    sources: Sequence[Sources]
    qualities: Mapping[str, Floats]
    """By trait, the mean quality of each capture's parts; NaN where none was acquired."""
    failures: Sequence[Failure]


def templates_of(
    recognizer: Recognizer,
    captures: Sequence[Capture],
    folder: PathLike | None,
    progress: Progress,
    cluster: Spreader | None = None,
) -> Templates:
    cache = None if folder is None else TemplateCache(folder, recognizer)
    keys, found, failures = dict[int, str](), dict[int, Encoded](), list[Failure]()
    for number, capture in enumerate(captures if cache else ()):
        if cache and (key := cache.key(capture)):
            keys[number] = key
            if cached := cache.get(key):
                found[number] = cached
        progress("Reading the cache", number + 1, len(captures))
    wanted = [number for number in range(len(captures)) if number not in found]
    fresh = acquire_all(recognizer, [captures[number] for number in wanted], progress, cluster)
    for number, acquired in zip(wanted, fresh, strict=True):
        templates = [(sample.slot, sample.template) for sample in acquired.samples]
        qualities = [float(sample.region.quality) for sample in acquired.samples]
        found[number] = Encoded(templates, qualities, acquired.sources)
        failures += acquired.failures
        if cache and number in keys and not acquired.failures:  # a failure's cause may pass
            cache.put(keys[number], found[number])
    ordered = [found[number] for number in range(len(captures))]
    if not any(encoded.templates for encoded in ordered):
        first = failures[0]
        raise NoTraitFound(f"no image could be used. The first, {first.path}: {first.reason}")
    stack = Stack.of(encoded.templates for encoded in ordered)
    return Templates(stack, [e.sources for e in ordered], _qualities(ordered), failures)


def _qualities(captures: Sequence[Encoded]) -> dict[str, Floats]:
    qualities: dict[str, Floats] = defaultdict(lambda: np.full(len(captures), np.nan))
    for number, encoded in enumerate(captures):
        own = defaultdict(list)
        for (slot, _), quality in zip(encoded.templates, encoded.qualities, strict=True):
            own[slot.trait].append(quality)
        for trait, values in own.items():
            qualities[trait][number] = sum(values) / len(values)
    return dict(qualities)
