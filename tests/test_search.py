"""The index finds mates, forgets what is removed, and answers alike however it is split."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from conftest import image
from hypothesis import given
from hypothesis import strategies as st

from traitfuse import BadInput, Part, Recognizer
from traitfuse.core.parts import Slot
from traitfuse.core.pipeline import Region
from traitfuse.matchers.face_embedding.distance import LENGTH
from traitfuse.matchers.line_code import LineCode
from traitfuse.matchers.line_code import sieve as line_sieve
from traitfuse.matchers.minutiae import extract
from traitfuse.matchers.minutiae import sieve as print_sieve
from traitfuse.recognizer import Sample
from traitfuse.search import Index, Sifted, shortlist, sketch, table
from traitfuse.search.ranking import leading

MODEL = Recognizer.of()
TRAITS = "palmprint", "finger_vein", "fingerprint", "face"
CROWD, PEOPLE, MATE = 1500, 7, 10**12


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(table, "PAGE", 512)


@cache
def sample(seed, trait, number=0):
    if trait == "face":  # its sieve is the default one, and needs no weights
        own, noise = (np.random.default_rng([seed, k]).random(LENGTH + 1) for k in (9, number))
        template = (100 + 50 * own + 10 * noise).astype(np.uint8)
        return Sample(Slot(trait), template, Region(np.zeros((0, 0), np.uint8), 1.0))
    return MODEL.acquire(Part.of(trait, image(seed, trait, number)))


def row(each, model=MODEL):
    return np.frombuffer(sketch(model, each) or each.template.tobytes(), np.uint8)


def crowd(trait, size=CROWD):
    """A few strangers many times over, so that there are ties everywhere."""
    return np.stack([row(sample(seed, trait)) for seed in range(1, PEOPLE)])[np.arange(size) % 6]


def found(indexes, probes, population=CROWD, wanted=0):
    sifted = [index.sift(probes, population, wanted) for index in indexes]
    return shortlist(sifted, population, wanted).tolist()


def index_of(mate, model=MODEL, strangers=None):
    index = Index(model)
    strangers = crowd(mate.slot.trait) if strangers is None else strangers
    index.add(mate.slot, np.arange(len(strangers)), strangers)
    index.add(mate.slot, np.array([MATE]), row(mate, model)[None])
    return index


def changed(each, **changes):
    return MODEL.encode(each.slot, replace(each.region, **changes))


@pytest.mark.parametrize("trait", TRAITS)
def test_a_short_list_holds_the_mate(trait):
    owners = found([index_of(sample(0, trait))], [sample(0, trait, 1)])
    assert MATE in owners
    assert len(owners) <= CROWD // 10


@pytest.mark.parametrize("trait", TRAITS)
@pytest.mark.parametrize("population", [12, 150, 700])
def test_neither_shards_nor_order_nor_reuse_change_the_shortlist(trait, population, monkeypatch):
    monkeypatch.setattr(line_sieve, "CLEAR_DEPTH", 200)  # so that every stage drops some
    monkeypatch.setattr(line_sieve, "FAINT_DEPTH", 400)
    monkeypatch.setattr(print_sieve, "DEPTH", 200)
    rng, probes = np.random.default_rng(0), [sample(0, trait, 1), sample(2, trait, 1)]
    sketches, owners = crowd(trait), 7 * rng.integers(population, size=CROWD)
    whole, shards = Index(MODEL), [Index(MODEL) for _ in range(4)]
    whole.add(Slot(trait), owners, sketches)
    shards[0].add(Slot(trait), np.arange(600) * 7 + 1, sketches[:600])
    shards[0].remove(np.arange(600) * 7 + 1)
    for rows in np.split(rng.permutation(CROWD), [1, 2, 30, 700, 1400]):
        shards[len(rows) % 3].add(Slot(trait), owners[rows], sketches[rows])
    for wanted in (0, 100):
        expected = found([whole], probes, population, wanted)
        assert found(shards, probes, population, wanted) == expected
        assert len(expected) >= min(wanted, len(set(owners)))


@pytest.mark.parametrize("trait", TRAITS)
def test_removing_leaves_no_bit_and_frees_the_room(trait):
    index = index_of(sample(0, trait))
    before = index.nbytes
    index.remove(np.array([MATE, 5, -1, 10**6]))
    assert not {MATE, 5, -1} & set(found([index], [sample(0, trait, 1)], wanted=CROWD))
    index.add(Slot(trait), np.array([MATE, 5]), crowd(trait, 2))
    assert index.nbytes == before < (6144 if trait == "fingerprint" else 2048) * CROWD
    pages = index._tables[Slot(trait)].pages
    index.remove(np.append(np.arange(CROWD), MATE))
    assert not any(page.any() for page in pages)
    assert found([index], [sample(0, trait, 1)]) == []
    assert index.nbytes == 0


def test_a_faint_palm_is_searched_further_except_among_a_million():
    probes = [changed(sample(0, "palmprint"), quality=quality) for quality in (0.9, 0.7)]
    clear, faint = Index(MODEL).sift(probes, 10_000).quotas
    assert (faint > 5 * clear).all()
    clear, faint = Index(MODEL).sift(probes, 1_000_000).quotas
    assert (faint == clear).all()


def test_the_scans_best_are_listed_whatever_the_closer_look_says():
    owners = np.arange(20)
    sifted = Sifted(0 * owners, owners, -1.0 * owners, 1.0 * owners, np.array([[10, 4]]))
    assert shortlist([sifted], 100).tolist() == [0, 1, 6, 7, 8, 9]


def test_a_subject_found_by_any_trait_is_listed():
    index = index_of(sample(0, "palmprint"))
    index.add(Slot("face"), np.arange(CROWD) + 2 * MATE, crowd("face"))
    probes = [sample(0, trait, 1) for trait in ("palmprint", "fingerprint", "face")]
    assert found([index], probes) == found([index], probes[:1]) + found([index], probes[2:])
    assert found([], probes) == found([index], []) == found([index], probes[1:2]) == []


@pytest.mark.parametrize(("enrolled", "presented"), [(True, False), (False, True), (False, False)])
def test_a_finger_matches_end_for_end_only_if_either_side_is_reversible(enrolled, presented):
    mate, probe = (sample(0, "finger_vein", number) for number in (0, 1))
    probe = changed(probe, pixels=probe.region.pixels[::-1, ::-1].copy(), reversible=presented)
    sifted = index_of(changed(mate, reversible=enrolled)).sift([probe], CROWD)
    assert (sifted.second[sifted.owners == MATE] > 3.5).any() == (enrolled or presented)


@pytest.mark.parametrize("records", [(False, False), (True, False), (False, True), (True, True)])
@pytest.mark.parametrize("turns", [0, 1, 2])
def test_prints_are_found_at_any_rotation_and_from_bare_minutiae(records, turns):
    mate, probe = (sample(0, "fingerprint", number) for number in (0, 1))
    probe = changed(probe, pixels=np.rot90(probe.region.pixels, turns).copy())
    mate, probe = (
        changed(each, pixels=np.zeros((0, 0), np.uint8), minutiae=extract(each.region.pixels))
        if bare
        else each
        for each, bare in zip((mate, probe), records, strict=True)
    )
    sifted = index_of(mate).sift([probe], CROWD)
    assert sifted.owners[sifted.second.argmax()] == MATE


@pytest.mark.parametrize("shape", [(64, 64), (96, 160), (160, 96), (160, 160)])
def test_line_codes_of_other_shapes_with_a_fitted_pattern(shape):
    regions = [sample(seed, "palmprint").region for seed in range(PEOPLE)]
    matcher = LineCode({"shape": shape, "mirror_scores": (9, 9)}, {}).fit(regions, list("abcdefg"))
    model = replace(
        MODEL, channels={"palmprint": replace(MODEL.channel("palmprint"), matcher=matcher)}
    )
    mate, *others = (model.encode(Slot("palmprint"), region) for region in regions)
    strangers = np.stack([row(each, model) for each in others] * (CROWD // 6))
    probe = model.encode(mate.slot, sample(0, "palmprint", 1).region)
    assert MATE in found([index_of(mate, model, strangers)], [probe])


def test_bad_rows_are_refused_and_change_nothing():
    index, rows = index_of(sample(0, "palmprint")), crowd("palmprint", 2)
    before = index.nbytes
    for owners, sketches in (([1], rows), ([1, 2], rows[:, 1:]), ([1, -1], rows)):
        with pytest.raises(BadInput):
            index.add(Slot("palmprint"), np.array(owners), sketches)
    assert index.nbytes == before


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), max_size=40), st.integers(1, 12))
def test_leading_rows_are_those_of_a_plain_sort(rows, count):
    scores, owners = np.array(rows, int).reshape(-1, 2).T
    kept = []
    for score, owner in sorted(rows, key=lambda each: (-each[0], each[1])):
        if len({each[1] for each in kept}) < count or (score, owner) == kept[-1]:
            kept.append((score, owner))
    assert sorted(rows[k] for k in leading(scores, owners, count)) == sorted(kept)


def test_a_finger_that_has_rolled_by_a_third_is_found():
    probe = sample(0, "finger_vein", 1)
    pixels = probe.region.pixels
    mate = changed(probe, pixels=np.roll(pixels, round(0.31 * len(pixels)), axis=0))
    sifted = index_of(mate).sift([probe], 100_000)
    assert sifted.owners[sifted.first.argmax()] == MATE
