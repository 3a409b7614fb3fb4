"""The rows of the paper's tables, and ours beside them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from traitfuse.core.errors import BadInput, MissingExtra, unknown
from traitfuse.core.extras import require
from traitfuse.core.parts import TRAIT_NAMES
from traitfuse.matchers.hand_network.settings import HandNetworkSettings
from traitfuse.recognizer import Recipe
from traitfuse.training.networks import KIND

PUBLISHED = {"TCSD": 0.000149, "NIR-TSD": 0.00015, "NIR-CSD": 0.000099, "TTSD": 0.00005}
"""The EER of the proposed network on each of the paper's mixes of databases."""
USUAL_MIX = "NIR-TSD"

STACKED: Mapping[str, Any] = {
    "name": "stacked",
    "channels": [
        {"traits": TRAIT_NAMES, "adapt": False},
        {"traits": TRAIT_NAMES, "join": "all", "matcher": KIND},
    ],
}


class Row(NamedTuple):
    name: str
    title: str
    design: str | Mapping[str, Any] = {}
    """A torchvision model's name, or settings of the paper's network."""
    traits: int | None = None
    """How many it takes, if not all."""
    recipe: str | Recipe = ""

    @property
    def is_baseline(self) -> bool:
        return isinstance(self.design, str)

    def epochs(self, asked: int | None) -> int:
        if self.recipe == "default":
            return 0
        given = {"loss": "margin" if self.recipe else "softmax"}
        return HandNetworkSettings.parse(given if asked is None else {"epochs": asked}).epochs


ROWS = {
    row.name: row
    for row in (
        Row("protocol", "Proposed, all subjects"),
        Row("proposed", "Proposed"),
        Row("hand-network", "Recipe hand-network", recipe="hand-network"),
        Row("stacked", "Margin loss, traits stacked", recipe=Recipe.parse(STACKED)),
        Row("default", "Recipe default", recipe="default"),
        Row("one-trait", "One trait", traits=1),
        Row("two-traits", "Two traits", traits=2),
        Row("plain", "DenseNet", {"attention": False, "separable": False}),
        Row("attention", "With attention", {"separable": False}),
        Row("separable", "With separable convolution", {"attention": False}),
        Row("shufflenetv2", "ShuffleNetV2", "shufflenet_v2_x1_0"),
        Row("mobilenetv2", "MobileNetV2", "mobilenet_v2"),
        Row("resnet18", "ResNet18", "resnet18"),
        Row("inceptionv3", "InceptionV3", "inception_v3"),
        Row("vgg16", "VGG16", "vgg16"),
    )
}
TABLES = {
    "recipes": ("Ways to train", ("protocol", "proposed", "stacked", "hand-network", "default")),
    "traits": ("Trait ablation", ("one-trait", "two-traits", "proposed")),
    "modules": ("Module ablation", ("plain", "attention", "separable", "proposed")),
    "baselines": ("Baselines", (*(n for n, row in ROWS.items() if row.is_baseline), "proposed")),
}


def chosen(names: Sequence[str] | None) -> tuple[list[Row], list[str]]:
    """Rows by their own names or their tables', and notes on any that cannot be run."""
    wanted = set[str]()
    for name in ROWS if names is None else names:
        if name not in ROWS and name not in TABLES:
            raise BadInput(unknown("row", name, [*ROWS, *TABLES]))
        wanted.update(TABLES[name][1] if name in TABLES else [name])
    if "protocol" in wanted:  # it leaves no subject unseen, so that figure is this row's
        wanted.add("proposed")
    rows = [row for name, row in ROWS.items() if name in wanted]
    if wanted != {"default"}:
        require("train", "training a network")
    try:
        if any(row.is_baseline for row in rows):
            require("baselines", "a baseline")
    except MissingExtra as lack:
        if names is not None:
            raise
        return [row for row in rows if not row.is_baseline], [f"The baselines are left out: {lack}"]
    return rows, []
