"""Fit each channel's matcher, and its scale on subjects that the matcher has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitfuse.core.compute import in_parallel
from traitfuse.core.files import PathLike
from traitfuse.core.pipeline import Matcher
from traitfuse.core.progress import Progress, silent
from traitfuse.datasets import Capture, Dataset
from traitfuse.datasets.dataset import name_mark
from traitfuse.recognizer import Recipe, Recognizer, Sample
from traitfuse.recognizer.acquisition import acquire_all
from traitfuse.recognizer.channel import Channel
from traitfuse.training import networks
from traitfuse.training.examples import Example, check_enough, impostor_scores, scale_of


def train(
    data: PathLike | Dataset,
    *,
    recipe: PathLike | Recipe = "default",
    epochs: int | None = None,
    checkpoints: PathLike | None = None,
    progress: Progress = silent,
) -> Recognizer:
    """Adapt the recipe's channels to the data. Traits that it lacks keep any shipped scale.

    `epochs` overrides those of the recipe's networks. They keep checkpoints in the folder
    `checkpoints`, and the same training resumes from there.
    """
    dataset, recipe = Dataset.open(data), networks.with_epochs(Recipe.open(recipe), epochs)
    untrained = Recognizer.of(recipe, dataset.slots)
    kept = {(t, bool(c.join)) for c in recipe.channels if not c.adapt for t in c.traits}
    channels = {name: c for name, c in untrained.channels.items() if c.scale is not None}
    for trait in dataset.traits:
        untrained.channel(trait)
    fitted = {}
    for name, channel in untrained.channels.items():
        trait = channel.join.members[0].trait if channel.join else name
        if trait in dataset.traits and not (channel.scale and (trait, bool(channel.join)) in kept):
            fitted[name] = channel
    groups = networks.sharing(recipe, fitted)
    captures = list(zip(dataset.captures, located(dataset.captures, progress), strict=True))
    examples = {name: _examples(name, channel, captures) for name, channel in fitted.items()}
    for name, own in examples.items():
        check_enough(name, own)
    for name, channel in fitted.items():
        if channel.kind != networks.KIND:
            fitted[name] = _fit(name, channel, examples[name], progress)
    for group in groups:
        fitted |= networks.fit(group, examples, checkpoints, progress)
    channels |= fitted
    marks = frozenset().union(*in_parallel(Capture.marks, dataset.captures if fitted else ()))
    marks |= {name_mark(subject) for subject in dataset.subjects if fitted}
    name = f"{untrained.name}, trained on {dataset.name}"
    return replace(untrained, name=name, channels=channels, trained_on=marks)


def halves(subjects: Sequence[str]) -> tuple[list[str], list[str]]:
    """Shuffled with a fixed seed, as a list often has left and right hands in turn."""
    shuffled = np.random.default_rng(0).permutation(subjects).tolist()
    return shuffled[0::2], shuffled[1::2]


def located(captures: Sequence[Capture], progress: Progress) -> list[Sequence[Sample]]:
    """Each capture's usable parts, as samples that have no template yet."""
    return [each.samples for each in acquire_all(None, captures, progress)]


def _examples(
    name: str, channel: Channel, captures: Sequence[tuple[Capture, Sequence[Sample]]]
) -> list[Example]:
    found = []
    for capture, samples in captures:
        alone = [(sample.slot, sample.region) for sample in samples if sample.slot.trait == name]
        own = channel.join.regions(samples) if channel.join else alone
        found += [Example(capture.subject, slot.position, region) for slot, region in own]
    return found


def _fit(name: str, channel: Channel, examples: Sequence[Example], progress: Progress) -> Channel:
    first = set(halves(list(dict.fromkeys(example.subject for example in examples)))[0])
    folds = [[e for e in examples if (e.subject in first) == side] for side in (True, False)]
    impostors = []
    for done, (seen, unseen) in enumerate((folds, folds[::-1]), 1):
        impostors.append(impostor_scores(_fitted(channel.matcher, seen), unseen))
        progress(f"Fitting {name}", done, 3)
    scale = scale_of(np.concatenate(impostors), examples)
    matcher = _fitted(channel.matcher, examples)
    progress(f"Fitting {name}", 3, 3)
    return replace(channel, matcher=matcher, scale=scale)


def _fitted(matcher: Matcher, examples: Sequence[Example]) -> Matcher:
    classes = [example.label for example in examples]
    return matcher.fit([example.region for example in examples], classes)
