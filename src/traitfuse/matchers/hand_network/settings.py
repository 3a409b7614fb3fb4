"""What a recipe may choose for the `hand-network` matcher."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from traitfuse.core.settings import Settings

MAX_EPOCHS = 10_000
BY_LOSS = {
    "margin": {"blocks": (3, 6), "attention": False, "epochs": 40},
    "softmax": {"blocks": (3, 6, 12, 8), "attention": True, "epochs": 30},
}
Layers = Annotated[int, Field(ge=1, le=24)]


class HandNetworkSettings(Settings):
    loss: Literal["margin", "softmax"] = "margin"
    """The softmax over the training subjects is the paper's. It serves others poorly."""
    blocks: Annotated[tuple[Layers, ...], Field(min_length=1, max_length=4)]
    """The dense layers in each block. Every block after the first halves the map."""
    attention: bool
    separable: bool = True
    filters: Annotated[int, Field(ge=8, le=64, multiple_of=8)] = 8
    bottleneck: Annotated[int, Field(ge=1, le=8)] = 4
    dimensions: Annotated[int, Field(ge=2, le=32)] = 8
    """Of each cell of a margin network's map."""
    reach: Annotated[int, Field(ge=0, le=64)] = 48
    """Pixels, of 128, by which two maps may be shifted. It must cover a finger's roll."""
    epochs: Annotated[int, Field(ge=1, le=MAX_EPOCHS)]
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_loss(cls, given: Any) -> Any:
        return {**BY_LOSS.get(str(given.get("loss")), BY_LOSS["margin"]), **given}
