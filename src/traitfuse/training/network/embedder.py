"""The network with its two heads, as a model holds it."""

from torch import Tensor, nn
from torch.nn import functional

from traitfuse.matchers.hand_network.settings import HandNetworkSettings
from traitfuse.training.network.densenet import DenseNet

FLAT = 1e-6  # a variance under that of the rounding to 256 grey levels


def standardised(x: Tensor) -> Tensor:
    """Each channel of each image by itself."""
    return functional.group_norm(x, x.shape[1], eps=FLAT)


class Embedder(nn.Module):
    """Gives a map for the margin loss, and for the softmax its mean as a map of one cell."""

    def __init__(self, settings: HandNetworkSettings, channels: int) -> None:
        super().__init__()
        self.pooled = settings.loss == "softmax"
        self.body = DenseNet(
            channels,
            None if self.pooled else settings.dimensions,
            blocks=settings.blocks,
            filters=settings.filters,
            bottleneck=settings.bottleneck,
            attention=settings.attention,
            separable=settings.separable,
        )
        self.width = self.body.width
        self.norm = nn.BatchNorm2d(self.width, affine=self.pooled)

    def forward(self, x: Tensor) -> Tensor:
        maps: Tensor = self.norm(self.body(standardised(x) if self.pooled else x, x))
        return functional.relu(maps).mean((2, 3), keepdim=True) if self.pooled else maps
