"""Rekey, backup, upgrade and the audit trail."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import capture, finger, image, run
from crashes import other_model
from PIL import Image
from sqlalchemy import func, select

from traitfuse import BadInput, Gallery, GalleryError, Recipe, Recognizer, UnknownSubject
from traitfuse.gallery import upgrading
from traitfuse.storage import rekey, schema

PEOPLE = {f"p{seed}": seed for seed in range(1, 8)}


class Stop(Exception):
    pass


@pytest.fixture
def gallery(location, monkeypatch):
    monkeypatch.setattr(upgrading, "SUBJECTS_A_COMMIT", 2)
    monkeypatch.setattr(rekey, "ROWS_A_COMMIT", 2)
    with Gallery.open(location, create=True) as opened:
        for name, seed in PEOPLE.items():
            opened.enrol(name, finger(seed))
        yield opened


def answers(gallery):
    return [gallery.identify(finger(seed, 1)) for seed in (1, 4, 7)], gallery.subjects()


def at_step(number, action):
    calls = []

    def progress(*_):
        calls.append(None)
        if len(calls) == number:
            action()

    return progress


def stop():
    raise Stop


def test_after_a_rekey_only_the_new_key_is_needed_and_old_backups_open(
    gallery, location, key_file, tmp_path
):
    before = answers(gallery)
    gallery.backup(tmp_path / "old.db")
    with Gallery.open(location) as other:
        gallery.rekey(progress=at_step(5, lambda: other.enrol("late", finger(8))))
        other.delete("late")
        other.enrol("later", finger(9))
    old, new = key_file.read_text().split()
    (tmp_path / "new").write_text(new)
    (tmp_path / "retired").write_text(old)
    with Gallery.open(location, key_file=tmp_path / "new") as again:
        assert again.verify("later", finger(9, 1))
        again.delete("later")
        assert (
            answers(again) == before and again.info().evidence["finger_vein"].impostor_pairs == 21
        )
    with pytest.raises(GalleryError, match="wrong key"):
        Gallery.open(location, key_file=tmp_path / "retired")
    with Gallery.open(tmp_path / "old.db") as backup:
        assert answers(backup) == before
    assert key_file.stat().st_mode & 0o077 == 0


def test_galleries_that_share_a_key_file_can_rekey_at_once(tmp_path, key_file):
    def rekeyed(k):
        with Gallery.open(tmp_path / f"{k}.db", create=True) as gallery:
            gallery.enrol("ada", finger(1))
            gallery.rekey()
            gallery.rekey()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(rekeyed, range(4)))
    assert len(set(key_file.read_text().split())) == 9
    for k in range(4):
        with Gallery.open(tmp_path / f"{k}.db") as gallery:
            assert gallery.verify("ada", finger(1, 1))


def test_a_backup_is_one_moment_and_replaces_nothing(gallery, location, key_file, tmp_path):
    gallery.delete("p2")
    before, target = answers(gallery), tmp_path / "backups" / "copy.db"
    with Gallery.open(location) as other:
        gallery.backup(target, progress=at_step(1, lambda: other.enrol("late", finger(8))))
    for taken in (target, key_file, location, tmp_path):
        with pytest.raises(BadInput, match="replaces nothing"):
            gallery.backup(taken)
    with pytest.raises(Stop):
        gallery.backup(target.with_name("cut.db"), progress=at_step(1, stop))
    assert list(target.parent.iterdir()) == [target] and target.stat().st_mode & 0o077 == 0
    with Gallery.open(target) as copy:
        assert answers(copy) == before and "late" in gallery.subjects()


def test_a_backup_moves_a_gallery_into_postgresql(gallery, postgresql):
    gallery.delete("p7")
    gallery.backup(url := postgresql.fresh())
    with Gallery.open(url) as moved:
        assert answers(moved) == answers(gallery)
        moved.enrol("new", finger(8))
        assert moved.identify(finger(8, 1)).subject == "new"


def test_an_upgrade_gives_the_gallery_that_a_fresh_enrolment_would(gallery, location, tmp_path):
    before = answers(gallery)
    with Gallery.open(location) as other:
        assert answers(other) == before
        with pytest.raises(Stop):
            gallery.upgrade(other_model(), progress=at_step(2, stop))
        assert answers(other) == before and other.info().upgrading
        assert gallery.upgrade(other_model()) == 3
        after = answers(other)
    with Gallery.open(tmp_path / "fresh.db", create=True, model=other_model()) as fresh:
        for name, seed in PEOPLE.items():
            fresh.enrol(name, finger(seed))
        assert after == answers(fresh) != before and gallery.info() == fresh.info()
    with gallery.store.reading() as view:
        counts = [func.count(column) for column in (schema.records.c.region, schema.models.c.id)]
        assert [view.connection.scalar(select(count)) for count in counts] == [7, 1]
    assert gallery.upgrade(other_model()) == 0
    Gallery.open(location, model=other_model()).close()


def test_changes_during_an_upgrade_are_kept(gallery, location):
    def meddle():
        with Gallery.open(location) as other:
            other.enrol("p1", finger(1, 2))
            other.enrol("late", finger(8))
            other.delete("p2")
            other.delete("p7")

    gallery.upgrade(other_model(), progress=at_step(2, meddle))
    counts = {name: parts["finger_vein"] for name, parts in gallery.subjects().items()}
    assert counts == {"late": 1, "p1": 2, "p3": 1, "p4": 1, "p5": 1, "p6": 1}
    assert gallery.identify(finger(8, 1)).subject == "late" and gallery.verify("p1", finger(1, 1))


def test_an_upgrade_that_would_lose_a_trait_is_refused(gallery):
    palms = Recognizer.of(Recipe.parse({"name": "palms", "channels": [{"traits": ["palmprint"]}]}))
    before = answers(gallery)
    with pytest.raises(BadInput, match="no channel for finger_vein"):
        gallery.upgrade(palms)
    assert answers(gallery) == before and not gallery.info().upgrading


def test_the_trail_records_decisions_and_forgets_the_deleted(location):
    with Gallery.open(location, create=True) as gallery:
        gallery.enrol("ada", finger(1), actor="desk")
        gallery.enrol("bo", finger(2))
        with pytest.raises(BadInput):
            gallery.enrol("twin", finger(1, 1))
        with pytest.raises(UnknownSubject):
            gallery.verify("eve", finger(1, 1))
        gallery.verify("ada", finger(1, 1), actor="door")
        gallery.verify("bo", finger(1, 1))
        gallery.identify(finger(1, 1))
        gallery.identify(finger(9))
        assert [e.actor for e in gallery.audit(subject="ada")] == ["", "door", "desk"]
        gallery.delete("ada")
        gallery.enrol("ada", finger(3))
        events = gallery.audit()
        assert gallery.audit(before=events[1].id, limit=2) == events[2:4]
        assert len(gallery.audit(subject="ada")) == 1
    assert [(e.action, e.subject, e.outcome) for e in reversed(events)] == [
        ("enrol", None, "added 1 samples"),
        ("enrol", "bo", "added 1 samples"),
        ("enrol", None, "refused: duplicate"),
        ("verify", None, "unknown subject"),
        ("verify", None, "accepted"),
        ("verify", "bo", "rejected"),
        ("identify", None, "identified"),
        ("identify", None, "nobody known"),
        ("delete", None, "done"),
        ("enrol", "ada", "added 1 samples"),
    ]


def test_the_commands(tmp_path, key_file):
    def printed(*arguments):
        done = run(*arguments, "--json", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), done.stderr

    with Gallery.open(tmp_path / "g", create=True) as gallery:
        gallery.enrol("ada", capture(1, traits=["finger_vein"]))
    Image.fromarray(image(1, "finger_vein", 1)).save(tmp_path / "f.png")
    other_model().save(tmp_path / "m")
    refused = run("enrol", "g", "twin", "finger_vein=f.png", cwd=tmp_path)
    assert refused.returncode == 2 and "'ada'" in refused.stderr
    printed("enrol", "g", "twin", "finger_vein=f.png", "--allow-duplicate")
    assert printed("upgrade", "g", "--model", "m")[0]["encoded"] == 2
    assert str(key_file) in printed("rekey", "g")[1]
    assert f"{key_file}, which needs its own backup" in printed("backup", "g", "copy")[1]
    assert printed("dedupe", "copy")[0]["duplicates"][0]["subjects"] == ["ada", "twin"]
    assert printed("audit", "g", "--limit", "1")[0]["events"][0]["action"] == "backup"
    shown = run("info", "copy", cwd=tmp_path).stdout
    assert all(word in shown for word in ("finger_vein (2)", "other", "identify 3.30", "FMR at 2"))
