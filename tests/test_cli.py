"""The commands, as processes: exit status, JSON on standard output, and no traceback."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import HAND, run
from PIL import Image


@pytest.fixture
def parts(manifest):
    def of(person, name, traits=HAND):
        return [f"{t}={manifest.parent}/synthetic/person-0{person}/{t}/{name}.png" for t in traits]

    return of


def answer(*arguments):
    done = run(*arguments, "--json")
    return done.returncode, json.loads(done.stdout)


def test_a_gallery_from_enrolment_to_deletion(tmp_path, parts, key_file):
    gallery = tmp_path / "staff.db"
    enrolled = run("enrol", gallery, "ada", *parts(1, "1_1"))
    assert enrolled.returncode == 0 and str(key_file) in enrolled.stderr
    status, decision = answer("verify", gallery, "ada", *parts(1, "2_1"))
    assert (status, decision["accepted"], set(decision["parts"])) == (0, True, set(HAND))
    assert run("verify", gallery, "ada", *parts(2, "2_1")).returncode == 1
    assert run("verify", gallery, "ada", parts(1, "2_1")[0]).returncode == 1
    assert run("verify", gallery, "ada", parts(1, "2_1")[0], "--min-traits", 1).returncode == 0
    status, search = answer("identify", gallery, *parts(1, "2_1"))
    assert (status, search["subject"], search["candidates"][0]["score"]) == (
        0,
        "ada",
        decision["score"],
    )
    assert [each["subject"] for each in answer("list", gallery)[1]["subjects"]] == ["ada"]
    assert run("delete", gallery, "ada").returncode == 0
    status, search = answer("identify", gallery, *parts(1, "2_1"))
    assert (status, search["subject"]) == (1, None)


def test_the_first_enrolment_may_come_through_a_pipe(tmp_path, parts):
    picture = Path(parts(1, "1_1", ["finger_vein"])[0].partition("=")[2]).read_bytes()
    words = "enrol", tmp_path / "staff.db", "ada", "finger_vein=/dev/stdin"
    done = subprocess.run(
        [sys.executable, "-m", "traitfuse", *words], input=picture, capture_output=True
    )
    assert b"1 new samples" in done.stdout


def test_a_folder_is_imported_and_evaluated(tmp_path, manifest):
    folder = manifest.parent / "synthetic"
    assert answer("import", tmp_path / "staff.db", folder)[1]["added"] == 72
    status, figures = answer("evaluate", folder, "--out", tmp_path / "r", "--save-scores")
    assert (status, figures["pairs"], figures["genuine"], figures["eer"]) == (0, "all", 36, 0)
    assert {f.name for f in (tmp_path / "r").iterdir()} >= {
        "report.html",
        "metrics.json",
        "scores.npz",
    }


def test_compare_and_inspect(tmp_path, parts):
    assert run("compare", parts(1, "1_1")[1], parts(1, "2_1")[1]).returncode == 0
    assert run("compare", parts(1, "1_1")[1], parts(2, "2_1")[1]).returncode == 1
    assert run("inspect", *parts(1, "1_1"), "--out", tmp_path / "seen.png").returncode == 0
    outline = (np.asarray(Image.open(tmp_path / "seen.png")) == (0, 255, 0)).all(axis=2)
    assert outline.sum() > 1000


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("verify none.db ada palmprint=blank.png", "no gallery"),
        ("list none.db", "no gallery"),
        ("enrol none.db ada palmprint=blank.png", "no hand"),
        ("enrol none.db ada blank.png", "is not a part"),
        ("enrol none.db ada palmprint=gone.png", "No such file"),
        ("compare palmprint=blank.png palm_vein=blank.png", "must be the same"),
        ("compare palmprint=blank.png palmprint=blank.png --fmr 5", "fraction"),
        ("inspect finger_vein=blank.png --out seen.png", "no finger"),
        ("inspect finger_vein=blank.png --out blank.png", "one of the inputs"),
        ("enrol none.db palm_vein=a.png finger_vein=b.png", "name is missing"),
        ("evaluate gone.csv --out r", "No such file"),
        ("train . --trait palmprint --pattern {subject}.png --recipe defualt --out m", "'default'"),
    ],
)
def test_bad_input_gives_status_2_and_the_cause(tmp_path, command, cause):
    Image.new("L", (200, 200)).save(tmp_path / "blank.png")
    done = run(*command.split(), cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "none.db").exists()


def test_a_usage_error_is_json_too():
    status, fields = answer("verify", "staff.db", "ada", "palmprint=a.png", "--fmr", "low")
    assert status == 2 and "--fmr" in fields["error"]


def test_a_match_stays_a_match_when_nobody_reads_the_output(parts):
    command = [sys.executable, "-m", "traitfuse", "compare", parts(1, "1_1")[1], parts(1, "2_1")[1]]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0


def test_an_unexpected_failure_is_never_read_as_no_match():
    code = "import traitfuse, traitfuse.cli; traitfuse.Gallery = None; traitfuse.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "dedupe", "x"], capture_output=True, text=True
    )
    assert done.returncode == 3 and "Traceback" not in done.stderr


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "traitfuse", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    modules = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "verify" in done.stdout and "typer" in modules
    assert not modules & {"numba", "cv2", "sqlalchemy", "numpy"}


def test_the_demo_tells_its_story(tmp_path, key_file):
    status, story = answer("demo", "--out", tmp_path / "demo")
    assert (status, list(story["accepted"].values())) == (0, [True, False, False])
    assert story["identified"] == {"person-02": "person-02", "person-12": None}
    assert "synthetic" in (tmp_path / "demo" / "report.html").read_text()
    assert not key_file.exists()
