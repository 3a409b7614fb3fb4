"""Enrolment and decisions."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from conftest import capture, image

from traitfuse import (
    BadImage,
    BadInput,
    Gallery,
    NoTraitFound,
    Part,
    UnknownSubject,
    compare,
    import_dataset,
)

BLANK = np.zeros((200, 200), np.uint8)


@pytest.fixture
def gallery(location):
    with Gallery.open(location, create=True) as opened:
        for name, seed in (("ada", 1), ("bo", 2), ("cy", 3)):
            opened.enrol(name, capture(seed))
        yield opened


def test_the_owner_is_accepted_and_a_stranger_is_not(gallery):
    decision = gallery.verify("ada", capture(1, 1))
    assert decision and decision.accepted and decision.score > max(decision.parts.values()) > 4
    assert not gallery.verify("ada", capture(2, 1))


def test_a_search_names_the_owner_or_nobody(gallery):
    search = gallery.identify(capture(2, 1), top=2)
    assert (search.subject, search.candidates[0].subject, len(search.candidates)) == ("bo", "bo", 2)
    assert search.candidates[0].score == gallery.verify("bo", capture(2, 1)).score
    stranger = gallery.identify(capture(9))
    assert not stranger and stranger.subject is None and len(stranger.candidates) == 3


def test_the_search_threshold_rises_with_the_gallery(gallery):
    before = gallery.identify(capture(9)).threshold
    gallery.enrol("di", capture(4))
    assert (before, gallery.identify(capture(9)).threshold) == pytest.approx(np.log10([3e3, 4e3]))


@pytest.mark.parametrize("stolen", ["palmprint", "palm_vein", "finger_vein"])
def test_one_stolen_trait_is_not_enough(gallery, stolen):
    for probe in ({stolen: image(1, stolen, 1)}, {**capture(9), stolen: image(1, stolen, 1)}):
        decision = gallery.verify("ada", probe)
        assert decision.score > 4 and not decision and "2 different traits" in decision.reason
        assert gallery.identify(probe).subject is None
        assert gallery.verify("ada", probe, min_traits=1)
        assert gallery.identify(probe, min_traits=1).subject == "ada"


@pytest.mark.parametrize("turns", [0, 1])
def test_a_stolen_palmprint_does_not_pass_as_a_palm_vein_too(gallery, turns):
    def region(trait, sample):
        return gallery.recognizer.acquire(Part.of(trait, image(1, trait, sample))).region.pixels

    def creased_vein(sample):
        return cv2.addWeighted(
            region("palm_vein", sample), 0.6, region("palmprint", sample), 0.4, 0
        )

    def palm(first, second):
        return {"palmprint:cropped": np.rot90(first, turns), "palm_vein:cropped": second}

    gallery.enrol("di", palm(region("palmprint", 0), creased_vein(0)), allow_duplicate=True)
    assert gallery.verify("di", palm(region("palmprint", 1), creased_vein(1)))
    for second in (1, 2):
        decision = gallery.verify("di", palm(region("palmprint", 1), region("palmprint", second)))
        assert min(decision.parts.values()) > 3 and not decision


@pytest.mark.parametrize(
    "keys",
    [
        ("palmprint:cropped", "palm_vein:cropped"),
        ("palmprint.left:cropped", "palmprint.right:cropped"),
        ("palmprint:cropped", "finger_vein:cropped"),
    ],
)
def test_one_image_under_two_names_adds_nothing(gallery, keys):
    first, second = (
        gallery.recognizer.acquire(Part.of("palmprint", image(1, "palmprint", k))).region.pixels
        for k in (0, 1)
    )
    decision = compare(dict.fromkeys(keys, first), dict.fromkeys(keys, second), min_traits=2)
    assert 4 < decision.score <= max(decision.parts.values()) and not decision


def test_positions_are_not_traits_and_are_never_mixed(gallery):
    fingers = {
        "finger_vein.left": image(5, "finger_vein"),
        "finger_vein.right": image(6, "finger_vein"),
    }
    gallery.enrol("di", fingers)
    assert gallery.verify("di", fingers) and not gallery.verify("di", fingers, min_traits=2)
    swapped = dict(zip(fingers, reversed(fingers.values()), strict=True))
    assert not gallery.verify("di", swapped)
    unplaced = gallery.verify("di", {"finger_vein": image(5, "finger_vein")})
    assert not unplaced and "finger_vein.left" in unplaced.parts["finger_vein"]


def test_any_enrolled_sample_counts_but_costs_its_extra_try(gallery):
    probe, own = {"palm_vein": image(5, "palm_vein", 1)}, image(5, "palm_vein")
    gallery.enrol("one", {"palm_vein": own})
    gallery.enrol(
        "four",
        {"palm_vein": [own, *(image(k, "palm_vein") for k in (6, 7, 8))]},
        allow_duplicate=True,
    )
    expected = gallery.verify("one", probe).score - np.log10(4)
    assert gallery.verify("four", probe).score == pytest.approx(expected, abs=0.01)


def test_a_poor_part_is_left_out_of_a_probe_but_stops_an_enrolment(gallery):
    decision = gallery.verify("ada", {**capture(1, 1), "palmprint": BLANK})
    assert decision and "no hand" in decision.parts["palmprint"]
    with pytest.raises(NoTraitFound, match="palmprint"):
        gallery.enrol("di", {**capture(4), "palmprint": BLANK})
    with pytest.raises(NoTraitFound):
        gallery.verify("ada", {"palmprint": BLANK})
    with pytest.raises(BadImage, match=r"typo\.png"):
        gallery.verify("ada", {**capture(1, 1), "palmprint": "typo.png"})
    assert list(gallery.subjects()) == ["ada", "bo", "cy"]


def test_another_handle_sees_each_change(gallery, location):
    with Gallery.open(location) as other:
        assert other.identify(capture(1, 1)).subject == "ada"
        gallery.delete("ada")
        gallery.enrol("di", capture(4))
        assert "ada" not in [each.subject for each in other.identify(capture(1, 1)).candidates]
        assert other.identify(capture(4, 1)).subject == "di"
        for call in (lambda: other.verify("ada", capture(1)), lambda: other.delete("ada")):
            with pytest.raises(UnknownSubject):
                call()


def test_parallel_calls_equal_serial_ones(gallery):
    def ask(k):
        gallery.enrol(f"extra {k}", capture(20 + k, traits=["finger_vein"]))
        return gallery.verify("ada", capture(k % 3 + 1, 1))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(12))) == list(map(ask, range(12)))
    assert len(gallery.subjects()) == 15


def test_an_empty_gallery_knows_nobody(location):
    with Gallery.open(location, create=True) as empty:
        search = empty.identify(capture(1))
    assert (search.subject, search.candidates) == (None, [])


@pytest.mark.parametrize("name", ["007", "x'; DROP TABLE records;--", "../a/b", "=1+1", "Zoë 李"])
def test_a_name_is_only_text(gallery, name):
    gallery.enrol(name, capture(4))
    assert gallery.identify(capture(4, 1)).subject == name
    assert gallery.verify(f" {name} ".replace("ë", "e\u0308"), capture(4, 1))


@pytest.mark.parametrize(
    ("name", "parts", "cause"),
    [
        ("", capture(1), "1 to 200 characters"),
        ("a\nb", capture(1), "control character"),
        (7, capture(1), "text"),
        ("di", {}, "1 to 64 parts"),
        ("di", {**capture(1), "fingerprint": []}, "is empty"),
        ("di", {"palmprint": [BLANK] * 65}, "1 to 64 parts"),
        ("di", {"palmprnt": BLANK}, "did you mean 'palmprint'"),
        ("di", {"palmprint:crop": BLANK}, "cropped"),
        ("di", "palm.png", "mapping"),
    ],
)
def test_bad_arguments_are_explained(gallery, name, parts, cause):
    with pytest.raises(BadInput, match=cause):
        gallery.enrol(name, parts)


def test_an_import_goes_on_past_bad_files_and_can_be_repeated(manifest, tmp_path, location):
    text = manifest.read_text().replace("synthetic/", f"{manifest.parent}/synthetic/")
    text = text.replace("01/palmprint/1_1", "gone").replace("02/palm", "gone/palm")
    (tmp_path / "set.csv").write_text(text)
    with Gallery.open(location, create=True) as gallery:
        first, again = (import_dataset(gallery, tmp_path / "set.csv") for _ in range(2))
        assert (first.subjects, first.added, len(first.failures)) == (5, 59, 9)
        assert (first.skipped, again.added) == (["person-02"], 0)
        assert gallery.subjects()["person-01"] == {"finger_vein": 4, "palm_vein": 4, "palmprint": 3}
