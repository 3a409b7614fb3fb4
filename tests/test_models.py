"""Recipes, training and model files."""

import io
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from conftest import capture, image
from PIL import Image

from traitfuse import BadInput, Dataset, Gallery, GalleryError, Part, Recognizer, evaluate, train

OWN_SETTINGS = '[[channels]]\ntraits = ["Palm Vein"]\nsettings = { wavelength = 8 }\n'


@pytest.fixture(scope="module")
def dusty(tmp_path_factory):
    """Regions from a sensor that lays one strong pattern over all of them."""
    folder, recognizer = tmp_path_factory.mktemp("dusty"), Recognizer.of()

    def region(seed, sample):
        part = Part.of("palm_vein", image(seed, "palm_vein", sample))
        return recognizer.acquire(part).region.pixels

    dust = np.random.default_rng(0).normal(0, 1.6, (64, 64)).repeat(2, 0).repeat(2, 1)
    for seed, sample in np.ndindex(64, 3):
        (folder / f"{seed:02}").mkdir(exist_ok=True)
        pixels = (0.9 * region(seed, sample) + dust).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{seed:02}" / f"{sample}.png")
    return Dataset.open(folder, trait="palm_vein", cropped=True)


@pytest.fixture(scope="module")
def model(dusty):
    return train(dusty.only(dusty.subjects[:44]))


def test_training_removes_what_the_sensor_adds(dusty, model, tmp_path):
    model.save(tmp_path / "sensor.model")
    others = dusty.only(dusty.subjects[44:])
    before, after = (evaluate(others, model=m).figures() for m in (None, tmp_path / "sensor.model"))
    assert before["fmr_at_score_4"] > 0.1
    assert (after["fmr_at_score_4"], after["fnmr_at_score_4"]) == (0, 0)


def test_a_model_is_not_tested_on_its_own_subjects_unawares(dusty, model):
    some = dusty.only(dusty.subjects[42:46])
    with pytest.raises(BadInput, match="trained on 2 of these subjects"):
        evaluate(some, model=model)
    assert "Closed set" in evaluate(some, model=model, closed_set=True).notes[0]


def test_names_that_were_in_training_are_pointed_out(model, manifest, tmp_path):
    text = manifest.read_text().replace("synthetic/", f"{manifest.parent}/synthetic/")
    (tmp_path / "set.csv").write_text(text.replace("\nperson-", "\n"))
    assert (
        "6 of these subjects had the same names"
        in evaluate(tmp_path / "set.csv", model=model).notes[0]
    )


def test_training_needs_enough_subjects(dusty):
    with pytest.raises(BadInput, match="20 subjects, and there are 5"):
        train(dusty.only(dusty.subjects[:5]))


def test_a_gallery_keeps_its_model(model, tmp_path):
    with Gallery.open(tmp_path / "g.db", create=True, model=model) as gallery:
        gallery.enrol("ada", capture(1))
    for given in (None, Recognizer.from_bytes(model.to_bytes())):
        with Gallery.open(tmp_path / "g.db", model=given) as gallery:
            assert gallery.recognizer.to_bytes() == model.to_bytes()
            assert gallery.verify("ada", capture(1, 1))
    with pytest.raises(GalleryError, match="another model"):
        Gallery.open(tmp_path / "g.db", model=Recognizer.of())


def test_own_settings_never_borrow_the_shipped_scale(dusty, tmp_path):
    (tmp_path / "own.toml").write_text(OWN_SETTINGS)
    with pytest.raises(BadInput, match="trained first"):
        Gallery.open(tmp_path / "g.db", create=True, model=Recognizer.of(tmp_path / "own.toml"))
    evaluation = evaluate(dusty, recipe=tmp_path / "own.toml")
    assert (evaluation.subjects, evaluation.eer) == (32, 0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("channels", "chanels", "did you mean 'channels'"),
        ("traits", "trait", "did you mean 'traits'"),
        ("wavelength", "wavelenght", "did you mean 'wavelength'"),
        ("Palm Vein", "palmvain", "did you mean 'palm_vein'"),
        ("settings", 'matcher = "line-cod"\nsettings', "did you mean 'line-code'"),
        ("settings = { wavelength = 8 }", 'matcher = "minutiae"', "for fingerprint, not palm_vein"),
        ("8", "-8", "wavelength: .*greater"),
        ('"Palm Vein"', '"palm_vein", "Palm Vein"', "one channel only"),
        ("]]", "]", "line 1"),
    ],
)
def test_a_faulty_recipe_is_explained(tmp_path, old, new, cause):
    (tmp_path / "own.toml").write_text(OWN_SETTINGS.replace(old, new))
    with pytest.raises(BadInput, match=f"own.toml: .*{cause}"):
        Recognizer.of(tmp_path / "own.toml")


def test_a_damaged_model_is_refused_or_unchanged(model):
    data, rng = model.to_bytes(), np.random.default_rng(0)
    for at in [*rng.integers(0, 3000, 60), *rng.integers(-400, 0, 60)]:
        damaged = bytearray(data)
        damaged[at] ^= 1 << rng.integers(8)
        with suppress(BadInput):
            assert Recognizer.from_bytes(bytes(damaged)).to_bytes() == data
    with pytest.raises(BadInput, match="damaged"):
        Recognizer.from_bytes(data[:-30])


def test_a_pickle_in_a_model_is_never_loaded(model):
    buffer = io.BytesIO(model.to_bytes())
    with zipfile.ZipFile(buffer, "a") as archive, archive.open("palmprint/x.npy", "w") as member:
        np.save(member, np.array([{}], object))
    with pytest.raises(BadInput, match="pickle"):
        Recognizer.from_bytes(buffer.getvalue())
