"""Bodies, connections and load past their limits, on the tests' own server."""

import io
import json
import select
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from itertools import islice
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile
from serving import encoded, failure, finger, png, serving

from traitfuse import TraitfuseError
from traitfuse.core.limits import MAX_PIXELS
from traitfuse.imaging.size import pixel_count
from traitfuse.service.forms import Verifying
from traitfuse.service.uploads import Upload, split

LIMIT = 3_000_000
FORM = "Content-Type: multipart/form-data; boundary=b"


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with serving(folder / "staff.db", folder / "key", body_bytes=LIMIT) as replica:
        yield replica


@pytest.fixture(scope="module")
def admin(replica):
    return replica.holder("admin")


def connect(replica, *lines):
    """With these lines as a whole head."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(replica.url).port), 30)
    if lines:
        connection.sendall("\r\n".join([*lines, "Host: localhost", "", ""]).encode())
    return connection


def uploading(replica, client, framing):
    bearer = f"Authorization: Bearer {client.token}"
    return connect(replica, "POST /inspect HTTP/1.1", bearer, FORM, framing)


def heard(connection):
    with connection, connection.makefile("rb") as stream:
        head = list(iter(stream.readline, b"\r\n"))
        (length,) = (int(h.split(b":")[1]) for h in head if h.startswith(b"content-length"))
        return int(head[0].split()[1]), json.loads(stream.read(length))["cause"]


def test_the_token_and_the_length_are_checked_before_a_body_is_sent(replica, admin):
    assert heard(uploading(replica, replica.client("x"), "Content-Length: 9")) == (401, "no_token")
    assert heard(uploading(replica, admin, f"Content-Length: {LIMIT + 1}")) == (413, "too_large")


def test_a_client_that_sends_all_of_a_long_body_still_hears_why(replica, admin):
    for framing, body in [
        (f"Content-Length: {4 * LIMIT}", bytes(4 * LIMIT)),
        ("Transfer-Encoding: chunked", b"%x\r\n%b\r\n" % (LIMIT, bytes(LIMIT)) * 4),
    ]:
        connection = uploading(replica, admin, framing)
        connection.sendall(body)
        assert heard(connection) == (413, "too_large")


def test_slow_bodies_and_heads_are_cut_off(tmp_path):
    with serving(tmp_path / "a.db", pause_seconds=0.2, body_seconds=0.6, idle_seconds=1) as replica:
        admin, silent, unfinished = replica.holder("admin"), connect(replica), connect(replica)
        unfinished.sendall(b"GET /health HTTP/1.1\r\n")
        assert heard(uploading(replica, admin, "Content-Length: 9")) == (408, "too_slow")
        dripping = uploading(replica, admin, "Content-Length: 99999")
        while not select.select([dripping], [], [], 0.02)[0]:
            dripping.sendall(b"-")
        assert heard(dripping) == (408, "too_slow")
        for connection in (silent, unfinished):
            with connection, suppress(ConnectionResetError):
                assert connection.recv(1) == b""


def test_what_is_not_http_or_multipart_gets_json(replica, admin):
    assert heard(connect(replica, "hello")) == (400, "bad_request")
    assert failure(admin.post("/verify", json={})) == (415, "not_multipart")
    assert failure(admin.put("/subjects")) == (405, "wrong_method")
    assert admin.put("/subjects").headers["allow"] == "GET, DELETE"
    whole = admin.build_request("POST", "/inspect", files=finger(1))
    kind = {"content-type": whole.headers["content-type"]}
    cut = admin.post("/inspect", content=whole.read()[:-20], headers=kind)
    assert failure(cut) == (400, "bad_request")
    assert failure(admin.upload("/inspect", [("face", b"")] * 65))[0] == 422
    assert failure(admin.upload("/inspect", [("face", b"")] * 500))[0] == 422


def test_pixels_are_counted_before_any_is_decoded(admin, monkeypatch):
    def white(side):
        Image.new("1", (side, side), 1).save(buffer := io.BytesIO(), "PNG")
        return buffer.getvalue()

    large, larger = white(7000), white(8200)
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: 1 / 0)
    answer = admin.upload("/identify", [("face", large)] * 5)
    assert failure(answer) == (413, "too_large") and "245,000,000 pixels" in answer.text
    assert f"limit of {MAX_PIXELS:,} pixels" in admin.upload("/identify", {"face": larger}).text


def test_wsq_and_heic_pixels_are_counted():
    heic, extent = b"\0\0\0\x18ftypheic", b"ispe" + bytes(4)
    assert pixel_count(heic + extent + (70).to_bytes(4) * 2 + extent + (9).to_bytes(4) * 2) == 4900
    assert pixel_count(heic) == MAX_PIXELS
    frame = bytes.fromhex("ffa2 0011 00ff") + (300).to_bytes(2) + (200).to_bytes(2) + bytes(9)
    assert pixel_count(b"\xff\xa0" + frame + b"\xff\xa1") == 60_000
    assert pixel_count(b"\xff\xa0") == pixel_count(b"") == 0


def test_a_field_is_never_a_path_or_a_url_and_never_touches_the_disk(replica, admin, tmp_path):
    (path := tmp_path / "finger.png").write_bytes(png(1, "finger_vein"))
    noise = encoded(np.random.default_rng(0).integers(0, 256, (1500, 1500), np.uint8))
    admin.upload("/inspect", finger(1))  # so that nothing is left to import or compile
    admin.upload("/inspect", {"finger_vein": noise})
    events, watching = [], [True]

    def watch(event, arguments):
        if watching and threading.current_thread() is not threading.main_thread():
            events.append((event, arguments))

    sys.addaudithook(watch)
    try:
        for text in (str(path), path.as_uri(), f"{replica.url}/static/icon.svg"):
            answer = admin.post("/identify", files={"finger_vein": (None, text)})
            assert failure(answer) == (422, "bad_image")
        assert len(noise) > 2**21 and admin.upload("/inspect", {"finger_vein": noise}).is_success
    finally:
        watching.clear()
    opened = [own for event, own in events if event == "open" and ".py" not in str(own[0])]
    assert events and not opened and "socket.connect" not in dict(events)


def test_overload_is_refused_at_once_and_passes(tmp_path, monkeypatch):
    with serving(tmp_path / "a.db", requests=4, held_bytes=100_000) as replica:
        admin, free, started = replica.holder("admin"), threading.Event(), threading.Event()
        monkeypatch.setattr(replica.gallery, "dedupe", lambda: [started.set(), free.wait(60)][:0])
        monkeypatch.setattr(replica.gallery, "subjects", lambda **_: free.wait(60) and {})
        assert failure(admin.upload("/inspect", {"face": bytes(100_001)})) == (503, "overloaded")
        with ThreadPoolExecutor(8) as pool:
            held = [pool.submit(admin.post, "/dedupe")]
            assert started.wait(30) and failure(admin.post("/dedupe")) == (503, "overloaded")
            held += [pool.submit(admin.get, "/subjects") for _ in range(6)]
            for refused in islice(as_completed(held, 30), 3):
                assert failure(refused.result()) == (503, "overloaded")
                assert refused.result().headers["retry-after"] == "1"
            assert admin.get("/health").is_success and admin.get("/ready").is_success
            free.set()
            assert sum(each.result().is_success for each in held) == 4
        for _ in range(5):
            assert failure(admin.upload("/inspect", {"face": bytes(90_000)}))[1] == "bad_image"


def test_connections_are_limited(tmp_path):
    with serving(tmp_path / "a.db", connections=2) as replica, connect(replica):
        assert heard(connect(replica)) == (503, "overloaded")


FIELDS = st.lists(
    st.tuples(
        st.sampled_from(["subject", "fmr", "dpi", "face", "palm_vein.é:cropped"]),
        st.lists(st.sampled_from([b"\r\n", b"--", b"\r\n--bounda", b"1"]) | st.binary()).map(
            b"".join
        ),
    ),
    min_size=1,
    max_size=5,
)


def body_of(fields):
    headers = {"content-type": "multipart/form-data; boundary=boundary"}
    return httpx.Request("POST", "/", files=fields, headers=headers).read()


@given(FIELDS, st.integers(1, 200))
def test_fields_come_out_whole_however_the_body_is_cut(fields, size):
    body = body_of(fields)
    assert split(b"boundary", [body[k : k + size] for k in range(0, len(body), size)]) == fields


@given(FIELDS, st.integers(0, 400), st.integers(0, 40), st.binary(max_size=8))
def test_a_damaged_body_raises_only_our_errors(fields, start, length, patch):
    body = body_of(fields)
    with suppress(TraitfuseError):
        form, parts = Upload(b"boundary", [body[:start], patch, body[start + length :]], 9).read(
            Verifying
        )
        assert form.subject and all(isinstance(part.source, bytes) for part in parts)
