"""Duplicates, and samples of someone else."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import capture, finger, image
from PIL import Image

from traitfuse import Duplicate, Gallery, Mismatch, import_dataset
from traitfuse.gallery import admission, importing


@pytest.fixture
def gallery(location):
    with Gallery.open(location, create=True) as opened:
        opened.enrol("ada", capture(1))
        opened.enrol("bo", capture(2))
        yield opened


def fingers(*pairs):
    return {"finger_vein": [image(seed, "finger_vein", sample) for seed, sample in pairs]}


def write_manifest(folder, people):
    rows = ["subject,trait,path"]
    for name, pairs in people.items():
        for seed, sample in pairs:
            Image.fromarray(image(seed, "finger_vein", sample)).save(
                folder / f"{seed}-{sample}.png"
            )
            rows.append(f"{name},finger_vein,{seed}-{sample}.png")
    (folder / "people.csv").write_text("\n".join(rows))
    return folder / "people.csv"


@pytest.mark.parametrize("parts", [capture(2, 1), finger(2, 1), capture(9) | finger(2, 1)])
def test_a_second_name_is_refused_and_dedupe_finds_one_that_was_allowed(gallery, parts):
    with pytest.raises(Duplicate, match="'robert' is already enrolled as 'bo'") as error:
        gallery.enrol("robert", parts)
    assert error.value.subjects == ["bo"] and len(gallery) == 2 and gallery.dedupe() == []
    gallery.enrol("robert", parts, allow_duplicate=True)
    (pair,) = gallery.dedupe()
    assert pair.subjects == ("bo", "robert")
    assert pair.score >= gallery.verify("bo", parts).score > gallery.info().thresholds["duplicate"]


def test_a_deleted_person_can_come_back_under_another_name(gallery):
    assert gallery.identify(capture(1, 1)).subject == "ada"
    gallery.delete("ada")
    gallery.enrol("augusta", capture(1, 2))
    assert [each.subject for each in gallery.identify(capture(1, 1)).candidates] == [
        "augusta",
        "bo",
    ]


def test_a_sample_of_someone_else_is_not_added(gallery):
    for parts in (finger(9), finger(2, 1), capture(1, 1) | finger(9), fingers((1, 1), (9, 0))):
        with pytest.raises(Mismatch, match="finger_vein does not match the others of 'ada'"):
            gallery.enrol("ada", parts)
    assert set(gallery.subjects()["ada"].values()) == {1}
    assert [gallery.enrol("ada", capture(1, 1)).added for _ in range(2)] == [3, 0]
    assert gallery.enrol("ada", finger(9), allow_duplicate=True).added == 1


def test_a_new_trait_must_not_be_another_subjects(gallery):
    gallery.enrol("cy", {"palm_vein": image(3, "palm_vein")})
    with pytest.raises(Duplicate, match="'bo'"):
        gallery.enrol("cy", finger(2, 1))
    assert gallery.enrol("cy", finger(3)).added == 1


def test_two_people_are_not_enrolled_as_one(gallery):
    for pairs in ([(3, 0), (4, 0)], [(4, 0), (3, 0), (3, 1)]):
        with pytest.raises(Mismatch):
            gallery.enrol("cy", fingers(*pairs))
    assert gallery.enrol("cy", fingers((3, 0), (3, 1), (3, 0))).added == 2


@pytest.mark.parametrize("batch", [2, 64])
def test_an_import_lists_whom_it_refuses_and_can_be_repeated(gallery, tmp_path, monkeypatch, batch):
    monkeypatch.setattr(importing, "SUBJECTS_A_COMMIT", batch)
    people = {
        "ada": [(1, 1), (8, 0)],
        "cy": [(7, 0), (3, 0), (3, 1)],
        "di": [(4, 0), (5, 0)],
        "ed": [(2, 1)],
        "flo": [(3, 2)],
        "gil": [(6, 0)],
    }
    data = write_manifest(tmp_path, people)
    for added in (4, 0):
        done = import_dataset(gallery, data)
        assert (done.subjects, done.added) == (3, added)
        assert [(r.subject, r.matches) for r in done.refused] == [
            ("di", []),
            ("ed", ["bo"]),
            ("flo", ["cy"]),
        ]
        assert [f.path[-7:-4] for f in done.failures] == ["8-0", "7-0", "4-0", "5-0"]
    assert list(gallery.subjects()) == ["ada", "bo", "cy", "gil"]
    assert import_dataset(gallery, data, allow_duplicate=True).added == 6


@pytest.mark.parametrize(("rival", "error"), [("dorothy", Duplicate), ("di", Mismatch)])
def test_an_enrolment_between_the_search_and_the_commit_counts(
    gallery, location, monkeypatch, rival, error
):
    search = admission._find_twins

    def overtaken(*arguments):
        search(*arguments)
        monkeypatch.setattr(admission, "_find_twins", search)
        with Gallery.open(location) as other:
            other.enrol(rival, finger(4, 1) if error is Duplicate else finger(5))

    monkeypatch.setattr(admission, "_find_twins", overtaken)
    with pytest.raises(error):
        gallery.enrol("di", finger(4))
    assert gallery.subjects()[rival] == {"finger_vein": 1} and len(gallery) == 3


def test_of_many_racing_names_for_one_person_one_wins(location):
    def enrol(k):
        with Gallery.open(location, create=True) as gallery:
            try:
                return gallery.enrol(f"name {k}", finger(1, k)).added
            except Duplicate:
                return 0

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(enrol, range(4))) == 1
