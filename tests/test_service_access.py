"""Tokens, roles and throttles."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from serving import failure, finger, pngs, serving
from sqlalchemy import func, select

from traitfuse import BadInput, Gallery, StorageFailure
from traitfuse.service.verification import REJECTION_SECONDS
from traitfuse.storage import throttle
from traitfuse.storage.access import Tokens
from traitfuse.storage.schema import attempts
from traitfuse.storage.throttle import Rule, Throttle, Throttled

KEY = b"k" * 32


@pytest.fixture
def clock(monkeypatch):
    """The throttle's wall clock, which stands still until a test moves it."""
    own = SimpleNamespace(now=1e9, monotonic=time.monotonic, sleep=time.sleep)
    own.time = lambda: own.now
    monkeypatch.setattr(throttle, "time", own)
    return own


@pytest.fixture
def databases(location):
    """As two replicas have them."""
    with Gallery.open(location, create=True) as one, Gallery.open(location) as two:
        yield one.store.database, two.store.database


@pytest.fixture
def replica(tmp_path):
    with serving(tmp_path / "staff.db") as replica:
        replica.gallery.enrol("ada", finger(1))
        yield replica


def tried(limit, passed, key=KEY):
    """Whether the try was let run."""
    with suppress(Throttled), limit.attempt(key) as attempt:
        time.sleep(0.002)
        attempt.passed = passed
        return True
    return False


def test_only_the_stated_routes_are_open_and_only_four_are_for_matching(replica):
    routes = [(m, path) for path, own in replica.app.openapi()["paths"].items() for m in own]
    routes += [
        ("get", path) for path in ("/", "/docs", "/openapi.json", "/static/api.js", "/redoc")
    ]

    def let_in(client, refusal):
        return {path for m, path in routes if client.request(m, path).status_code != refusal}

    public = {"/", "/static/api.js", "/health", "/ready", "/openapi.json", "/docs"}
    assert let_in(replica.client(), 401) == let_in(replica.client("tf_wrong"), 401) == public
    matching = {"/verify", "/identify", "/inspect", "/whoami"}
    assert let_in(replica.holder("match"), 403) == public | matching
    assert replica.client().get("/metrics").headers["www-authenticate"] == "Bearer"
    assert replica.client().get("/static/%2e%2e/gate.py").status_code == 404


def test_a_token_is_stored_hashed_and_revoked_on_every_replica(location):
    with serving(location) as one, serving(location) as two:
        admin = one.holder("admin")
        made = admin.post("/tokens", json={"name": "door"}).json()
        door = two.client(made["token"])
        assert door.get("/whoami").json()["role"] == made["role"] == "match"
        assert admin.delete("/tokens", params={"name": "door"}).json()["revoked"]
        assert failure(door.get("/whoami")) == (401, "no_token")
        assert failure(admin.post("/tokens", json={"name": "door"})) == (409, "conflict")
        assert failure(admin.delete("/tokens", params={"name": "admin0"})) == (409, "conflict")
        assert failure(admin.delete("/tokens", params={"name": "\0"})) == (404, "unknown_token")
        listed = admin.get("/tokens")
        assert [bool(each["revoked"]) for each in listed.json()["tokens"]] == [False, True]
        stored = listed.content + b"".join(token.digest for token in one.tokens.all())
        if "://" not in location:
            stored += b"".join(map(Path.read_bytes, Path(location).parent.glob("staff.db*")))
        assert made["token"][3:].encode() not in stored


def test_one_of_several_replicas_gets_the_first_token(databases):
    tokens = list(map(Tokens, databases))
    tokens[0].create("door", "match")
    with ThreadPoolExecutor(6) as pool:
        (secret,) = filter(None, pool.map(Tokens.first_admin, tokens * 3))
    assert tokens[1].holder(secret).role == "admin"
    tokens[1].revoke("first-admin")
    assert tokens[0].first_admin() is None and tokens[0].holder(secret) is None
    for name, role in [("door\n", "match"), ("", "match"), ("gate", "root")]:
        with pytest.raises(BadInput):
            tokens[0].create(name, role)


def test_a_match_token_learns_only_the_decision(replica):
    door = replica.holder("match")
    assert door.upload("/verify", finger(1, 1), subject="ada").json() == {"accepted": True}
    assert door.upload("/identify", finger(1, 1)).json() == {"subject": "ada"}
    assert door.upload("/identify", finger(2)).json() == {"subject": None}
    seen = set()
    for subject, images in [
        ("ada", finger(2)),
        ("ada", pngs(1, 0, ["palm_vein"])),
        ("x", finger(2)),
    ]:
        answer = door.upload("/verify", images, subject=subject)
        seen.add((answer.status_code, answer.text, str({**answer.headers, "date": ""})))
        assert answer.json() == {"accepted": False}
        assert answer.elapsed.total_seconds() >= REJECTION_SECONDS
    assert len(seen) == 1
    known, unknown = (door.upload("/verify", {"palm_vein": b"?"}, subject=s) for s in ("ada", "x"))
    assert (known.status_code, known.text) == (unknown.status_code, unknown.text)


def test_a_match_token_cannot_move_the_servers_policy(tmp_path):
    with serving(tmp_path / "staff.db", min_traits=2) as replica:
        replica.gallery.enrol("ada", finger(1))
        door, probe = replica.holder("match"), finger(1, 1)
        for path, fields in [
            *(("/verify", {"subject": "ada", "fmr": fmr}) for fmr in (0.5, 1e-9)),
            ("/verify", {"subject": "ada", "min_traits": 1}),
            ("/identify", {"fpir": 0.5}),
            ("/identify", {"min_traits": 1}),
        ]:
            assert failure(door.upload(path, probe, **fields)) == (403, "not_allowed")
        assert door.upload("/verify", probe, subject="ada", fmr=1e-4).json() == {"accepted": False}
        assert replica.holder("admin").upload("/identify", probe, min_traits=1).json()["subject"]


def test_five_failures_make_any_name_wait_on_every_replica(location, clock):
    with serving(location) as one, serving(location) as two:
        one.gallery.enrol("ada", finger(1))
        doors = one.holder("match"), two.holder("match")
        for name in ("ada", "nobody"):
            for k in range(5):  # however the name is written
                assert doors[k % 2].upload("/verify", finger(2), subject=name + " " * k).is_success
        clock.now += 12
        waiting = [doors[0].upload("/verify", finger(1, 1), subject=s) for s in ("ada", "nobody")]
        assert {(*failure(a), a.headers["retry-after"], a.text) for a in waiting} == {
            (429, "throttled", "18", waiting[0].text)
        }
        clock.now += 18
        assert doors[1].upload("/verify", finger(1, 1), subject="ada").json()["accepted"]
        assert doors[0].upload("/verify", finger(2), subject="ada").is_success


def test_a_thiefs_own_hand_does_not_clear_failed_searches(replica, clock):
    door = replica.holder("match")
    for _ in range(5):
        assert door.upload("/identify", finger(1, 1)).json()["subject"] == "ada"
        assert door.upload("/identify", finger(2)).json()["subject"] is None
    assert failure(door.upload("/identify", finger(1, 1))) == (429, "throttled")
    assert replica.holder("match").upload("/identify", finger(2)).is_success
    clock.now += 60
    assert [door.upload("/identify", finger(2)).status_code for _ in range(3)] == [200, 200, 429]


def test_an_unusable_image_neither_counts_nor_clears(replica, clock):
    admin = replica.holder("admin")
    statuses = [
        admin.upload("/verify", images, subject="nobody").status_code
        for images in [finger(2), {"finger_vein": b"?"}] * 5
    ]
    assert statuses == [404, 422] * 4 + [404, 429]


def test_parallel_guesses_get_five_tries_and_then_one_each_time(databases, clock):
    limits = [Throttle(database, Rule()) for database in databases] * 8
    with ThreadPoolExecutor(16) as pool:
        for allowed in (5, 1, 1):
            assert sum(pool.map(lambda limit: tried(limit, False), limits)) == allowed
            clock.now += 30


def test_parallel_true_tries_are_all_let_run(databases, clock):
    limits = [Throttle(database, Rule()) for database in databases] * 16
    assert all(tried(limits[0], False) for _ in range(4))
    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(lambda limit: tried(limit, True), limits))


def test_a_success_does_not_excuse_guesses_that_are_still_running(databases, clock):
    limit = Throttle(databases[0], Rule())
    with ExitStack() as running:
        for _ in range(4):
            running.enter_context(limit.attempt(KEY)).passed = False
        assert tried(limit, True)
    assert [tried(limit, False) for _ in range(2)] == [True, False]


def test_a_killed_replicas_tickets_lapse(databases, clock, monkeypatch):
    killed, limit = (Throttle(database, Rule()) for database in databases)
    monkeypatch.setattr(killed, "_settle", lambda *_: None)
    monkeypatch.setattr(throttle, "PATIENCE", 0.05)
    assert all(tried(killed, None) for _ in range(5))
    with pytest.raises(StorageFailure, match="still running"):
        tried(limit, True)
    clock.now += throttle.LEASE
    assert tried(limit, True)


def test_made_up_names_are_forgotten(databases, clock):
    limit = Throttle(databases[0], Rule())
    for number in range(30):
        assert tried(limit, False, bytes([number]) * 32)
        clock.now += throttle.MEMORY / 4
    with databases[0].transaction() as connection:
        assert connection.scalar(select(func.count()).select_from(attempts)) == 5
