"""The attention DenseNet of Wu et al. (CMES 140(1), 2024), for any number of input channels."""

import math
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from traitfuse.training.network import fused
from traitfuse.training.network.windows import first_convolution

GROWTH = 16
LEAST_REACH = 3  # ECA-Net's rule gives 1 for few channels, which would mix none of them


class Attention(nn.Module):
    """Efficient channel attention (Wang et al., CVPR 2020). Gives each channel's gain."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        reach = max(int((math.log2(channels) + 1) / 2) | 1, LEAST_REACH)
        self.mix = nn.Conv1d(1, 1, reach, padding=reach // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return torch.sigmoid(self.mix(x.mean((2, 3))[:, None])).transpose(1, 2)[..., None]


class Stage(nn.Module):
    """Batch normalisation, ReLU and a convolution. A separable one is 3×3 and then 1×1."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 1, separable: bool = False, pool: bool = False
    ) -> None:
        super().__init__()
        self.norm, self.pool, size = nn.BatchNorm2d(inputs), pool, 1 if separable else size
        self.depthwise = None
        if separable:
            self.depthwise = nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False)
        self.mix = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = functional.relu(self.norm(x), inplace=True)
        x = self.mix(self.depthwise(x) if self.depthwise else x)
        return functional.avg_pool2d(x, 2) if self.pool else x

    def parts(self) -> fused.Stage:
        norm, taps = self.norm, self.depthwise.weight if self.depthwise else None
        running = norm.running_mean, norm.running_var
        return fused.Stage(norm.weight, norm.bias, taps, self.mix.weight, running, self.pool)


class Block(nn.Module):
    """Dense layers of two stages each, and perhaps a last stage that reads all they made."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        super().__init__()
        self.stages, self.registered = stages, nn.ModuleList(stages)
        self.spare: fused.Spare = defaultdict(list)

    def forward(self, x: Tensor, fuse: bool) -> Tensor:
        if fuse:
            return fused.block(x, [stage.parts() for stage in self.stages], self.spare)
        for narrow, grow in zip(self.stages[::2], self.stages[1::2], strict=False):
            x = torch.cat([x, grow(narrow(x))], 1)
        return self.stages[-1](x) if len(self.stages) % 2 else x


class DenseNet(nn.Module):
    """From (images, channels, 128, 128) to maps of 32×32, halved by each block after the first."""

    def __init__(
        self,
        channels: int,
        outputs: int | None,
        *,
        blocks: Sequence[int] = (3, 6, 12, 8),
        filters: int = 8,
        bottleneck: int = 4,
        attention: bool = True,
        separable: bool = True,
    ) -> None:
        super().__init__()
        self.fuse = separable
        self.attention = Attention(channels) if attention else None
        self.first = nn.Conv2d(channels, filters, 7, stride=2, padding=3, bias=False)
        self.norm, self.blocks = nn.BatchNorm2d(filters), list[Block]()
        width, middle = filters, bottleneck * GROWTH
        for number, count in enumerate(blocks, 1):
            stages: list[Stage] = []
            for _ in range(count):
                stages += Stage(width, middle), Stage(middle, GROWTH, 3, separable)
                width += GROWTH
            if number < len(blocks):
                stages.append(Stage(width, width // 2, 1, separable, pool=True))
                width //= 2
            elif outputs:
                stages.append(Stage(width, outputs))
                width = outputs
            self.blocks.append(Block(stages))
        self.width, self.registered = width, nn.ModuleList(self.blocks)

    def forward(self, x: Tensor, raw: Tensor) -> Tensor:
        """Attention reads the means of `raw`, as those of a standardised `x` are all zero."""
        fuse = self.fuse and self.training and x.is_cpu
        gains = self.attention(raw) if self.attention else x.new_ones(len(x), x.shape[1], 1, 1)
        if fuse:
            x = first_convolution(x, gains, self.first.weight)
        else:
            x = self.first(x * gains if self.attention else x)
        x = functional.relu(functional.max_pool2d(self.norm(x), 3, 2, 1))
        for block in self.blocks:
            x = block(x, fuse)
        return x
