"""From examples to a trained network."""

from collections.abc import Sequence

import numpy as np

from traitfuse.core.arrays import Array
from traitfuse.core.files import PathLike
from traitfuse.core.progress import Progress
from traitfuse.matchers.hand_network.planes import stacked
from traitfuse.matchers.hand_network.settings import HandNetworkSettings
from traitfuse.training.examples import Example
from traitfuse.training.network.checkpoints import checkpoint_in
from traitfuse.training.network.embedder import Embedder
from traitfuse.training.network.export import exported
from traitfuse.training.network.lessons import Lesson, Margin, Softmax
from traitfuse.training.network.loop import seeded, teach


def trained_state(
    settings: HandNetworkSettings,
    groups: Sequence[Sequence[Example]],
    checkpoints: PathLike | None,
    progress: Progress,
) -> dict[str, Array]:
    """One network learns all the groups, which are the examples of one channel each."""
    images = stacked([e.region for own in groups for e in own], evened=settings.loss == "margin")
    names = [f"{number}\n{e.label}" for number, own in enumerate(groups) for e in own]
    labels = np.unique(names, return_inverse=True)[1]
    lesson: Lesson
    with seeded(settings.seed):
        network = Embedder(settings, images.shape[1])
        if settings.loss == "softmax":
            lesson = Softmax(network, network.width, images, labels)
        else:
            ends = np.cumsum([len(own) for own in groups[:-1]], dtype=int)
            traits = [[p.trait for p in own[0].region.members] for own in groups]
            parts = zip(np.split(images, ends), np.split(labels, ends), traits, strict=True)
            lesson = Margin(network, list(parts))
    checkpoint = checkpoint_in(checkpoints, settings.model_dump_json(), images, labels)
    teach(lesson, settings.epochs, settings.seed, checkpoint=checkpoint, progress=progress)
    return exported(network)
