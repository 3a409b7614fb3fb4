"""Run one row, and keep its scores, so that it is not run again."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from traitfuse.core.archives import open_archive, packed, read_arrays
from traitfuse.core.arrays import Array, Floats
from traitfuse.core.compute import PROBES_A_TASK, in_parallel
from traitfuse.core.files import reading, write_bytes
from traitfuse.core.limits import MAX_SCORE_BYTES
from traitfuse.core.progress import Progress
from traitfuse.datasets import Dataset
from traitfuse.recognizer import Recognizer, Sample, Stack
from traitfuse.reproduce.hand_network.rows import Row
from traitfuse.reproduce.hand_network.split import Split, Whole, flat
from traitfuse.training import train
from traitfuse.training.networks import KIND


class Outcome(NamedTuple):
    epochs: int
    scores: Floats
    """Validation captures × subjects."""
    labels: Array
    genuine: Floats
    """These and the impostors are of unseen subjects."""
    impostor: Floats
    curves: Floats
    parameters: int
    seconds: float
    device: str

    def save(self, path: Path) -> None:
        write_bytes(path, packed(self._asdict()))

    @classmethod
    def open(cls, path: Path) -> Self:
        refusal = f"{path} is damaged; delete it to run the row again"
        with (
            reading(path, MAX_SCORE_BYTES) as file,
            open_archive(file, MAX_SCORE_BYTES, refusal) as archive,
        ):
            arrays: dict[str, Any] = read_arrays(archive)
            return cls(**{key: own if own.ndim else own.item() for key, own in arrays.items()})


def run(row: Row, split: Split, epochs: int, checkpoints: Path, progress: Progress) -> Outcome:
    def titled(step: str, done: int, total: int) -> None:
        progress(f"{split.name}, {row.name}: {step}", done, total)

    return (_recipe if row.recipe else _classifier)(row, split, epochs, checkpoints, titled)


def _classifier(
    row: Row, split: Split, epochs: int, checkpoints: Path, progress: Progress
) -> Outcome:
    from traitfuse.training.network.classifiers import classify

    everyone = row.name == "protocol"
    sides = map(flat, split.sides(len(split.subjects) if everyone else split.seen))
    training, validation = ((split.planes(own, row.traits), labels) for own, labels in sides)
    unseen, genuine, impostor = split.unseen()
    others = split.planes(unseen, row.traits)
    found = classify(row.design, training, validation, others, epochs, checkpoints, progress)
    cosines = found.embeddings @ found.embeddings.T
    pairs = [np.empty(0) if everyone else cosines[each] for each in (genuine, impostor)]
    return Outcome(epochs, found.scores, validation[1], pairs[0], pairs[1], *found[2:])


def _recipe(row: Row, split: Split, epochs: int, checkpoints: Path, progress: Progress) -> Outcome:
    """Each subject is enrolled with the captures that train, as in a gallery."""
    enrolled, validation = split.sides(split.seen)
    recognizer, start = Recognizer.of(), time.monotonic()
    parameters, seconds, device = 0, 0.0, "cpu"
    if epochs:
        from traitfuse.training.network.classifiers import size_and_device

        data = Dataset(split.name, tuple(each.capture for each in flat(enrolled)[0]))
        recognizer = train(
            data, recipe=row.recipe, epochs=epochs, checkpoints=checkpoints, progress=progress
        )
        seconds = time.monotonic() - start
        network = next(each for each in recognizer.channels.values() if each.kind == KIND)
        channels = len(network.join.members) if network.join else 1
        parameters, device = size_and_device(network.matcher.settings.model_dump(), channels)

    def encoded(wholes: Sequence[Whole]) -> list[Sample]:
        captures = ([recognizer.encode(s.slot, s.region) for s in each.samples] for each in wholes)
        return [sample for own in captures for sample in recognizer.with_joins(own)]

    def scored(probes: Sequence[list[Sample]], references: Sequence[list[Sample]]) -> Floats:
        def some(first: int) -> Floats:
            own = probes[first : first + PROBES_A_TASK]
            scores = recognizer.compare(Stack.each(own), everyone)
            progress("Comparing", first + len(own), len(probes))
            return recognizer.fuse(scores, list(map(recognizer.sources, own)))

        everyone = Stack.each(references)
        return np.concatenate(list(in_parallel(some, range(0, len(probes), PROBES_A_TASK))))

    (probes, labels), (unseen, genuine, impostor) = flat(validation), split.unseen()
    alone = [list(in_parallel(encoded, ([each] for each in own))) for own in (probes, unseen)]
    scores = scored(alone[0], list(in_parallel(encoded, enrolled)))
    rows, columns = ((genuine | impostor).any(axis=axis) for axis in (1, 0))
    pairs = scored(*([alone[1][k] for k in np.flatnonzero(side)] for side in (rows, columns)))
    mates, strangers = (pairs[each[rows][:, columns]] for each in (genuine, impostor))
    curves = np.empty((0, 4))
    return Outcome(epochs, scores, labels, mates, strangers, curves, parameters, seconds, device)
