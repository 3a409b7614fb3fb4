"""Galleries and models that earlier releases wrote open whole. Never write these files again.

They hold synthetic people, and `expected.json` has the answers that the writing release gave.
"""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from conftest import image

from traitfuse import Duplicate, Gallery, GalleryError, compare
from traitfuse.storage.schema import FORMAT

FIXTURES = Path(__file__).with_name("fixtures")
FILES = [
    (path.parent.name, name, expected)
    for path in sorted(FIXTURES.glob("format-*/expected.json"))
    for name, expected in json.loads(path.read_text()).items()
]


def cases(suffix):
    own = [case for case in FILES if case[1].endswith(suffix)]
    ids = [f"{folder}/{name}" for folder, name, _ in own]
    return pytest.mark.parametrize(("folder", "name", "expected"), own, ids=ids)


def copied(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TRAITFUSE_KEY_FILE", str(tmp_path / folder / "key"))
    return Path(shutil.copytree(FIXTURES / folder, tmp_path / folder))


def shown(parts, sample):
    return {key: image(1, key.split(".")[0], sample) for key in parts if "+" not in key}


def test_todays_format_has_a_fixture():
    assert f"format-{FORMAT}" in {folder for folder, name, _ in FILES if name.endswith(".sqlite")}


@cases(".sqlite")
def test_a_gallery_gives_the_same_answers(folder, name, expected, tmp_path, monkeypatch):
    path, probe = copied(folder, tmp_path, monkeypatch) / name, shown(expected["parts"], 1)

    def answers(_):
        with Gallery.open(path) as gallery:
            nearest = gallery.identify(probe).candidates[0].subject
            return gallery.subjects(), gallery.verify("007", probe).parts, nearest

    with ThreadPoolExecutor(2) as pool:  # both may find that it needs migrating
        for subjects, parts, nearest in pool.map(answers, range(2)):
            assert (subjects, nearest) == (expected["subjects"], "007")
            assert parts == pytest.approx(expected["parts"], rel=0.02, abs=0.05)
    with Gallery.open(path) as gallery:
        assert gallery.enrol("007", shown(expected["parts"], 0)).added == 0
        with pytest.raises(Duplicate):
            gallery.enrol("008", shown(expected["parts"], 0))
    assert "Zoë".encode() not in path.read_bytes()


@cases(".model")
def test_a_model_gives_the_same_scores(folder, name, expected, tmp_path, monkeypatch):
    model = copied(folder, tmp_path, monkeypatch) / name
    parts = compare(shown(expected["parts"], 0), shown(expected["parts"], 1), model=model).parts
    assert parts == pytest.approx(expected["parts"], rel=0.02, abs=0.05)


def test_a_migration_that_fails_changes_nothing(tmp_path, monkeypatch):
    path = copied("format-1", tmp_path, monkeypatch) / "default.sqlite"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "UPDATE records SET subject = 'eve' WHERE id = (SELECT max(id) FROM records)"
        )
    before = path.read_bytes()
    with pytest.raises(GalleryError, match=r"altered or moved.*eve"):
        Gallery.open(path)
    assert path.read_bytes() == before
