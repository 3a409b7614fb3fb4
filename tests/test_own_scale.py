"""A gallery's own measurement of strangers."""

import numpy as np
import pytest
from conftest import finger, image
from hypothesis import given
from hypothesis import strategies as st

from traitfuse import Gallery, compare
from traitfuse.fusion.measured import levels, measure

DECADE = 1 / np.log(10)


def measured(scores):
    return measure(np.bincount(levels(scores), minlength=256))


def strangers(count, stretch=1.0, seed=0):
    """With no stretch, these keep the scale's promise exactly."""
    return np.random.default_rng(seed).exponential(stretch * DECADE, count)


@pytest.mark.parametrize("count", [0, 10, 45, 1000, 100_000])
def test_a_sound_scale_is_left_alone(count):
    assert sum(measured(strangers(count, seed=k)).scale is not None for k in range(50)) <= 1


@pytest.mark.parametrize(("count", "stretch"), [(200, 3), (1000, 1.6), (100_000, 1.1)])
def test_a_broken_promise_is_mended_and_not_by_far_too_much(count, stretch):
    limits = [measured(strangers(count, stretch, k)).scale.raw_for(4) for k in range(30)]
    assert 1e-6 < np.mean(10.0 ** -(np.array(limits) / stretch)) < 1e-4


@pytest.mark.parametrize(("count", "twins"), [(190, 10), (5000, 100), (1000, 300)])
def test_duplicates_are_not_taken_for_strangers(count, twins):
    mates = np.random.default_rng(1).uniform(9, 40, twins)
    found = measured(np.concatenate([strangers(count, 0.8), mates]))
    assert found.scale is None and found.set_aside == twins


@given(st.dictionaries(st.integers(0, 255), st.integers(0, 10**9), max_size=8))
def test_any_tally_gives_a_rising_scale_or_none(filled):
    counts = np.zeros(256, int)
    counts[list(filled)] = list(filled.values())
    if scale := measure(counts).scale:
        assert (np.diff(scale(np.linspace(0, 200, 500))) >= 0).all()


def test_a_sensors_pattern_does_not_let_strangers_in(location):
    def dusty(seed, sample=0):
        pixels = image(seed, "finger_vein", sample)
        dust = np.random.default_rng(0).normal(0, 4.5, pixels.shape)
        return {"finger_vein": (pixels + dust).clip(0, 255).astype(np.uint8)}

    with Gallery.open(location, create=True) as gallery:
        for seed in range(1, 21):
            gallery.enrol(str(seed), dusty(seed), allow_duplicate=True)
        visitors = [dusty(seed) for seed in range(21, 28)]
        nearest = [gallery.identify(each).candidates[0].subject for each in visitors]
        claims = list(zip(nearest, visitors, strict=True))
        assert sum(bool(compare(dusty(int(name)), each)) for name, each in claims) > 1
        assert not any(gallery.verify(name, each) for name, each in claims)
        assert gallery.verify("1", dusty(1, 1))
        evidence = gallery.info().evidence["finger_vein"]
        assert (evidence.scale, evidence.impostor_pairs) == ("measured", 190)
        assert evidence.needed_for_4 > 4 and evidence.fmr_at_score["4"] > 0.01
        for seed in range(1, 21):
            gallery.delete(str(seed))
        gallery.enrol("ada", finger(1))
        assert gallery.info().evidence["finger_vein"].impostor_pairs == 0


def test_an_ordinary_sensor_keeps_the_models_scores(tmp_path):
    with Gallery.open(tmp_path / "g.db", create=True) as gallery:
        for seed in range(1, 21):
            gallery.enrol(str(seed), finger(seed))
        assert gallery.info().evidence["finger_vein"].scale == "model"
        assert gallery.verify("1", finger(1, 1)) == compare(finger(1), finger(1, 1))
