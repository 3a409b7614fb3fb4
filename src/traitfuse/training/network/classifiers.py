"""The paper's network and its baselines, trained to name subjects, for `reproduce`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from traitfuse.core.arrays import Array, Floats
from traitfuse.core.files import PathLike
from traitfuse.core.progress import Progress
from traitfuse.matchers.hand_network.settings import HandNetworkSettings
from traitfuse.training.network.checkpoints import checkpoint_in
from traitfuse.training.network.embedder import FLAT, Embedder
from traitfuse.training.network.lessons import IMAGES, Softmax, judged
from traitfuse.training.network.loop import seeded, teach
from traitfuse.training.network.machine import Machine

BASELINE_RATES = {"vgg16": 1e-4}  # with no batch normalisation, it stalls at a higher one
BASELINE_RATE = 1e-3
OPTIONS = {"inception_v3": {"aux_logits": False, "init_weights": True}}  # that head needs 299 px


class Classified(NamedTuple):
    scores: Floats
    """The logarithm of each class's probability, for each validation image."""
    embeddings: Floats
    """Of the other images, as unit vectors."""
    curves: Floats
    """For each epoch: the training loss and accuracy, and those in validation."""
    parameters: int
    seconds: float
    device: str


def classify(
    design: str | Mapping[str, Any],
    training: tuple[Floats, Array],
    validation: tuple[Floats, Array],
    others: Floats,
    epochs: int,
    checkpoints: PathLike,
    progress: Progress,
) -> Classified:
    """`design` is a torchvision model's name, or the matcher's settings."""
    channels = training[0].shape[1]
    with seeded(0):
        if isinstance(design, str):
            lesson = Softmax(*_baseline(design, channels), *training)
            lesson.rate = BASELINE_RATES.get(design, BASELINE_RATE)
        else:
            settings = HandNetworkSettings.parse({"loss": "softmax", **design})
            network = Embedder(settings, channels)
            lesson = Softmax(network, network.width, *training)

    @torch.no_grad()
    def embedded(machine: Machine, planes: Floats) -> Tensor:
        batches = (
            machine.moved(each.float()) for each in torch.split(torch.from_numpy(planes), IMAGES)
        )
        return torch.cat([lesson.network(each).flatten(1) for each in batches])

    @torch.no_grad()
    def logits(machine: Machine) -> Tensor:
        return torch.as_tensor(lesson.classifier(embedded(machine, validation[0]))).cpu()

    def validate(machine: Machine) -> list[float]:
        return [each.item() for each in judged(logits(machine), torch.from_numpy(validation[1]))]

    checkpoint = checkpoint_in(checkpoints, f"{design} {epochs}", *training, *validation)
    run = teach(lesson, epochs, checkpoint=checkpoint, validate=validate, progress=progress)
    machine, log = Machine.of(lesson), np.reshape(run.log, (epochs, -1, 3))
    vectors = embedded(machine, others)
    return Classified(
        logits(machine).double().log_softmax(1).numpy(),
        nn.functional.normalize(vectors).numpy(force=True),
        np.hstack([log[..., :2].mean(axis=1), run.checks]),
        sum(each.numel() for each in lesson.parameters()),
        float(log[..., 2].sum()),
        machine.device.type,
    )


def size_and_device(settings: Mapping[str, Any], channels: int) -> tuple[int, str]:
    """The parameters of the matcher's network, and the kind of device that trains it."""
    with seeded(0):
        network = Embedder(HandNetworkSettings.parse(settings), channels)
    return sum(each.numel() for each in network.parameters()), Machine.of(network).device.type


def _baseline(name: str, channels: int) -> tuple[nn.Module, int]:
    """With random weights, and without its last layer. Gives that layer's width too."""
    from torchvision.models import get_model

    network = get_model(name, weights=None, **OPTIONS.get(name, {}))
    place, last = [(k, m) for k, m in network.named_modules() if isinstance(m, nn.Linear)][-1]
    network.set_submodule(place, nn.Identity())
    standardise = nn.GroupNorm(channels, channels, FLAT, affine=False)
    to_three = nn.Identity() if channels == 3 else nn.Conv2d(channels, 3, 1)
    return nn.Sequential(standardise, to_three, network), last.in_features
