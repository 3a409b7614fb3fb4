"""Faults that users of other systems have met, tried through the public names.

Each kind's details are tested beside its code: images and paths in test_images, empty input in
test_contracts, open sets in test_gallery, fusion in test_score_fusion, protocols in test_models,
and stale caches in test_evaluation.
"""

import json
import os
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from conftest import image
from encoders import saved

from traitfuse import AcquisitionError, BadInput, MissingExtra, compare, evaluate
from traitfuse.core import extras
from traitfuse.core.files import refuse_inputs
from traitfuse.datasets.scores import read_scores
from traitfuse.evaluation.comparison import compare_scores


def against_a_mate(print_file):
    return compare({"fingerprint": print_file}, {"fingerprint": image(1, "fingerprint", 1)})


def test_a_missing_dpi_tag_and_a_screens_mean_the_same():
    tags = [{}, *({"dpi": (dpi, dpi)} for dpi in (72, 96, 500))]
    [score] = {against_a_mate(saved(image(1, "fingerprint"), "PNG", **tag)).score for tag in tags}
    assert score > 4


def test_two_scanners_match_and_a_lost_tag_is_named():
    finer = cv2.resize(image(1, "fingerprint"), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    assert against_a_mate(saved(finer, "TIFF", dpi=(1000, 1000))).accepted
    with pytest.raises(AcquisitionError, match="dpi would fit"):
        against_a_mate(saved(finer, "TIFF"))


def test_ridges_with_no_minutiae_do_not_match_themselves():
    y, x = np.mgrid[:300, :300]
    ridges = {"fingerprint": (128 + 90 * np.sin(0.68 * np.hypot(x + 40, y - 150))).astype("u1")}
    with pytest.raises(AcquisitionError, match="minutiae"):
        compare(ridges, ridges)


def test_a_batch_goes_on_past_each_kind_of_bad_file(manifest, tmp_path):
    sound = saved(image(1, "palm_vein"), "PNG")
    bad = [b"", b"<html>", sound[:-900], b"\xff\xa0\xff", b"\0\0\0\x18ftypheic", b"FMR\0", None]
    rows = [
        f"person-0{n},palm_vein,{manifest.parent}/synthetic/person-0{n}/palm_vein/{s}_1.png"
        for n in (1, 2)
        for s in (1, 2)
    ]
    for number, data in enumerate(bad):
        if data is not None:
            (tmp_path / f"{number}.png").write_bytes(data)
        rows.append(f"person-01,palm_vein,{number}.png")
    (tmp_path / "set.csv").write_text("\n".join(["subject,trait,path", *rows]))
    figures = evaluate(tmp_path / "set.csv").figures()
    assert (figures["failed_images"], figures["images"]) == (7, 11)
    assert all(failure["reason"] for failure in figures["failures"])


def figures_of(tmp_path, genuine, impostor):
    lines = [*(f"1 {score}" for score in genuine), *(f"-1 {score}" for score in impostor)]
    (tmp_path / "s.txt").write_text("\n".join(lines))
    return compare_scores([read_scores(tmp_path / "s.txt")]).figures()


def test_a_rate_that_the_pairs_cannot_show_is_named(tmp_path):
    figures = figures_of(tmp_path, [600, 700], range(500))
    assert figures["too_few_pairs_for"] == ["0.001", "0.0001"]
    assert sum(score >= figures["thresholds"]["0.01"] for score in range(500)) <= 5


def test_failures_are_counted_and_the_direction_is_not_guessed(tmp_path):
    figures = figures_of(tmp_path, [9] * 19 + ["nan"], [1] * 99 + ["nan"])
    assert (figures["failed_pairs"], figures["fnmr_at_fmr"]["0.01"]) == (2, 0.05)
    backwards = figures_of(tmp_path, [1, 2], [8, 9])
    assert backwards["eer"] == 1 and "--distance" in backwards["notes"][0]


def test_no_output_replaces_an_input_under_another_name(tmp_path):
    for name in ("in.png", "old.png"):
        (tmp_path / name).touch()
    os.link(tmp_path / "in.png", tmp_path / "link.png")
    inputs = [None, b"pixels", tmp_path / "gone.png", str(tmp_path / "in.png")]
    refuse_inputs(tmp_path / "old.png", inputs)
    with pytest.raises(BadInput, match="one of the inputs"):
        refuse_inputs(tmp_path / "link.png", inputs)


@pytest.mark.parametrize(
    ("origin", "target"),
    [
        ({"dir_info": {}}, ".[face]"),
        ({"archive_info": {}}, "traitfuse[face] @ file:///x"),
        ({"vcs_info": {"vcs": "git", "commit_id": "c"}}, "traitfuse[face] @ git+file:///x@c"),
    ],
)
def test_a_missing_extra_names_a_command_for_this_installation(monkeypatch, origin, target):
    installed = SimpleNamespace(read_text=lambda _: json.dumps({"url": "file:///x", **origin}))
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [installed])
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(MissingExtra) as error:
        extras.require("face", "a face")
    assert str(error.value).endswith(f'pip install "{target}"')
