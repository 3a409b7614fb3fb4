"""The matcher. A template is the map, and then that of the region turned round, or zeros."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.errors import BadInput, NoTraitFound
from traitfuse.core.extras import require
from traitfuse.core.pipeline import Matcher, Region
from traitfuse.core.weights.network import Network
from traitfuse.imaging.pixels import resized, to_bytes
from traitfuse.matchers.hand_network.maps import UNIT, similarities
from traitfuse.matchers.hand_network.planes import SIDE, planes
from traitfuse.matchers.hand_network.settings import HandNetworkSettings
from traitfuse.matchers.turning import BothWays, either_way

BLANK = 0.01  # a cell with less of the usual power shows nothing, and all such cells would agree
MAX_SHAPE = (32, 32, 4096)


class HandNetwork(Matcher):
    settings: HandNetworkSettings
    joins = True

    def __init__(self, settings: Mapping[str, Any], state: Mapping[str, Array]) -> None:
        self.settings = HandNetworkSettings.parse(settings)
        self._graph, self._shape = b"", tuple[int, ...]()
        if state:
            shape = state.get("shape", np.empty(0))
            sound = shape.shape == (3,) and ((shape >= 1) & (shape <= MAX_SHAPE)).all()
            if "onnx" not in state or not sound or shape[0] != shape[1]:
                raise BadInput("the hand-network matcher's state is damaged")
            self._graph, self._shape = state["onnx"].tobytes(), tuple(map(int, shape))

    def state(self) -> Mapping[str, Array]:
        own = {"onnx": np.frombuffer(self._graph, np.uint8), "shape": np.array(self._shape)}
        return own if self._graph else {}

    def embed(self, inputs: Floats) -> Floats:
        """From `planes` to a map of unit vectors."""
        shape, network = self._trained_shape(), _network(self._graph)
        if network.shapes != ([1, *inputs.shape], [1, *shape]):
            raise BadInput("the model's network does not fit its channel")
        return np.asarray(network.run(inputs[None])[0])

    def encode(self, region: Region) -> Bytes:
        codes = np.zeros((2, *self._trained_shape()), np.int8)
        evened = self.settings.loss == "margin"
        for turned in range(1 + any(part.reversible for part in region.members)):
            inputs = planes(region, evened=evened, turned=bool(turned))
            cells = self.embed(inputs)
            if evened:
                cells *= resized(np.square(inputs).mean(axis=0), cells.shape[:2])[..., None] > BLANK
            codes[turned] = np.rint(UNIT * np.nan_to_num(cells).clip(-1, 1))
        if not codes.any():
            raise NoTraitFound("the network finds no pattern in the image")
        return codes.ravel().view(np.uint8)

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        left, right = self._maps(probes), self._maps(references)
        reach = self.settings.reach * self._shape[0] // SIDE
        return either_way(partial(similarities, reach=reach), left, right)

    def draw(self, region: Region) -> Mapping[str, Bytes]:
        inputs = planes(region, evened=self.settings.loss == "margin")
        pictures = {"input": to_bytes(np.hstack(list(inputs - inputs.min())))}
        if self._graph and self._shape[0] > 1:
            colours = np.take(self.embed(inputs), range(3), axis=2, mode="wrap")
            zoom = SIDE // self._shape[0]
            pictures["map, as colours"] = to_bytes(1 + colours).repeat(zoom, 0).repeat(zoom, 1)
        return pictures

    def _trained_shape(self) -> tuple[int, ...]:
        if not self._graph:
            raise BadInput("the hand-network matcher must be trained first")
        return self._shape

    def _maps(self, templates: Bytes) -> BothWays:
        if templates.shape[1:] != (2 * math.prod(self._trained_shape()),):
            raise BadInput("these templates were made with another model")
        given, turned = templates.view(np.int8).reshape(-1, 2, *self._shape).swapaxes(0, 1)
        return BothWays(given, turned, turned.any(axis=(1, 2, 3)))


@lru_cache(maxsize=16)  # the channels of a model share one network
def _network(graph: bytes) -> Network:
    require("network", "a hand-network model")
    try:
        return Network(graph)
    except Exception as cause:  # ONNX Runtime's errors have no common base
        raise BadInput(f"the model's network is damaged ({cause})") from None
