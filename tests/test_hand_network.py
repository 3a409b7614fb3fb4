"""A trained hand-network model in use. tests/test_network_training.py makes such models."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import HAND, capture, image
from hypothesis import given
from hypothesis import strategies as st

from traitfuse import BadInput, Gallery, NoTraitFound, Part, Recognizer, compare
from traitfuse.core.pipeline import Region
from traitfuse.matchers.hand_network import HandNetwork, maps

FIXTURE = Path(__file__).parent / "fixtures" / "format-1" / "hand-network.model"
MODEL = Recognizer.open(FIXTURE)
MATCHER = MODEL.channel("palmprint").matcher
WITHOUT = (
    "import sys; sys.modules.update(dict.fromkeys(sys.argv.pop(1).split())); "
    "from traitfuse.cli import main; main()"
)


def region(seed, trait, sample=0):
    return MODEL.acquire(Part.of(trait, image(seed, trait, sample))).region


def raw(first, second):
    return MATCHER.compare(MATCHER.encode(first)[None], MATCHER.encode(second)[None]).item()


def run_without(modules, *arguments):
    command = [sys.executable, "-c", WITHOUT, modules, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_released_model_scores_as_it_did():
    for case in json.loads(FIXTURE.with_suffix(".json").read_text()):
        decision = compare(capture(*case["enrolled"]), capture(*case["probe"]), model=FIXTURE)
        assert decision.accepted == case["accepted"]
        assert decision.parts == pytest.approx(case["parts"], rel=0.01, abs=0.02)
    assert MODEL.to_bytes() == FIXTURE.read_bytes()


def test_a_gallery_needs_two_traits_and_takes_any_two(tmp_path):
    with Gallery.open(tmp_path / "g.db", create=True, model=FIXTURE) as gallery:
        for seed in (1, 2, 3):
            gallery.enrol(str(seed), capture(seed))
        assert gallery.identify(capture(2, 1)).subject == "2"
        assert gallery.identify(capture(4, 1)).subject is None
        for trait in HAND:
            assert gallery.verify("1", capture(1, 1, [t for t in HAND if t != trait]))
            stolen = gallery.verify("1", capture(4, 1) | capture(1, 0, [trait]))
            assert stolen.score > 4 and not stolen


def test_evaluation_needs_no_pytorch(manifest, tmp_path):
    options = "--model", FIXTURE, "--out", tmp_path, "--json"
    done = run_without("torch onnx", "evaluate", manifest, *options)
    assert json.loads(done.stdout)["eer"] == 0, done.stderr


def test_a_missing_extra_is_named(manifest, tmp_path):
    done = run_without("torch", "train", manifest, "--recipe=hand-network", "--out", tmp_path / "m")
    assert done.returncode == 2 and '".[train]"' in done.stderr
    done = run_without("onnxruntime", "evaluate", manifest, "--model", FIXTURE, "--out", tmp_path)
    assert done.returncode == 2 and '".[network]"' in done.stderr


@given(st.integers(1, 5), st.integers(0, 2), st.integers(0, 3), st.sampled_from([40, 2**22]))
def test_similarities_equal_a_plain_search(side, reach, count, at_once):
    reach, rng = min(reach, side // 2), np.random.default_rng(side)
    probes, references = (rng.integers(-73, 74, (n, side, side, 3), np.int8) for n in (3, count))
    wanted = np.full((3, count), -np.inf)
    for y, x in np.ndindex(2 * reach + 1, 2 * reach + 1):
        y, x = y - reach, x - reach
        a = probes[:, max(y, 0) : side + min(y, 0), max(x, 0) : side + min(x, 0)] / 127
        b = references[:, max(-y, 0) : side - max(y, 0), max(-x, 0) : side - max(x, 0)] / 127
        cells = a.shape[1] * a.shape[2]
        wanted = np.maximum(wanted, np.einsum("pyxd,ryxd->pr", a, b) / np.sqrt(cells) / side)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(maps, "NUMBERS_AT_ONCE", at_once)
        found = maps.similarities(probes, references, reach)
    assert np.allclose(found, wanted, atol=1e-6)
    assert (found[1:2, -1:] == maps.similarities(probes[1:2], references[-1:], reach)).all()


def test_only_a_reversible_region_matches_turned_round():
    finger = replace(region(1, "finger_vein"), reversible=False)
    turned = replace(finger, pixels=finger.pixels[::-1, ::-1].copy())
    either = replace(turned, reversible=True)
    assert raw(finger, either) == raw(either, finger) > 0.95 > 0.5 > raw(finger, turned)


def test_blank_skin_is_no_evidence():
    first, second = region(1, "palm_vein"), region(2, "palm_vein")
    for each in (first, second):
        each.pixels[:, 48:] = each.pixels[:, 47:48].mean()
    assert MODEL.channel("palm_vein").scale(np.array(raw(first, second))) < 3
    for pixels in (np.full((128, 128), 90, np.uint8), np.zeros((0, 0), np.uint8)):
        with pytest.raises(NoTraitFound):
            MATCHER.encode(Region(pixels, 1))


def test_the_steps_are_drawn():
    pictures = MATCHER.draw(region(1, "palmprint")).values()
    assert len(pictures) == 2 and all(p.dtype == np.uint8 and p.std() > 0 for p in pictures)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"onnx": MATCHER.state()["onnx"][:999]}, "network is damaged"),
        ({"shape": np.array([8, 8, 8])}, "does not fit"),
        ({"shape": np.array([10**6, 10**6, 8])}, "state is damaged"),
    ],
)
def test_a_damaged_state_is_refused(change, told):
    with pytest.raises(BadInput, match=told):
        matcher = HandNetwork(MATCHER.settings.model_dump(), {**MATCHER.state(), **change})
        matcher.encode(region(1, "palmprint"))


@pytest.mark.parametrize(
    "settings", [{"blocks": [1] * 5}, {"filters": 12}, {"loss": ["margin"]}, {"epochs": 0}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(BadInput, match=next(iter(settings))):
        HandNetwork(settings, {})
