"""Recipes: which matcher each trait gets, and with what settings."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from traitfuse.core.errors import BadInput, unknown
from traitfuse.core.files import PathLike, read_text
from traitfuse.core.limits import MAX_RECIPE_BYTES
from traitfuse.core.parts import trait_name
from traitfuse.core.pipeline import Matcher
from traitfuse.core.settings import Settings
from traitfuse.fusion.rules import CALIBRATED, rule_name
from traitfuse.matchers import MATCHERS, PRESETS


def built_in() -> dict[str, Path]:
    return {file.stem: file for file in Path(__file__).with_name("recipes").glob("*.toml")}


class ChannelRecipe(Settings):
    traits: tuple[str, ...]
    join: Literal["position", "all"] | None = None
    """Take the traits together, at each position or over all of them, and not one by one."""
    matcher: str | None = None
    """None gives each trait its default."""
    settings: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    knots: tuple[tuple[float, float], ...] | None = None
    """A scale of the recipe's own, as (raw score, score) pairs."""
    adapt: bool = True
    """False keeps a channel that has a scale as it is, even in training."""

    @field_validator("traits")
    @classmethod
    def _known_traits(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(trait_name, names))

    @field_validator("matcher")
    @classmethod
    def _known_matcher(cls, name: str | None) -> str | None:
        if name is not None and name not in MATCHERS:
            raise BadInput(unknown("matcher", name, MATCHERS))
        return name

    @model_validator(mode="after")
    def _matchers_suit(self) -> Self:
        if self.join and self.matcher is None:
            raise BadInput("a channel that joins traits must name its matcher")
        for trait in self.traits:
            self.matcher_for(trait)
        return self

    def matcher_for(self, trait: str) -> tuple[str, Matcher]:
        """With its name. The settings lie over the trait's preset, where it is that matcher's."""
        preset = PRESETS[trait]
        kind = self.matcher or preset.matcher
        usual = preset.settings if kind == preset.matcher and not self.join else {}
        matcher = MATCHERS[kind]({**usual, **self.settings}, {})
        if self.join and not matcher.joins:
            raise BadInput(f"the matcher {kind!r} cannot join parts")
        if matcher.traits and trait not in matcher.traits:
            raise BadInput(f"the matcher {kind!r} is for {', '.join(matcher.traits)}, not {trait}")
        return kind, matcher


class Recipe(Settings):
    name: str
    channels: tuple[ChannelRecipe, ...]
    fusion: str = CALIBRATED

    @field_validator("fusion")
    @classmethod
    def _known_rule(cls, name: str) -> str:
        return rule_name(name)

    @field_validator("channels", mode="before")
    @classmethod
    def _each_trait_once(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            return given
        channels = [ChannelRecipe.parse(channel) for channel in given]
        alone = [trait for channel in channels if not channel.join for trait in channel.traits]
        joined = [trait for channel in channels if channel.join for trait in channel.traits]
        if not alone or len(set(alone)) < len(alone) or len(set(joined)) < len(joined):
            raise BadInput("a recipe needs a trait, and each in one channel only, and in one join")
        if lacking := set(joined) - set(alone):
            raise BadInput(f"{min(lacking)} is joined, and needs a channel of its own too")
        return channels

    @classmethod
    def open(cls, recipe: "PathLike | Self") -> Self:
        """A built-in recipe by its name, or a TOML file."""
        if isinstance(recipe, Recipe):
            return recipe
        names = built_in()
        path = names.get(str(recipe), Path(recipe))
        if not path.suffix and not path.exists():
            raise BadInput(unknown("recipe", str(recipe), names))
        text = read_text(path, MAX_RECIPE_BYTES)
        try:
            return cls.parse({"name": path.stem, **tomllib.loads(text)})
        except (tomllib.TOMLDecodeError, RecursionError, BadInput) as cause:
            raise BadInput(f"{path}: {cause}") from None
