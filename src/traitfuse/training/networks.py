"""Train a recipe's networks, and fit their scales with subjects that are set aside."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from traitfuse.core.errors import BadInput
from traitfuse.core.extras import require
from traitfuse.core.files import PathLike
from traitfuse.core.progress import Progress
from traitfuse.fusion.scale import MAX_SCORE, MIN_IMPOSTORS, Scale
from traitfuse.matchers.hand_network import HandNetwork
from traitfuse.matchers.hand_network.settings import HandNetworkSettings
from traitfuse.recognizer import Recipe
from traitfuse.recognizer.channel import Channel
from traitfuse.training.examples import Example, impostor_scores, scale_of

KIND = "hand-network"
ASIDE = 0.2  # of the subjects; more make the scale surer, and leave fewer to learn from
FEWEST_ASIDE, MOST_ASIDE = 15, 500  # never over half, though
CHECKPOINT = ".checkpoint"


def processes() -> int:
    """How many torchrun has started."""
    return int(os.environ.get("WORLD_SIZE", 1))


def is_first_process() -> bool:
    """Under torchrun, only one process reports and writes."""
    return processes() == 1 or os.environ.get("RANK", "0") == "0"


def with_epochs(recipe: Recipe, epochs: int | None) -> Recipe:
    if epochs is None:
        return recipe
    described = recipe.model_dump()
    networks = [channel for channel in described["channels"] if channel["matcher"] == KIND]
    if not networks:
        raise BadInput(f"epochs are for networks, and the recipe {recipe.name!r} has none")
    for channel in networks:
        channel["settings"]["epochs"] = epochs
    return Recipe.parse(described)


def sharing(recipe: Recipe, channels: Mapping[str, Channel]) -> list[dict[str, Channel]]:
    """The channels of each network. A join has its own, and traits with equal settings share."""
    groups: dict[object, dict[str, Channel]] = {}
    for name, channel in channels.items():
        if channel.kind == KIND:
            groups.setdefault((channel.join, channel.matcher.settings), {})[name] = channel
    if groups:
        require("train", "training a network")
    elif not channels and any(channel.matcher == KIND for channel in recipe.channels):
        raise BadInput(f"the data lacks the traits that the network of {recipe.name!r} takes")
    return list(groups.values())


def fit(
    channels: Mapping[str, Channel],
    examples: Mapping[str, Sequence[Example]],
    checkpoints: PathLike | None,
    progress: Progress,
) -> dict[str, Channel]:
    """One network for all these channels, and a scale for each."""
    from traitfuse.training.network.fitting import trained_state

    imaged = {name: [e for e in examples[name] if e.region.imaged] for name in channels}
    aside = _set_aside(imaged)
    seen = {name: [e for e in own if e.subject not in aside] for name, own in imaged.items()}
    unseen = {name: [e for e in own if e.subject in aside] for name, own in imaged.items()}
    for name in channels:
        _check_split(name, seen[name], unseen[name])
    settings = cast(HandNetworkSettings, next(iter(channels.values())).matcher.settings)
    state = trained_state(settings, list(seen.values()), checkpoints, progress)
    matcher, fitted = HandNetwork(settings.model_dump(), state), {}
    for done, (name, channel) in enumerate(channels.items(), 1):
        # Those set aside are honest but few, and may hold no look-alikes. The others can only
        # seem too far apart, so what they show of the tail is a floor.
        scales = [scale_of(impostor_scores(matcher, e), e) for e in (unseen[name], imaged[name])]
        fitted[name] = replace(channel, matcher=matcher, scale=_strictest(scales))
        progress(f"Calibrating on {len(aside)} subjects set aside", done, len(channels))
    return fitted


def clear_checkpoints(folder: Path) -> None:
    """With any draft that a kill left. Other files stay, and the folder with them."""
    with suppress(OSError):
        for file in (*folder.glob(f"*{CHECKPOINT}"), *folder.glob(".*.part")):
            file.unlink()
        folder.rmdir()


def _strictest(scales: Sequence[Scale]) -> Scale:
    """It gives no raw score more than any of them does."""
    levels = [*sorted({round(score, 6) for scale in scales for _, score in scale.knots}), MAX_SCORE]
    return Scale(tuple((max(scale.raw_for(level) for scale in scales), level) for level in levels))


def _set_aside(examples: Mapping[str, Sequence[Example]]) -> set[str]:
    """A share of each channel's subjects. Those of the rarest channel are drawn first."""
    aside, settled = set[str](), set[str]()
    for subjects in sorted(({e.subject for e in own} for own in examples.values()), key=len):
        share = max(round(ASIDE * len(subjects)), min(FEWEST_ASIDE, len(subjects) // 2))
        lacking = max(min(share, MOST_ASIDE) - len(aside & subjects), 0)
        aside.update(np.random.default_rng(0).permutation(sorted(subjects - settled))[:lacking])
        settled |= subjects
    return aside


def _check_split(name: str, seen: Sequence[Example], unseen: Sequence[Example]) -> None:
    """So that a lack shows before the training, and not after it."""
    positions, labels = Counter(e.position for e in unseen), Counter(e.label for e in unseen)
    pairs = (sum(n * n for n in positions.values()) - sum(n * n for n in labels.values())) // 2
    if len({example.label for example in seen}) < 2:
        raise BadInput(f"the network needs {name} images, and minutiae records hold none")
    if pairs < MIN_IMPOSTORS:
        raise BadInput(
            f"a scale needs {MIN_IMPOSTORS} pairs of strangers, and the {name} images of the "
            f"{len({e.subject for e in unseen})} subjects set aside give {pairs}; "
            "add subjects or samples"
        )
