"""The accuracy targets, on the real data sets."""

from contextlib import suppress

import cv2
import pytest
from conftest import DATA, real_data

from traitfuse import AcquisitionError, Dataset, Part, Recognizer, evaluate
from traitfuse.traits.skin import skin_region

pytestmark = real_data

SHORTENED = {"palmprint-tongji": 80, "palm_vein-polyu": 80, "hand": 50}


@pytest.mark.parametrize(
    ("name", "eer", "fnmr"),
    [
        ("palmprint-tongji", 0.00005, 0.001),
        pytest.param("palmprint-xinhua", 0.015, 0.12, marks=pytest.mark.slow),
        ("palm_vein-polyu", 0.0001, 0.002),
        ("palm_vein-hands", 0, 0.1),
        pytest.param("finger_vein-sdumla", 0.002, 0.02, marks=pytest.mark.slow),
        ("hand", 0, 0),
        pytest.param("fingerprint-crossmatch", 0.003, 0.02, marks=pytest.mark.slow),
        ("fingerprint-fvc2002db1", 0.016, 0.05),
        ("fingerprint-fvc2002db3", 0.0375, 0.05),
        ("fingerprint-fvc2004db1", 0.03, 0.15),
        ("fingerprint-fvc2004db2", 0.03, 0.15),
    ],
)
def test_error_rates(name, eer, fnmr):
    """The sets that have no errors at all are cut short; benchmarks/accuracy.py runs them whole."""
    data = Dataset.open(DATA / f"{name}.csv")
    figures = evaluate(data.only(data.subjects[-SHORTENED.get(name, 0) :])).figures()
    assert figures["failed_images"] == 0
    assert figures["eer"] <= eer and figures["fnmr_at_score_4"] <= fnmr
    assert figures["fmr_at_score_4"] <= 2e-4


@pytest.mark.slow
def test_six_real_fingers_fused_keep_the_scale():
    tally = evaluate(DATA / "finger_vein-sdumla-people.csv").overall.tally
    for level in (1, 2, 3):
        assert tally.impostor[tally.scores >= level].sum() <= tally.impostor.sum() * 10**-level


def test_equalised_palms_are_mostly_taken_and_equalised_faces_never():
    def taken(name):
        files = [c.parts[0].source for c in Dataset.open(DATA / f"{name}.csv").captures[-200::2]]
        for file in files:
            with suppress(AcquisitionError):
                pixels = cv2.equalizeHist(cv2.imread(file, cv2.IMREAD_GRAYSCALE))
                yield skin_region(cv2.resize(pixels, (128, 128)))

    assert len(list(taken("palmprint-tongji"))) >= 85
    assert not list(taken("face-orl"))


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("face-orl", ["palmprint", "palmprint:cropped", "finger_vein", "fingerprint"]),
        ("fingerprint-fvc2002db1", ["palm_vein", "palm_vein:cropped", "finger_vein"]),
        ("palm_vein-polyu", ["finger_vein", "palm_vein:cropped", "fingerprint"]),
        ("finger_vein-sdumla", ["palm_vein", "fingerprint"]),
    ],
)
def test_the_wrong_trait_is_refused(name, keys):
    recognizer, captures = Recognizer.of(), Dataset.open(DATA / f"{name}.csv").captures
    for capture in captures[:: len(captures) // 20]:
        for key in keys:
            with pytest.raises(AcquisitionError):
                recognizer.acquire(Part.of(key, capture.parts[0].source))
