"""Fetching weights, from a server on the loopback address."""

import bz2
import hashlib
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from traitfuse.core.errors import AcquisitionError, MissingExtra
from traitfuse.core.weights import dlib, store
from traitfuse.core.weights.network import Graph, Network
from traitfuse.core.weights.store import MissingWeights, Weights, fetch, shared

CONTENT = np.random.default_rng(0).bytes(300_000)
PACKED = bz2.compress(CONTENT)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.body is None:
            self.server.finished.wait(30)
            return
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, PACKED
        server.finished = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAITFUSE_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture
def weights(server):
    url = f"http://127.0.0.1:{server.server_port}/net.dat.bz2"
    return Weights("net.dat", url, len(CONTENT), hashlib.sha256(CONTENT).hexdigest())


def test_the_first_use_downloads_and_later_ones_do_not(server, weights, folder):
    assert fetch(weights) == fetch(weights) == CONTENT
    assert server.requests == 1
    assert [path.name for path in folder.iterdir()] == ["net.dat"]


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (404, b""),
        (200, b"<html>Sign in to this network</html>"),
        (200, PACKED[:1000]),
        (200, bz2.compress(CONTENT[::-1])),
        (200, bz2.compress(CONTENT + bytes(10**6))),
    ],
    ids=["absent", "a page", "cut short", "another file", "too long"],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(
    server, weights, folder, status, body
):
    server.status, server.body = status, body
    with pytest.raises(MissingWeights) as caught:
        fetch(weights)
    assert all(word in str(caught.value) for word in (weights.url, str(folder), "TRAITFUSE_MODELS"))
    assert not isinstance(caught.value, AcquisitionError)
    assert not folder.exists()


def test_a_silent_server_is_given_up(server, weights, monkeypatch):
    server.body = None
    monkeypatch.setattr(store, "PATIENCE", 0.1)
    with pytest.raises(MissingWeights, match="timed out"):
        fetch(weights)


def test_a_wrong_file_in_the_folder_is_refused_and_kept(server, weights, folder):
    folder.mkdir()
    (folder / "net.dat").write_bytes(CONTENT[::-1])
    with pytest.raises(MissingWeights, match="SHA-256"):
        fetch(weights)
    assert (folder / "net.dat").read_bytes() == CONTENT[::-1]
    assert server.requests == 0


def test_a_folder_that_cannot_be_written_is_named(weights, folder):
    folder.touch()
    with pytest.raises(MissingWeights, match="writable folder"):
        fetch(weights)


def test_the_default_folder_is_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("TRAITFUSE_MODELS")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name, **_: tmp_path / name)
    assert store.folder() == tmp_path / "traitfuse" / "models"


def test_threads_share_one_download(server, weights):
    load = shared(lambda: [fetch(weights)])
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: load(), range(8)))
    assert server.requests == 1
    assert all(result is results[0] for result in results)


def test_a_failure_stands_for_a_while_and_is_then_tried_again(server, weights, monkeypatch):
    monkeypatch.setattr(store, "RETRY_AFTER", 0.5)
    load, server.status = shared(lambda: fetch(weights)), 503
    for _ in range(3):
        with pytest.raises(MissingWeights, match="Service Unavailable"):
            load()
    assert server.requests == 1
    server.status = 200
    time.sleep(0.5)
    assert load() == CONTENT


def test_processes_may_race(weights, folder):
    code = f"from traitfuse.core.weights.store import *; fetch({weights!r})"
    racers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [racer.wait(60) for racer in racers] == [0, 0, 0]
    assert [path.read_bytes() for path in folder.iterdir()] == [CONTENT]


def test_one_error_names_every_file_that_faces_need(server, weights):
    server.status = 404
    with pytest.raises(MissingWeights) as caught:
        dlib.read(replace(dlib.DETECTOR, url=weights.url))
    assert all(each.name in str(caught.value) for each in dlib.FACE_WEIGHTS)


@pytest.mark.parametrize("module", ["onnx", "onnxruntime"])
def test_a_missing_extra_is_named(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtra, match=r'pip install "\.\[face\]"'):
        Graph()


def test_telemetry_is_off_before_the_runtime_loads(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError):
        Network(b"")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
