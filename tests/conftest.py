"""Synthetic people, real data where it is at hand, and a key file that is not the user's."""

import os
import subprocess
import sys
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings
from postgres import Server
from workers import Workers

from traitfuse.core.weights import dlib, store
from traitfuse.synthetic import Person
from traitfuse.synthetic.dataset import write_dataset

DATA = Path(__file__).parents[2] / "shared" / "data"
HAND = ("palmprint", "palm_vein", "finger_vein")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

real_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data is absent")


@pytest.fixture(autouse=True)
def key_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAITFUSE_KEY_FILE", str(tmp_path / "keys" / "key"))
    monkeypatch.delenv("TRAITFUSE_DEBUG", raising=False)
    return tmp_path / "keys" / "key"


@pytest.fixture
def weights():
    """Tests never download. Without the weights they are skipped, but CI must run them."""
    files = [store.folder() / each.name for each in dlib.FACE_WEIGHTS]
    if not (find_spec("onnx") and find_spec("onnxruntime") and all(map(Path.exists, files))):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs the face extra, and its weights in {store.folder()}")


@pytest.fixture(scope="session")
def postgresql():
    with Server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    """Where a new gallery can be made, in each kind of database."""
    if request.param == "sqlite":
        return str(tmp_path / "staff.db")
    return request.getfixturevalue("postgresql").fresh()


@pytest.fixture(scope="session")
def dask_cluster(tmp_path_factory):
    with closing(Workers(tmp_path_factory.mktemp("dask"))) as started:
        yield started


@pytest.fixture
def workers(dask_cluster):
    dask_cluster.fill()
    return dask_cluster


@cache
def image(seed, trait, sample=0):
    pixels = Person(seed).capture(trait, sample)
    pixels.flags.writeable = False
    return pixels


def capture(seed, sample=0, traits=HAND):
    return {trait: image(seed, trait, sample) for trait in traits}


@cache
def finger(seed, sample=0):
    """The quickest part to enrol."""
    return {"finger_vein": image(seed, "finger_vein", sample)}


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Six people, in two sessions of two captures."""
    return write_dataset(tmp_path_factory.mktemp("people"), 6, traits=HAND)


def run(*arguments, cwd=None):
    command = [sys.executable, "-m", "traitfuse", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
