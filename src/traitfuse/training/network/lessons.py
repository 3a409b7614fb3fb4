"""The two ways to train. A batch depends on the seed and its number alone, so a run can resume."""

import math
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from traitfuse.core.arrays import Array, Floats
from traitfuse.matchers.hand_network.planes import SIDE

IMAGES = 32  # in a batch for the softmax
BLANKED = 0.5  # of them lack one trait; with none, the network leans on the easiest trait alone
PAIRS = 48  # in a batch for the margin loss, over all traits; more give harder strangers
MARGIN, SHARPNESS = 0.2, 30.0  # as in CosFace; a sharper loss looks only at the nearest strangers
LEEWAY = 16  # pixels of shift that are searched in training; with fewer, the maps learn to blur
JITTER = 0.015  # of the side, of the scale, and in radians; more makes the maps blunter


class Lesson(nn.Module):
    """A network with its data. Called on a batch, it gives the loss and the accuracy."""

    batches: int
    """In an epoch."""
    rate: float
    """The highest learning rate."""

    def batch(self, seed: int, number: int) -> tuple[Tensor, ...]:
        raise NotImplementedError


class Softmax(Lesson):
    """The paper's: name the subject. It gives no details of training, so these are ours."""

    rate = 3e-3

    def __init__(self, network: nn.Module, width: int, planes: Floats, labels: Array) -> None:
        super().__init__()
        self.network, self.classifier = network, nn.Linear(width, int(labels.max()) + 1)
        self.planes, self.labels, self.batches = planes, labels, math.ceil(len(planes) / IMAGES)

    def batch(self, seed: int, number: int) -> tuple[Tensor, ...]:
        epoch, place = divmod(number, self.batches)
        order = np.random.default_rng([seed, epoch]).permutation(len(self.planes))
        chosen = order[place :: self.batches]
        images, rng = (
            torch.from_numpy(self.planes[chosen]).float(),
            np.random.default_rng([seed, epoch, place]),
        )
        for image in images if images.shape[1] > 1 else ():
            if rng.random() < BLANKED:
                plane = image[rng.integers(len(image))]
                plane.fill_(plane.mean())
        return images, torch.from_numpy(self.labels[chosen])

    def forward(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return judged(self.classifier(self.network(images).flatten(1)).float(), labels)


class Margin(Lesson):
    """Two images of a class must be more alike, by a margin, than either is to the batch's others.

    No class has weights, so classes can be made up: each batch turns and mirrors each trait in
    its own way, and stacked traits come from different subjects. Within a batch a trait lies one
    way, or what all hands have in common would help to tell them apart.
    """

    rate = 1e-2

    def __init__(
        self, network: nn.Module, groups: Sequence[tuple[Floats, Array, Sequence[str]]]
    ) -> None:
        """Each group is its planes, their labels, and the trait of each channel."""
        super().__init__()
        self.network, self.groups = network, [(p, _by_class(own), t) for p, own, t in groups]
        self.pairs = min(PAIRS // len(groups), *(len(classes) for _, classes, _ in self.groups))
        images = sum(len(planes) for planes, _, _ in groups)
        self.batches = math.ceil(images / (2 * self.pairs * len(groups)))

    def batch(self, seed: int, number: int) -> tuple[Tensor, ...]:
        rng, channels = np.random.default_rng([seed, number]), len(self.groups[0][2])
        images = np.empty((len(self.groups), self.pairs, 2, channels, SIDE, SIDE), np.float32)
        for own, (planes, classes, traits) in zip(images, self.groups, strict=True):
            for channel, trait in enumerate(traits):
                chosen = rng.choice(len(classes), self.pairs, replace=False)
                down, across, sideways = rng.integers(2, size=3)
                for pair, members in zip(own, (classes[k] for k in chosen), strict=True):
                    two = planes[rng.choice(members, 2, replace=len(members) < 2), channel]
                    two = two[:, :: 1 - 2 * down, :: 1 - 2 * across]
                    if sideways and trait.startswith("palm"):  # no other trait looks real so
                        two = two.transpose(0, 2, 1)
                    pair[:, channel] = [_jittered(one, rng) for one in two]
        return (torch.from_numpy(images).flatten(0, 2),)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = functional.normalize(self.network(images).float(), dim=1)
        first, second = torch.unflatten(maps, 0, (len(self.groups), self.pairs, 2)).unbind(2)
        reach = LEEWAY * maps.shape[-1] // SIDE
        shifts = [
            functional.conv2d(one, other, padding=reach).amax((2, 3)).float()
            for one, other in zip(first, second, strict=True)
        ]
        mates = torch.arange(self.pairs, device=maps.device)
        cosines = torch.stack(shifts) / maps.shape[-1] ** 2 - MARGIN * (mates[:, None] == mates)
        both_ways = torch.cat([cosines, cosines.transpose(1, 2)]).flatten(0, 1)
        return judged(SHARPNESS * both_ways, mates.repeat(2 * len(self.groups)))


def judged(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    return functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).float().mean()


def _by_class(labels: Array) -> list[list[int]]:
    classes = defaultdict(list)
    for number, label in enumerate(labels.tolist()):
        classes[label].append(number)
    return list(classes.values())


def _jittered(plane: Floats, rng: np.random.Generator) -> Array:
    turn, zoom, *shift = JITTER * rng.normal(size=4)
    matrix = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, math.degrees(turn), 1 + zoom)
    matrix[:, 2] += SIDE * np.array(shift)
    return cv2.warpAffine(np.ascontiguousarray(plane, np.float32), matrix, (SIDE, SIDE))
