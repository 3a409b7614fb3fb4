"""The model file: a zip archive of model.json and NumPy arrays, with no pickle in it."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from traitfuse.core.archives import open_archive, read_arrays
from traitfuse.core.arrays import Array
from traitfuse.core.errors import BadInput, unknown
from traitfuse.core.keys import Keys, usual_key_file
from traitfuse.core.limits import MAX_MODEL_BYTES, MAX_RECIPE_BYTES
from traitfuse.core.parts import trait_name
from traitfuse.core.settings import Settings
from traitfuse.fusion.rules import rule_name
from traitfuse.fusion.scale import Scale
from traitfuse.matchers import MATCHERS
from traitfuse.recognizer.channel import Channel
from traitfuse.recognizer.joins import Join

FORMAT = 1
SEALED = b"traitfuse sealed model\n"


class _StoredChannel(Settings):
    matcher: str
    settings: dict[str, Any]
    knots: tuple[tuple[float, float], ...]
    join: Join | None


class _StoredModel(Settings):
    format: int
    name: str
    fusion: str
    channels: dict[str, _StoredChannel]


def sealed(data: bytes) -> bytes:
    return SEALED + Keys.open_or_create(usual_key_file()).seal(data, ["model"])


def unsealed(data: bytes) -> bytes:
    if not data.startswith(SEALED):
        return data
    return Keys(usual_key_file()).unseal(data.removeprefix(SEALED), ["model"])


def pack(
    name: str, channels: Mapping[str, Channel], fusion: str, trained_on: frozenset[int]
) -> bytes:
    described, arrays = {}, {"trained_on": np.array(sorted(trained_on), np.uint64)}
    for trait, channel in channels.items():
        if channel.scale is None:
            raise BadInput(
                f"the recipe {name!r} has no scale of its own, so it must be trained first"
            )
        settings = channel.matcher.settings.model_dump()
        knots = np.array(channel.scale.knots, float).tolist()
        described[trait] = {
            "matcher": channel.kind,
            "settings": settings,
            "knots": knots,
            "join": channel.join and asdict(channel.join),
        }
        arrays |= {f"{trait}/{key}": array for key, array in channel.matcher.state().items()}
    description = {"format": FORMAT, "name": name, "fusion": fusion, "channels": described}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:  # a ZipInfo carries no clock time
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(description, indent=1))
        for key, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[str, dict[str, Channel], str, frozenset[int]]:
    description, arrays = _read(data)
    model = _StoredModel.parse(description)
    channels = {}
    for trait, stored in model.channels.items():
        if stored.matcher not in MATCHERS:
            raise BadInput(unknown("matcher", stored.matcher, MATCHERS))
        own = f"{trait}/"
        state = {key.removeprefix(own): v for key, v in arrays.items() if key.startswith(own)}
        matcher = MATCHERS[stored.matcher](stored.settings, state)
        name = stored.join.name if stored.join else trait_name(trait)
        channels[name] = Channel(stored.matcher, matcher, Scale(stored.knots), stored.join)
    return (
        model.name,
        channels,
        rule_name(model.fusion),
        frozenset(arrays["trained_on"].ravel().tolist()),
    )


def _read(data: bytes) -> tuple[Any, dict[str, Array]]:
    refusal = "not a traitfuse model, or a damaged one"
    with open_archive(io.BytesIO(data), MAX_MODEL_BYTES, refusal) as archive:
        with archive.open("model.json") as member:
            description = json.loads(member.read(16 * MAX_RECIPE_BYTES))
        if description["format"] != FORMAT:
            raise BadInput(f"model format {description['format']} needs a newer traitfuse")
        if "trained_on" not in (arrays := read_arrays(archive)):
            raise ValueError("it has no trained_on.npy")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds numbers that are not finite")
    return description, arrays
