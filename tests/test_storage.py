"""What reaches the disk, and what happens when it is not as it was left."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from conftest import capture, finger
from postgres import free_port
from sqlalchemy import text

from traitfuse import (
    BadInput,
    Gallery,
    GalleryError,
    Part,
    Recognizer,
    StorageFailure,
    TraitfuseError,
    UnknownSubject,
)
from traitfuse.core.parts import Slot
from traitfuse.search import sketch
from traitfuse.storage import Record, Store, schema, sqlite


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a folder?#%41" / "staff é.db"
    with Gallery.open(path, create=True) as gallery:
        gallery.enrol("ada-lovelace", capture(1))
        gallery.enrol("bo", capture(2))
    return path


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir() if file.is_file())


def test_nothing_biometric_and_no_name_is_in_the_clear(path, key_file):
    with Gallery.open(path) as gallery:
        gallery.enrol("cy-young", capture(3))
        assert gallery.identify(capture(3, 1)) and not gallery.verify("bo", capture(3, 1))
        sample = gallery.recognizer.acquire(Part.of("palmprint", capture(3)["palmprint"]))
        code = sketch(gallery.recognizer, sample) or sample.template.tobytes()
        modes = {file.stat().st_mode & 0o777 for file in (*path.parent.iterdir(), key_file)}
        secrets = sample.template.tobytes()[500:532], sample.region.pixels.tobytes()[500:532]
        stored = on_disk(path.parent)
    assert not any(secret in stored for secret in (*secrets, code[40:72], b"cy-young"))
    assert modes == {0o600} or os.name != "posix"


def test_a_deleted_subject_leaves_no_bytes_even_while_others_have_the_file_open(path):
    columns = "name, mark, sketch, template, region"
    rows = execute(
        path, f"SELECT {columns} FROM records, subjects s WHERE subject = s.id AND s.id = 1"
    )
    traces = {
        blob[k : k + 16] for row in rows for blob in row for k in range(0, len(blob) - 15, 500)
    }
    assert sum(trace in on_disk(path.parent) for trace in traces) > 100
    with Gallery.open(path) as other, Gallery.open(path) as gallery:
        assert other.identify(capture(1, 1)).subject == "ada-lovelace"
        gallery.delete("ada-lovelace")
        stored = on_disk(path.parent)
        assert not any(trace in stored for trace in traces)
        assert gallery.verify("bo", capture(2, 1))
    assert list(path.parent.iterdir()) == [path]


def test_no_stale_copy_of_a_record_outlasts_many_enrolments_and_deletions(tmp_path):
    """SQLite leaves such copies when it moves rows between pages."""
    rng, names, traces = np.random.default_rng(0), [], set()
    with closing(Store(tmp_path / "g.db", None, lambda: b"model")) as store:
        for turn in range(12):
            with store.writing() as edit:
                for k in range(150):
                    names.append(f"{turn}-{k}" + "x" * rng.integers(60))
                    blobs = [rng.bytes(size) for size in rng.choice([10, 130, 700, 5000], 3)]
                    edit.enrol({names[-1]: [Record(Slot("face"), *blobs)]})
            with store.writing() as edit:
                for name in [names.pop(rng.integers(len(names))) for _ in range(100)]:
                    query = "SELECT name, sketch, template, region FROM records, subjects s"
                    query += f" WHERE subject = s.id AND s.id = {edit.numbers([name])[name]}"
                    traces |= {blob[4:16] for blob in edit.connection.execute(text(query)).one()}
                    edit.delete(name)
        store.database.settle(erase=True)
        stored = on_disk(tmp_path)
    assert len(traces) == 4800 and len(stored) > 10**6
    starts = np.flatnonzero(np.frombuffer(stored, np.uint8) == store.keys.seal(b"", b"")[3]) + 1
    assert len(starts) > 2400 and not traces & {stored[k : k + 12] for k in starts}


def test_a_delete_that_cannot_erase_says_so_and_a_second_one_does(path, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT", 0.1)
    ((trace,),) = execute(path, "SELECT substr(template, 1, 32) FROM records WHERE id = 1")
    with Gallery.open(path) as gallery:
        with gallery.store.reading(), pytest.raises(StorageFailure, match="run the command again"):
            gallery.delete("ada-lovelace")
        assert list(gallery.subjects()) == ["bo"] and trace in on_disk(path.parent)
        with pytest.raises(UnknownSubject):
            gallery.delete("ada-lovelace")
        assert trace not in on_disk(path.parent)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE records SET subject = 2 WHERE id = 1",
        "UPDATE records SET subject = 1 WHERE id = 4",
        "UPDATE records SET subject = 3 - subject",
        "UPDATE records SET position = 'left' WHERE id = 4",
        "UPDATE records SET trait = 'palmprint' WHERE id = 5",
        "UPDATE records SET template = region WHERE id = 4",
        "UPDATE records SET template = substr(template, 2) WHERE id = 4",
        "UPDATE records SET region = NULL WHERE id = 4",
        "DELETE FROM records WHERE id > 4",
        "UPDATE subjects SET name = (SELECT name FROM subjects WHERE id = 1)",
    ],
)
def test_an_altered_moved_or_missing_record_is_noticed_and_can_be_deleted(location, change):
    with Gallery.open(location, create=True) as gallery:
        gallery.enrol("ada", capture(1))
        gallery.enrol("bo", capture(2))
        with gallery.store.writing() as edit:
            edit.connection.execute(text(change))
        with pytest.raises(GalleryError, match="altered or moved"):
            gallery.verify("bo", capture(1, 1))
        gallery.delete("bo")
        assert "bo" not in gallery.subjects()


def test_a_record_does_not_open_in_another_gallery_with_the_same_key(path, tmp_path):
    with Gallery.open(tmp_path / "other.db", create=True) as other:
        other.enrol("ada-lovelace", {"palmprint": capture(9)["palmprint"]})
        with other.store.writing() as edit:
            ((stolen,),) = execute(path, "SELECT template FROM records WHERE id = 1")
            edit.connection.execute(schema.records.update().values(template=stolen))
        with pytest.raises(GalleryError, match=r"altered or moved.*palmprint of 'ada-lovelace'"):
            other.verify("ada-lovelace", capture(1, 1))


def test_the_migrations_give_the_schema(location):
    with Gallery.open(location, create=True) as gallery, gallery.store.reading() as view:
        context = MigrationContext.configure(view.connection)
        assert context.get_current_revision() == str(schema.FORMAT)
        assert compare_metadata(context, schema.metadata) == []


def test_the_file_alone_holds_an_enrolment_that_returned(path, tmp_path):
    with Gallery.open(path) as gallery:
        gallery.enrol("cy", finger(3))
        (tmp_path / "copy.db").write_bytes(path.read_bytes())
    with Gallery.open(tmp_path / "copy.db") as copy:
        assert copy.verify("cy", finger(3, 1))


@pytest.mark.parametrize("url", ["mysql://me:hunter2@127.0.0.1/db", "postgresql://me:hunter2@:x/"])
def test_other_urls_are_refused_without_their_password(url):
    with pytest.raises(GalleryError, match="postgresql://user") as error:
        Gallery.open(url)
    assert "hunter2" not in str(error.value)


def test_a_database_that_is_down_is_a_failure_of_storage():
    pytest.importorskip("psycopg")
    with pytest.raises(StorageFailure, match="refused") as error:
        Gallery.open(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db?password=hunter2")
    assert "hunter2" not in str(error.value)


def test_a_damaged_file_gives_an_error_or_the_right_answer(path, tmp_path):
    whole, rng, errors = path.read_bytes(), np.random.default_rng(0), 0
    with Gallery.open(path) as gallery:
        expected = gallery.verify("bo", finger(2, 1), min_traits=1)
    for trial in range(60):
        data, page = bytearray(whole), 4096 * rng.integers(len(whole) // 4096 if trial % 2 else 24)
        for place in page + rng.choice([*range(16), *range(3900, 4096)], 8):
            data[place] = rng.integers(256)
        (damaged := tmp_path / f"{trial}.db").write_bytes(data)
        try:
            with Gallery.open(damaged) as gallery:
                assert gallery.verify("bo", finger(2, 1), min_traits=1) == expected
                gallery.subjects(), gallery.info(), gallery.audit(), gallery.identify(finger(2, 1))
        except TraitfuseError:
            errors += 1
    assert 10 < errors < 60


def test_a_lost_or_wrong_key_is_named_and_never_replaced(path, key_file):
    key_file.unlink()
    with pytest.raises(GalleryError, match=r"key file .* is missing"):
        Gallery.open(path, create=True)
    assert not key_file.exists()
    for content, cause in (("00" * 32, "wrong key"), ("hello", "not a traitfuse key")):
        key_file.write_text(content)
        with pytest.raises(GalleryError, match=cause):
            Gallery.open(path)


def test_no_output_replaces_a_gallery_or_a_key_and_links_are_followed(path, key_file, tmp_path):
    for precious in (path, key_file):
        with pytest.raises(BadInput, match="gallery or a key"):
            Recognizer.of().save(precious)
    (tmp_path / "link").symlink_to(tmp_path / "model")
    Recognizer.of().save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and Recognizer.open(tmp_path / "model").channels


def test_only_create_makes_a_gallery(location, tmp_path):
    with pytest.raises(GalleryError, match="no gallery"):
        Gallery.open(location)
    assert not list(tmp_path.iterdir())


def test_other_files_are_refused_and_left_alone(tmp_path, path):
    photo, other, cut = tmp_path / "photo.png", tmp_path / "other.db", tmp_path / "cut.db"
    photo.write_bytes(b"\x89PNG" * 500)
    execute(other, "CREATE TABLE accounts (name)")
    cut.write_bytes(path.read_bytes()[:5000])
    execute(path, "UPDATE traitfuse SET format = 99")
    for file in (photo, other, cut, path):
        before = file.read_bytes()
        with pytest.raises(GalleryError, match="damaged"):
            Gallery.open(file, create=True)
        assert file.read_bytes() == before
