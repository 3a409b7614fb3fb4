"""The routes give the library's answers."""

import base64
import io
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image
from serving import AWKWARD_NAMES, encoded, failure, finger, png, pngs, serving

from traitfuse import Part, SearchUnavailable

BLANK = encoded(np.full((240, 320), 128, np.uint8))


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with serving(folder / "staff.db", folder / "key", failed_searches=100) as replica:
        for seed, name in enumerate(["ada", "bo", "cy"], 1):
            replica.gallery.enrol(name, pngs(seed))
        yield replica


@pytest.fixture(scope="module")
def admin(replica):
    return replica.holder("admin")


def as_json(result):
    return json.loads(json.dumps(asdict(result)))


@pytest.mark.parametrize("options", [{}, {"fmr": 1e-90}, {"min_traits": 3}])
def test_a_verification_is_the_librarys(replica, admin, options):
    for seed in (4, 1):
        answer = admin.upload("/verify", pngs(seed, 1), subject="ada", **options).json()
        assert answer == as_json(replica.gallery.verify("ada", pngs(seed, 1), **options))
        assert answer["accepted"] == (seed == 1 and not options)
    assert admin.upload("/verify", pngs(1, 1), subject="ada").json()["accepted"]


@pytest.mark.parametrize(("seed", "subject"), [(2, "bo"), (4, None)])
def test_a_search_is_the_librarys(replica, admin, seed, subject):
    answer = admin.upload("/identify", pngs(seed, 1), top=2, fpir=0.01).json()
    assert answer == as_json(replica.gallery.identify(pngs(seed, 1), top=2, fpir=0.01))
    assert answer["subject"] == subject and len(answer["candidates"]) == 2


def test_parallel_answers_are_the_serial_ones(admin):
    claims = [(name, seed, k) for seed, name in enumerate(["ada", "bo", "cy"], 1) for k in (1, 2)]

    def ask(claim):
        name, seed, sample = claim
        return admin.upload("/verify", pngs(seed, sample), subject=name).json()

    serial = list(map(ask, claims))
    assert len({each["score"] for each in serial}) == len(claims)
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ask, claims * 2)) == serial * 2


def test_positions_crops_repeats_and_dpi_reach_the_library(replica, admin):
    region = replica.gallery.recognizer.acquire(
        Part.of("finger_vein", png(5, "finger_vein"))
    ).region
    images = [
        ("finger_vein.left:cropped", encoded(region.pixels)),
        ("finger_vein.left", png(5, "finger_vein", 1)),
        ("finger_vein.left", png(5, "finger_vein", 2)),
    ]
    done = admin.upload("/enrol", images, subject=" dee ").json()
    assert (done["subject"], done["added"], len(done["parts"])) == ("dee", 3, 3)
    assert replica.gallery.subjects()["dee"] == {"finger_vein.left": 3}
    assert admin.delete("/subjects", params={"subject": "dee"}).json() == {"deleted": "dee"}
    prints = {"fingerprint": png(1, "fingerprint")}
    assert admin.upload("/inspect", prints, dpi=500).json()["parts"][0]["reason"] is None
    assert admin.upload("/inspect", prints, dpi=2000).json()["parts"][0]["reason"]


def test_duplicates_are_refused_unless_allowed_and_then_found(admin):
    refused = admin.upload("/enrol", pngs(2, 1), subject="bo again")
    assert failure(refused) == (409, "duplicate") and refused.json()["subjects"] == ["bo"]
    assert refused.json()["error"].endswith("allow_duplicate")
    assert failure(admin.upload("/enrol", pngs(4), subject="bo")) == (409, "mismatch")
    assert admin.post("/dedupe").json() == {"duplicates": []}
    assert admin.upload("/enrol", pngs(2, 1), subject="bo again", allow_duplicate=True).is_success
    (pair,) = admin.post("/dedupe").json()["duplicates"]
    assert sorted(pair["subjects"]) == ["bo", "bo again"] and pair["score"] > 10
    assert admin.delete("/subjects", params={"subject": "bo again"}).is_success


def test_inspection_shows_the_region_or_the_reason(admin):
    images = [("finger_vein", data) for data in (png(1, "finger_vein"), BLANK)]
    good, blank = admin.upload("/inspect", images).json()["parts"]
    assert 0 < good["quality"] <= 1 and good["reason"] is None
    region = Image.open(io.BytesIO(base64.b64decode(good["pictures"]["region"].split(",")[1])))
    assert np.asarray(region).std() > 10
    assert blank["quality"] is None and blank["reason"] and list(blank["pictures"]) == ["image"]
    assert failure(admin.upload("/inspect", {"face": b"text"})) == (422, "bad_image")
    assert admin.upload("/inspect", finger(1), pictures=False).json()["parts"][0]["pictures"] == {}


def test_lists_come_in_pages(admin):
    first = admin.get("/subjects", params={"limit": 2}).json()
    last = admin.get("/subjects", params={"limit": 2, "start": first["next"]}).json()
    assert [each["subject"] for each in first["subjects"] + last["subjects"]] == ["ada", "bo", "cy"]
    assert last["next"] is None and last["enrolled"] == admin.get("/info").json()["subjects"] == 3
    newest = admin.get("/audit", params={"limit": 1}).json()
    older = admin.get("/audit", params={"limit": 1000, "before": newest["next"]}).json()
    assert newest["events"] + older["events"] == admin.get("/audit?limit=1000").json()["events"]
    assert older["next"] is None and older["events"][-1]["subject"] == "ada"


def test_any_name_stays_text_in_every_route_and_out_of_the_log(location, caplog):
    caplog.set_level(logging.DEBUG, "traitfuse")
    with serving(location) as replica:
        admin = replica.holder("admin")
        for name in AWKWARD_NAMES:
            assert admin.upload("/enrol", finger(1), subject=name).json()["subject"] == name
            assert admin.upload("/verify", finger(1, 1), subject=name).json()["accepted"]
            assert admin.upload("/identify", finger(1, 1)).json()["subject"] == name
            listed = admin.get("/subjects", params={"containing": name}).json()["subjects"]
            assert listed == [{"subject": name, "parts": {"finger_vein": 1}}]
            events = admin.get("/audit", params={"subject": name}).json()["events"]
            assert [(e["action"], e["subject"], e["actor"]) for e in events] == [
                (action, name, "admin0") for action in ("identify", "verify", "enrol")
            ]
            assert admin.delete("/subjects", params={"subject": name}).json() == {"deleted": name}
            again = admin.delete("/subjects", params={"subject": name})
            assert failure(again) == (404, "unknown_subject")
        assert failure(admin.get("/Robert")) == (404, "not_found")
        told = caplog.text + admin.get("/metrics").text
    assert "DELETE /subjects 200" in told and "GET other 404" in told
    assert not any(word in told for word in ("Robert", "SUM", "onerror", admin.token))


@pytest.mark.parametrize(
    ("images", "fields", "cause", "told"),
    [
        ({"finger_vein": b"text"}, {}, "bad_image", "finger_vein: not an image"),
        ({"finger_vein": BLANK}, {}, "no_trait", "finger_vein: "),
        ({"fingervain": BLANK}, {}, "bad_input", "did you mean 'finger_vein'"),
        ({"finger_vein": BLANK}, {"fmr": "nan"}, "bad_input", "fmr: "),
        ({"finger_vein": BLANK}, {"fpir": "0.1"}, "bad_input", "not images are"),
        ({"finger_vein": BLANK}, {"subject": "a\0b"}, "bad_input", "control character"),
        ({"finger_vein": BLANK}, {"subject": ["ada", "bo"]}, "bad_input", "twice"),
        ({"finger_vein": BLANK}, {"subject": []}, "bad_input", "subject: "),
        ({"dpi": b"500"}, {}, "bad_input", "1 to 64 parts"),
    ],
)
def test_bad_input_is_named(admin, images, fields, cause, told):
    answer = admin.upload("/verify", images, **{"subject": "ada", **fields})
    assert failure(answer) == (422, cause) and told in answer.json()["error"]


def test_a_setting_in_the_url_is_refused_rather_than_lost(admin):
    assert failure(admin.upload("/verify?fmr=1e-9", pngs(1, 1), subject="ada"))[0] == 422
    assert failure(admin.delete("/subjects?subject=ada&subject=bo"))[0] == 422


def test_metrics_count_requests_and_decisions(admin):
    def count(series):
        lines = admin.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(series))

    series = [
        'traitfuse_requests_total{method="POST",route="/verify",status="200"}',
        'traitfuse_decisions_total{outcome="match",route="/verify"}',
    ]
    before = list(map(count, series))
    admin.upload("/verify", pngs(1, 1), subject="ada")
    assert list(map(count, series)) == [each + 1 for each in before]


def test_a_lost_shard_and_a_fault_tell_little(replica, admin, monkeypatch, caplog):
    def raising(error):
        def call(*_, **__):
            raise error

        return call

    anyone = replica.client()
    assert anyone.get("/ready").json() == {"status": "ready"}
    for name in ("ready", "identify"):
        monkeypatch.setattr(replica.gallery, name, raising(SearchUnavailable("shard at host7")))
    assert failure(anyone.get("/ready")) == (503, "unavailable")
    assert "host7" not in anyone.get("/ready").text and anyone.get("/health").is_success
    answer = admin.upload("/identify", finger(1))
    assert "host7" in answer.text and answer.headers["retry-after"] == "1"
    private = "".join(["ada's ", "secret"])
    monkeypatch.setattr(replica.gallery, "identify", raising(KeyError(private)))
    answer = admin.upload("/identify", finger(1))
    assert failure(answer) == (500, "fault") and "KeyError" in caplog.text
    assert private not in answer.text + caplog.text


def test_replicas_share_subjects(location):
    with serving(location) as one, serving(location) as two:
        here = one.holder("admin")
        there = two.client(here.token)
        here.upload("/enrol", finger(1), subject="ada")
        assert there.upload("/identify", finger(1, 1)).json()["subject"] == "ada"
        here.delete("/subjects", params={"subject": "ada"})
        assert there.upload("/identify", finger(1, 1)).json()["subject"] is None
        assert failure(there.upload("/verify", finger(1, 1), subject="ada"))[0] == 404
