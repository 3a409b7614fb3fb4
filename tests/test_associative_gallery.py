"""The associative memory in galleries, evaluations and the reproduction."""

import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import DATA, image, real_data, run
from PIL import Image

from traitfuse import BadInput, Dataset, Gallery, compare, evaluate, import_dataset, train
from traitfuse.core.pipeline import Region
from traitfuse.matchers.associative_memory import FORMS, AssociativeMemory
from traitfuse.matchers.face_embedding import FaceEmbedding
from traitfuse.recognizer import Recognizer
from traitfuse.reproduce.associative_memory import reproduce
from traitfuse.reproduce.associative_memory.people import recognizer_of
from traitfuse.traits import TRAITS

RECIPE, JOIN = "associative-memory", "face+fingerprint"


@pytest.fixture
def drawn_faces(monkeypatch):
    """No faces are synthesised, so here one is an image of 8×16 blocks: its own embedding."""

    def locate(scan):
        return Region(np.rint(255 * scan.picture).astype(np.uint8), 1.0)

    def encode(self, region):
        return np.append(region.pixels[4::8, 4::8], np.uint8(255))

    monkeypatch.setitem(TRAITS, "face", replace(TRAITS["face"], locate=locate))
    monkeypatch.setattr(FaceEmbedding, "encode", encode)


def face(seed, sample):
    own, noise = (np.random.default_rng(k).normal(size=(8, 16)) for k in (seed, (seed, sample, 1)))
    pixels = np.rint(128 + 9 * own + 3 * noise).astype(np.uint8).repeat(8, 0).repeat(8, 1)
    pixels[0, 0] = 255  # the loader scales the peak to 1
    return pixels


def parts(seed, sample=0, finger=None, position=""):
    print_ = image(finger or seed, "fingerprint", sample)
    return {"face": face(seed, sample), f"fingerprint{position}": print_}


def write_people(folder, count, samples=2):
    rows = ["subject,trait,session,sample,path"]
    for seed in range(1, count + 1):
        for k in range(samples):
            for trait, pixels in parts(seed, k).items():
                Image.fromarray(pixels).save(folder / f"{seed}{trait}{k}.png", compress_level=0)
                rows.append(f"p{seed},{trait},{1 + (k == samples - 1)},{k},{seed}{trait}{k}.png")
    (folder / "people.csv").write_text("\n".join(rows))
    return folder / "people.csv"


def staff(path, form="working"):
    gallery = Gallery.open(path, create=True, model=recognizer_of(form))
    for seed, name in enumerate(("ada", "bo", "cy"), 1):
        gallery.enrol(name, parts(seed))
    return gallery


@pytest.fixture
def gallery(tmp_path, drawn_faces):
    with staff(tmp_path / "staff.db") as gallery:
        yield gallery


def test_fresh_captures_pass_and_impostors_do_not(gallery):
    decision = gallery.verify("bo", parts(2, 1))
    assert decision and decision.score == decision.parts[JOIN]
    assert gallery.identify(parts(2, 1)).subject == "bo"
    for others in (parts(1, 1), parts(4, 1), parts(2, 1, finger=4), parts(4, 1, finger=2)):
        assert not gallery.verify("bo", others, min_traits=1)
    assert gallery.identify(parts(4, 1, finger=2)).subject is None
    assert gallery.subjects()["bo"] == {"face": 1, "fingerprint": 1}


def test_the_published_form_passes_only_a_replay(tmp_path, drawn_faces):
    with staff(tmp_path / "staff.db", "published") as gallery:
        gallery.enrol("bo", parts(2, 2))
        assert gallery.verify("bo", parts(2)) and gallery.identify(parts(2, 2)).subject == "bo"
        assert not gallery.verify("ada", parts(2), min_traits=1)
        fresh = gallery.verify("bo", parts(2, 1))
        assert not fresh and min(fresh.parts["face"], fresh.parts["fingerprint"]) > 4
        # A print at another position moves the join to where nobody is enrolled.
        detour = parts(2, 1) | parts(2, 1, position=".left_index")
        assert not gallery.verify("bo", detour) and not gallery.identify(detour)


@pytest.mark.parametrize("trait", ["face", "fingerprint"])
def test_one_trait_is_no_way_round_the_memory(gallery, trait):
    alone = {trait: parts(1)[trait]}
    decision = gallery.verify("ada", alone, min_traits=1)
    assert not decision and "together" in decision.reason and decision.parts[trait] > 4
    assert not gallery.identify(alone, min_traits=1)
    assert not compare(alone, alone, model=gallery.recognizer)


def test_traits_enrolled_apart_are_not_in_the_memory(gallery):
    for trait, pixels in parts(4).items():
        gallery.enrol("di", {trait: pixels})
    assert not gallery.verify("di", parts(4, 1))
    gallery.enrol("di", parts(4))
    assert gallery.verify("di", parts(4, 1))


def test_each_position_has_its_own_memory(tmp_path, drawn_faces):
    with staff(tmp_path / "staff.db", "published") as gallery:
        left, right = parts(4, position=".left"), parts(4, finger=5, position=".right")
        gallery.enrol("di", left | right)
        assert gallery.verify("di", left) and gallery.verify("di", right)
        assert not gallery.verify("di", parts(4, finger=5, position=".left"))


def test_a_conflict_names_both_and_stores_nothing(gallery):
    with pytest.raises(BadInput, match="'bo' and 'di': two pairs conflict"):
        gallery.enrol("di", parts(2, 1, finger=4))
    assert list(gallery.subjects()) == ["ada", "bo", "cy"] and gallery.verify("bo", parts(2, 1))


def test_a_full_memory_takes_more_samples_but_no_more_people(gallery, monkeypatch):
    monkeypatch.setattr(FORMS["working"], "most_patterns", 3)
    gallery.enrol("ada", parts(1, 2))
    with pytest.raises(BadInput, match="capacity"):
        gallery.enrol("di", parts(4))
    assert "di" not in gallery.subjects()
    gallery.delete("cy")
    gallery.enrol("di", parts(4))
    assert gallery.verify("di", parts(4, 1)) and gallery.verify("ada", parts(1, 1))


def test_a_deleted_subject_leaves_no_trace_in_the_coefficients(gallery, tmp_path, monkeypatch):
    networks, among = [], AssociativeMemory.among

    def watched(*arguments):
        networks.append((solved := among(*arguments)).network)
        return solved

    monkeypatch.setattr(AssociativeMemory, "among", watched)
    with Gallery.open(tmp_path / "staff.db") as other:
        gallery.enrol("di", parts(4))
        assert other.identify(parts(4, 1)).subject == "di"
        gallery.delete("di")
        assert other.identify(parts(4, 1)).subject is None
    after = networks[-1]
    staff(tmp_path / "never.db").close()
    for name in ("cues", "patterns", "weights"):
        assert np.array_equal(getattr(after, name), getattr(networks[-1], name))
    assert (after.recall(FORMS["working"].cue(face(4, 0)[4::8, 4::8].ravel())) < 0).all()


def test_training_importing_and_evaluating(tmp_path, drawn_faces):
    data = write_people(tmp_path, 4, samples=3)
    model = train(Dataset.open(data).only(["p1"]), recipe=RECIPE)
    assert not any(channel.matcher.state() for channel in model.channels.values())
    with Gallery.open(tmp_path / "staff.db", create=True, model=model) as gallery:
        assert import_dataset(gallery, data).subjects == 4
        assert gallery.identify(parts(3, 3)).subject == "p3"
    figures = evaluate(data, recipe=RECIPE).figures()
    assert (figures["genuine"], figures["fnmr_at_score_4"], figures["fmr_at_score_4"]) == (8, 0, 0)
    assert compare(parts(1), parts(1, 1), model=model)


def test_the_reproduction(tmp_path, drawn_faces):
    data = Dataset.open(write_people(tmp_path, 14))
    figures = reproduce(data, tmp_path / "out")
    assert figures == json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert [row["accepted"] for row in figures["rows"]] == [7, 0, 0, 0, 0, 0, 0, 11, 0, 0, 0]
    assert all("published" in row for row in figures["rows"]) and "11 of 11" in figures["verdict"]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "personal data" in page and page.count("image/png") == 3 * 7 + 2
    with pytest.raises(BadInput, match="need 14 subjects"):
        reproduce(data.only(data.subjects[:13]), tmp_path / "few")


def test_the_reproduction_needs_faces_and_prints(manifest, tmp_path):
    with pytest.raises(BadInput, match="needs faces and fingerprints"):
        reproduce(Dataset.open(manifest), tmp_path)


@real_data
@pytest.mark.usefixtures("weights")
@pytest.mark.slow
def test_the_commands_on_real_people(tmp_path):
    header, *lines = (DATA / "face-fingerprint.csv").read_text().splitlines()
    rows = [",".join([*(f := line.split(","))[:-1], str(DATA / f[-1])]) for line in lines[:36]]
    for name, own in (("all", rows), ("first", [row for row in rows if row.split(",")[3] == "1"])):
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *own]))
    given = [f"{row.split(',')[1]}={row.split(',')[-1]}" for row in rows]
    known, probe = given[:2], given[6:8]

    def status(*arguments):
        return run(*arguments, cwd=tmp_path).returncode

    assert status("train", "first.csv", "--recipe", RECIPE, "--out", "m") == 0
    assert status("import", "g", "first.csv", "--model", "m") == 0
    assert [status("verify", "g", name, *probe) for name in ("v001", "v002")] == [0, 1]
    assert json.loads(run("identify", tmp_path / "g", *probe, "--json").stdout)["subject"] == "v001"
    assert status("enrol", "g", "twin", *known) == 2
    assert status("delete", "g", "v001") == 0
    assert status("enrol", "g", "twin", *known) == 0
    done = run("evaluate", "all.csv", "--recipe", RECIPE, "--out", "e", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["eer"] == 0


@real_data
@pytest.mark.usefixtures("weights")
@pytest.mark.slow
def test_thirty_real_users(tmp_path):
    data = Dataset.open(DATA / "face-fingerprint.csv")
    users = data.only(data.subjects[10:]).captures
    strangers = data.only(data.subjects[:10]).captures[::2]
    with Gallery.open(tmp_path / "g", create=True, model=Recognizer.of(RECIPE)) as gallery:
        import_dataset(gallery, Dataset("first", tuple(c for c in users if c.session == "1")))
        fresh = [capture for capture in users if capture.session == "2"]
        assert np.mean([gallery.verify(c.subject, c.parts).accepted for c in fresh]) >= 0.9
        for own, other in zip(fresh[::9], strangers[::3], strict=True):
            mixed = [own.parts[0], other.parts[1]], [other.parts[0], own.parts[1]]
            assert not any(gallery.verify(own.subject, each) for each in (other.parts, *mixed))
