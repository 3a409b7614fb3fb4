"""Faces, with the real weights. The portrait is the one in Matplotlib's sample data."""

import csv
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import numpy as np
import pytest
from conftest import DATA, real_data
from matplotlib.cbook import get_sample_data
from PIL import Image

from traitfuse.core.errors import BadInput, NoTraitFound
from traitfuse.core.pipeline import Scan
from traitfuse.matchers.face_embedding import FaceEmbedding
from traitfuse.matchers.face_embedding.distance import STEPS
from traitfuse.matchers.face_embedding.resnet import resnet
from traitfuse.synthetic import Person
from traitfuse.traits.face import detection, locate
from traitfuse.traits.face.landmarks import landmarks

MATCHER = FaceEmbedding({}, {})
SAME_PERSON = 0.58  # the raw score of score 4

back_end = pytest.mark.usefixtures("weights")


@cache
def portrait():
    return np.asarray(Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)))


def head(width=300):
    """The face is a little more than half as wide as this square."""
    return cv2.resize(portrait()[60:360, 115:415], (width, width), interpolation=cv2.INTER_AREA)


def photo(shape, *heads):
    """Heads, each given as (width, x, y) of its centre, on a plain wall."""
    image = np.full((*shape, 3), 110, np.uint8)
    for width, x, y in heads:
        image[y - width // 2 :, x - width // 2 :][:width, :width] = head(width)
    return image


def region(image, cropped=False):
    return locate(Scan(image.astype(np.float32) / np.float32(max(image.max(), 1)), cropped))


def likeness(a, b):
    return MATCHER.compare(MATCHER.encode(a)[None], MATCHER.encode(b)[None]).item()


def noisy(image, sigma):
    return np.clip(image + np.random.default_rng(0).normal(0, sigma, (*image.shape[:2], 1)), 0, 255)


def rolled(degrees):
    return cv2.warpAffine(portrait(), cv2.getRotationMatrix2D((265, 210), degrees, 1), (512, 600))


def test_importing_and_constructing_load_nothing(tmp_path):
    code = (
        "import sys, traitfuse.traits.face\n"
        "from traitfuse.matchers.face_embedding import FaceEmbedding\n"
        "FaceEmbedding({}, {})\n"
        "assert not {'onnx', 'onnxruntime'} & set(sys.modules)"
    )
    environment = os.environ | {"TRAITFUSE_MODELS": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert not list(tmp_path.iterdir())


@back_end
def test_the_models_give_what_dlib_gives():
    """The expected values are dlib 20's, for the same pixels."""
    rows, columns = np.mgrid[:150, :150]
    pattern = np.dstack([rows + columns, rows * columns // 64, 3 * rows]).astype(np.uint8)
    assert resnet()(pattern).ravel()[::32] == pytest.approx(
        [-0.03931, -0.11551, 0.18171, -0.09753], abs=1e-4
    )
    points = landmarks(portrait()[..., 1], 165 + 110j, 200)
    assert (
        np.abs(
            points - np.array([322 + 188j, 290 + 190j, 205 + 198j, 239 + 195j, 271 + 253j])
        ).max()
        < 1
    )


@back_end
def test_bands_change_no_confidence(monkeypatch):
    monkeypatch.setattr(detection, "BAND", 1000)
    whole = detection.confidences(portrait())
    monkeypatch.setattr(detection, "BAND", 7)
    assert detection.confidences(portrait()) == pytest.approx(whole, abs=1e-4)


@back_end
def test_skipping_a_plain_wall_changes_no_box(monkeypatch):
    picture = photo((700, 900), (150, 75, 400), (150, 700, 200)) // np.uint8(3)
    quick = detection.boxes(picture, 90, 0)
    assert detection._detailed(picture).mean() < 0.2
    monkeypatch.setattr(detection, "FLAT", -1)
    whole = detection.boxes(picture, 90, 0)
    assert len(whole) == 2 and np.allclose(quick, whole, atol=1e-4)


@back_end
@pytest.mark.parametrize(
    "change",
    [
        lambda: head(90),
        lambda: cv2.resize(portrait(), None, fx=3, fy=3),
        lambda: cv2.cvtColor(portrait(), cv2.COLOR_RGB2GRAY),
        lambda: rolled(35),
        lambda: rolled(-35),
        lambda: np.pad(portrait() // 4, ((2, 0), (0, 0), (0, 0)), constant_values=255),
    ],
    ids=["small", "large", "grey", "rolled left", "rolled right", "dim"],
)
def test_a_changed_picture_shows_the_same_person(change):
    assert likeness(region(change()), region(portrait())) > SAME_PERSON


@back_end
def test_a_small_face_is_found_in_a_large_photo():
    found = region(photo((1200, 2048), (140, 1700, 900)))
    assert np.abs(found.outline.mean(axis=0) - (1700, 900)).max() < 15
    assert likeness(found, region(portrait())) > SAME_PERSON


@back_end
@pytest.mark.parametrize("size", [64, 900])
def test_a_crop_of_any_size_is_aligned(size):
    crop = cv2.resize(portrait()[115:315, 165:365], (size, size), interpolation=cv2.INTER_AREA)
    assert likeness(region(crop, cropped=True), region(portrait())) > SAME_PERSON


@back_end
@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((100, 100)),
        lambda: np.ones((24, 2048)),
        lambda: np.ones((2048, 1)),
        lambda: np.random.default_rng(0).integers(0, 256, (120, 160, 3)),
        lambda: portrait()[380:],
        lambda: Person(0).capture("palmprint", 0),
    ],
    ids=["black", "a strip", "a line", "noise", "a uniform", "a hand"],
)
def test_an_image_with_no_face_is_refused(make, cropped):
    with pytest.raises(NoTraitFound, match="no face"):
        region(make(), cropped)


@back_end
@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda: head(36), "too small"),
        (lambda: cv2.GaussianBlur(head(), (0, 0), 8), "too blurred"),
        (lambda: cv2.blur(head(), (25, 1)), "too blurred"),
        (lambda: noisy(head(130), 38), "too grainy"),
    ],
)
def test_a_poor_face_is_refused_with_its_fault(make, fault):
    with pytest.raises(NoTraitFound, match=fault):
        region(make())


@back_end
def test_quality_falls_with_blur():
    assert region(head()).quality == 1
    assert region(cv2.GaussianBlur(head(), (0, 0), 4)).quality < 0.9


@back_end
@pytest.mark.parametrize(
    "heads", [[(160, 220, 200), (160, 420, 200)], [(190, 220, 200), (150, 420, 200)]]
)
def test_two_rival_faces_are_refused(heads):
    with pytest.raises(NoTraitFound, match="2 faces"):
        region(photo((400, 640), *heads))


@back_end
@pytest.mark.parametrize(
    "heads",
    [[(240, 160, 200), (100, 400, 200)], [(130, 450, 300), (130, 830, 70)]],
    ids=["larger", "more central"],
)
def test_the_main_face_is_chosen(heads):
    found = region(photo((600, 900), *heads))
    assert np.abs(found.outline.mean(axis=0) - heads[0][1:]).max() < 25


@back_end
def test_threads_give_what_one_does_and_print_nothing(capfd):
    def encode(width):
        return MATCHER.encode(region(head(width))).tobytes()

    widths = range(80, 200, 15)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(encode, widths)) == list(map(encode, widths))
    assert capfd.readouterr() == ("", "")


def test_compare_equals_plain_numpy_in_any_batch():
    templates = np.random.default_rng(0).integers(0, 256, (300, 129), np.uint8)
    templates[0], templates[1] = 0, 255
    values, qualities = templates[:, :-1] / STEPS, templates[:, -1] / 255
    distances = np.linalg.norm(values[:9, None] - values, axis=2)
    faults = 1 - np.maximum.outer(qualities[:9], qualities)
    scores = MATCHER.compare(templates[:9], templates)
    assert scores == pytest.approx(1 - distances - MATCHER.settings.discount * faults, abs=1e-5)
    assert np.array_equal(MATCHER.compare(templates[4:5], templates[::7]), scores[4:5, ::7])
    assert np.array_equal(MATCHER.compare(templates, templates[:9]), scores.T)


def test_another_matchers_templates_are_refused():
    with pytest.raises(BadInput):
        MATCHER.compare(np.zeros((1, 129), np.uint8), np.zeros((1, 64), np.uint8))


@back_end
@real_data
@pytest.mark.slow
def test_orl_is_all_found_and_told_apart():
    with (DATA / "face-orl.csv").open() as file:
        rows = list(csv.DictReader(file))
    images = [np.asarray(Image.open(DATA / row["path"]).convert("L")) for row in rows]
    with ThreadPoolExecutor(2) as pool:
        templates = np.stack(list(pool.map(lambda image: MATCHER.encode(region(image)), images)))
    subjects = np.array([row["subject"] for row in rows])
    scores, same = MATCHER.compare(templates, templates), subjects[:, None] == subjects
    genuine, impostor = scores[np.triu(same, 1)], scores[np.triu(~same, 1)]
    assert np.mean(impostor >= np.quantile(genuine, 0.004, method="lower")) <= 0.004
    assert np.mean(impostor >= SAME_PERSON) <= 2e-4
