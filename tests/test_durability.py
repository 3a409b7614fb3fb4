"""Kills, a full disk, and a database that goes away."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import capture, finger

from traitfuse import Gallery, StorageFailure

resource = pytest.importorskip("resource")


def test_kills_lose_nothing(location):
    url = [location] if "://" in location else []
    command = [sys.executable, Path(__file__).with_name("crashes.py"), "5", *url]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and done.stdout.startswith("5 kills"), done.stderr


@pytest.mark.parametrize("room", [0, 40_000])
def test_a_full_disk_gives_an_error_and_no_damage(tmp_path, key_file, room):
    """A limit on the size of files stands in for the disk."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Gallery.open(tmp_path / "g.db", create=True) as gallery:
        gallery.enrol("ada", capture(1))
        gallery.enrol("gone", capture(3))
        gallery.delete("gone")
        new, keys = capture(2), key_file.read_text()
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            for call in (
                lambda: gallery.enrol("bo", new),
                lambda: gallery.backup(tmp_path / "copy.db"),
                lambda: gallery.delete("ada"),
                gallery.rekey,
            ):
                with pytest.raises(StorageFailure):
                    call()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert list(gallery.subjects()) == ["ada"] and key_file.read_text().startswith(keys)
        assert gallery.enrol("bo", new).added == 3
    assert sorted(os.listdir(tmp_path)) == ["g.db", "keys"]  # noqa: PTH208
    with Gallery.open(tmp_path / "g.db") as gallery:
        assert gallery.identify(capture(1, 1)).subject == "ada"


def test_an_open_gallery_outlasts_a_crash_of_postgresql(postgresql):
    with Gallery.open(postgresql.fresh(), create=True) as gallery:
        gallery.enrol("ada", finger(1))
        assert gallery.identify(finger(1, 1))
        postgresql.kill()
        try:
            for call in (gallery.identify, lambda parts: gallery.verify("ada", parts)):
                with pytest.raises(StorageFailure):
                    call(finger(1, 1))
        finally:
            postgresql.start()
        assert gallery.identify(finger(1, 1)).subject == "ada"


@pytest.mark.skipif(sys.platform != "linux", reason="needs locks that belong to a descriptor")
def test_a_program_may_read_the_files_of_a_gallery_that_it_has_open(tmp_path):
    """That drops the process's POSIX locks, and the next one to close would remove the log."""
    path = tmp_path / "g.db"

    def elsewhere(statement):
        code = "import sqlite3, sys; print([*sqlite3.connect(sys.argv[1]).execute(sys.argv[2])])"
        return subprocess.check_output(
            [sys.executable, "-c", code, path, statement], text=True
        ).strip()

    with Gallery.open(path, create=True) as gallery:
        gallery.enrol("ada", finger(1))
        assert all(file.read_bytes() is not None for file in tmp_path.glob("g.db*"))
        assert elsewhere("SELECT count(*) FROM events") == "[(1,)]"
        assert gallery.verify("ada", finger(1, 1))
        assert elsewhere("SELECT count(*) FROM events") == "[(2,)]"
