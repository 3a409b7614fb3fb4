"""Joined parts through training, evaluation and a gallery, and the paper's scenarios."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from conftest import DATA, real_data, run
from PIL import Image

from traitfuse import BadInput, Dataset, Gallery, Recognizer, TraitfuseError, evaluate, train
from traitfuse.core.parts import Slot
from traitfuse.core.progress import silent
from traitfuse.fusion.rules import FIXED_RULES
from traitfuse.recognizer import Recipe, Stack
from traitfuse.recognizer.acquisition import acquire_all
from traitfuse.reproduce.hybrid_fusion import reproduce
from traitfuse.synthetic import Person

FINGERS, TRAITS = ("left_index", "right_index"), ("fingerprint", "finger_vein")
TRAINED, UNSEEN, SAMPLES = range(24), range(24, 40), range(3)
JOIN = "finger_vein+fingerprint"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Captures of a finger differ by a small shift and noise, which suits so small a training."""
    folder, rng = tmp_path_factory.mktemp("fingers"), np.random.default_rng(0)
    for subject in (*TRAINED, *UNSEEN):
        for side, finger in enumerate(FINGERS):
            for trait in TRAITS:
                pixels = Person(2 * subject + side).capture(trait, 0)
                for sample in SAMPLES:
                    own = np.roll(pixels, rng.integers(-1, 2, 2), (0, 1))
                    own = (own + rng.normal(0, 1, own.shape)).clip(0, 255).astype(np.uint8)
                    Image.fromarray(own).save(folder / f"{subject}-{trait}-{finger}-{sample}.bmp")
    return folder


@pytest.fixture(scope="module")
def data(folder):
    return Dataset.open(folder, pattern="{subject}-{trait}-{position}-{sample}.bmp")


@pytest.fixture(scope="module")
def model(data):
    return train(data.only(map(str, TRAINED)), recipe="gabor-fisher")


@pytest.fixture(scope="module")
def unseen(data):
    return data.only(map(str, UNSEEN))


@pytest.fixture(scope="module")
def compared(model, unseen):
    acquired = list(acquire_all(model, unseen.captures, silent))
    stack = Stack.of([(s.slot, s.template) for s in own.samples] for own in acquired)
    subjects = np.array([capture.subject for capture in unseen.captures])
    sources = [own.sources for own in acquired]
    return model.compare(stack, stack), sources, subjects[:, None] == subjects


@pytest.fixture
def gallery(model, folder, tmp_path):
    with Gallery.open(tmp_path / "staff.db", create=True, model=model) as gallery:
        for subject in UNSEEN[:4]:
            gallery.enrol(str(subject), parts(folder, subject, 0))
        yield gallery


def parts(folder, subject, sample, fingers=FINGERS, traits=TRAITS):
    return {
        f"{trait}.{finger}": folder / f"{subject}-{trait}-{finger}-{sample}.bmp"
        for trait in traits
        for finger in fingers
    }


def recipe(join, **settings):
    alone = {"traits": TRAITS, "matcher": "gabor-fisher", "settings": {"step": 16, **settings}}
    return Recipe.parse({"name": "own", "channels": [alone, {**alone, "join": join}]})


def test_the_recipe_takes_the_traits_that_the_data_has(model):
    assert set(model.channels) == {*TRAITS, JOIN}
    slots = [Slot("palmprint"), Slot("palm_vein"), Slot("face"), Slot("finger_vein", "left")]
    joins = [name for name, c in Recognizer.of("gabor-fisher", slots).channels.items() if c.join]
    assert joins == ["palm_vein+palmprint"]


def test_evaluation_trains_on_half_of_the_subjects(data):
    result = evaluate(data, recipe="gabor-fisher")
    figures = result.figures()
    assert figures["subjects"] == 20 and figures["eer"] < 0.02
    assert set(figures["systems"]) == {*TRAITS, "fused"}


@pytest.mark.parametrize("rule", FIXED_RULES)
def test_each_rule_is_calibrated_for_any_fingers(model, compared, rule):
    scores, sources, mates = compared
    model, rng = replace(model, fusion=rule), np.random.default_rng(0)
    for fingers in (FINGERS, *combinations(FINGERS, 1)):
        own = {slot: each for slot, each in scores.items() if slot.position in fingers}
        fused = model.fuse(own, sources)
        assert np.median(fused[mates]) > 4 and np.mean(fused[~mates] >= 2) <= 0.01
        # Trained scales are cautious enough to hide a faulty rule. Exact ones are not.
        exact = {slot: -np.log10(rng.uniform(size=mates.shape)) for slot in own}
        assert 0.015 < np.mean(model.fuse(exact, sources) >= 1) < 0.115


def test_a_join_speaks_for_its_members(model, compared):
    scores, sources, _ = compared
    own = {slot: each for slot, each in scores.items() if slot.position == FINGERS[0]}
    assert len(own) == 3
    assert np.allclose(model.fuse(own, sources), own[Slot(JOIN, FINGERS[0])], atol=2e-3)


@pytest.mark.parametrize("fingers", [FINGERS, FINGERS[:1], FINGERS[1:]])
def test_any_enrolled_fingers_decide(gallery, folder, fingers):
    decision = gallery.verify("24", parts(folder, 24, 1, fingers))
    assert decision and all(decision.parts[f"{JOIN}.{finger}"] > 4 for finger in fingers)
    assert not gallery.verify("25", parts(folder, 24, 1, fingers))
    assert gallery.identify(parts(folder, 24, 2, fingers)).subject == "24"
    assert gallery.identify(parts(folder, 35, 2, fingers)).subject is None


def test_the_other_trait_stands_in_for_a_missing_part(gallery, folder):
    crossed = parts(folder, 24, 1, FINGERS[:1], TRAITS[:1]) | parts(
        folder, 24, 1, FINGERS[1:], TRAITS[1:]
    )
    decision = gallery.verify("24", crossed)
    assert decision and set(decision.parts) == set(crossed)
    blank = parts(folder, 24, 1) | {"fingerprint.left_index": np.full((300, 300), 255, np.uint8)}
    decision = gallery.verify("24", blank)
    assert decision and f"{JOIN}.left_index" not in decision.parts


@pytest.mark.parametrize("stolen", TRAITS)
def test_one_stolen_trait_is_not_enough(gallery, folder, stolen):
    loot = parts(folder, 24, 0, traits=[stolen])
    assert gallery.verify("24", loot, min_traits=1) and not gallery.verify("24", loot)
    for thief in UNSEEN[4:10]:
        assert not gallery.verify("24", parts(folder, thief, 1) | loot)


def test_the_commands_train_enrol_and_verify(folder, tmp_path):
    def words(*arguments):
        return [f"{key}={path}" for key, path in parts(folder, *arguments).items()]

    rows = [
        f"{s},{key.replace('.', ',')},{path}"
        for s in TRAINED
        for k in SAMPLES
        for key, path in parts(folder, s, k).items()
    ]
    (tmp_path / "d.csv").write_text("\n".join(["subject,trait,position,path", *rows]))
    for command, status in [
        (["train", "d.csv", "--recipe", "gabor-fisher", "--out", "m"], 0),
        (["enrol", "g.db", "ada", *words(24, 0), "--model", "m"], 0),
        (["verify", "g.db", "ada", *words(24, 1, FINGERS[1:])], 0),
        (["verify", "g.db", "ada", *words(25, 1)], 1),
        (["inspect", *words(24, 0), "--model", "m", "--out", "steps.png"], 0),
    ]:
        done = run(*command, cwd=tmp_path)
        assert done.returncode == status, done.stderr


def test_a_model_comes_back_the_same(model, tmp_path, key_file):
    model.save(tmp_path / "m")
    assert Recognizer.open(tmp_path / "m").to_bytes() == model.to_bytes()
    assert not key_file.exists()


def test_a_kernel_model_of_all_parts_is_sealed(data, folder, tmp_path, key_file):
    model = train(data.only(map(str, TRAINED)), recipe=recipe("all", kernel="rbf"))
    (name,) = (name for name, channel in model.channels.items() if channel.join)
    kept = model.channels[name].matcher.state()["landmarks"]
    model.save(tmp_path / "m")
    assert kept[0].tobytes() in model.to_bytes()
    assert kept[0, :32].tobytes() not in (tmp_path / "m").read_bytes()
    with Gallery.open(tmp_path / "g.db", create=True, model=tmp_path / "m") as gallery:
        gallery.enrol("ada", parts(folder, 24, 0))
        whole, some = (
            gallery.verify("ada", parts(folder, 24, 1, f), fmr=1e-3) for f in (FINGERS, FINGERS[:1])
        )
        assert whole and whole.parts[name] > 3
        assert not gallery.verify("ada", parts(folder, 25, 1), fmr=1e-3)
        assert some.score > 4 and name not in some.parts
    assert kept[0, :32].tobytes() not in b"".join(f.read_bytes() for f in tmp_path.glob("g.db*"))
    key_file.unlink()
    with pytest.raises(TraitfuseError, match="key"):
        Recognizer.open(tmp_path / "m")


def test_the_scenarios_run_on_what_there_is(unseen, tmp_path):
    first, second, third, *others = unseen.captures
    broken = replace(third.parts[0], source=tmp_path / "absent.png")
    captures = first, second, replace(third, parts=(broken, *third.parts[1:])), *others
    figures = reproduce(Dataset("few", captures), tmp_path)
    rows = {row["name"]: row for row in figures["rows"]}
    assert [row["scenario"] for row in rows.values()] == [1, 1, 1, 1, 2, 2, 3, 4, 5]
    hybrid, joined = rows["5: hybrid fusion"], rows["3: feature fusion"]
    assert (hybrid["genuine"], hybrid["impostor"]) == (16, 16 * 15)
    assert hybrid["unseen"]["impostor"] == hybrid["default_unseen"]["impostor"] == 16 * 7
    assert hybrid["rank_1"] == hybrid["default"]["rank_1"] == 1
    assert joined["rank_1"] == 15 / 16 and figures["failed_images"] == 1
    assert joined["features"] == 2 * hybrid["features"] == 33280
    assert rows["2: left index"]["published"]["eer"] == 0.0126
    assert len(figures["missing_fingers"]["hybrid"]) == 2
    assert json.loads((tmp_path / "metrics.json").read_text()) == figures
    assert "100% (96.5%)" in (tmp_path / "report.html").read_text()


def test_one_part_is_scenario_1_and_few_subjects_are_refused(unseen, tmp_path):
    single = Dataset("one", tuple(replace(c, parts=c.parts[:1]) for c in unseen.captures))
    assert [row["scenario"] for row in reproduce(single, tmp_path)["rows"]] == [1]
    with pytest.raises(BadInput, match="need 6 subjects"):
        reproduce(single.only(single.subjects[:5]), tmp_path)


def test_a_copy_of_sdumla_becomes_one_data_set(tmp_path):
    veins, prints = tmp_path / "Finger Vein Database", tmp_path / "Prints" / "AES2501"
    for subject in ("001", "002"):
        names = [f"{s}/{f}" for s in ("left", "right") for f in ("index", "middle", "ring")]
        files = [veins / subject / f"{name}_{k}.bmp" for name in names for k in range(1, 7)]
        files += [prints / subject / f"{n}_{k}.bmp" for n in range(1, 7) for k in range(1, 9)]
        for file in (*files, veins / subject / "left" / "Thumbs.db"):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
    command = [sys.executable, "-m", "traitfuse.reproduce.hybrid_fusion.sdumla"]
    subprocess.run([*command, veins.name, "Prints/AES2501", "all.csv"], cwd=tmp_path, check=True)
    captures = Dataset.open(tmp_path / "all.csv").captures
    assert len(captures) == 12 and all(len(capture.parts) == 8 for capture in captures)
    own = {str(part.slot): part.source for part in captures[-1].parts}
    assert own["fingerprint.right_index"] == prints / "002" / "5_6.bmp"
    assert own["finger_vein.right_index"] == veins / "002" / "right" / "index_6.bmp"
    swapped = subprocess.run([*command, prints, veins, tmp_path / "no.csv"], capture_output=True)
    assert swapped.returncode == 2 and b"no images that fit" in swapped.stderr


@real_data
@pytest.mark.slow
def test_the_published_results_are_reached(tmp_path):
    rows = reproduce(Dataset.open(DATA / "four-fingers.csv"), tmp_path)["rows"]
    assert [(r["rank_1"], r["eer"]) for r in rows if r["scenario"] in (3, 5)] == [(1, 0)] * 2
    assert len(rows) == 15 and all(row["published"] for row in rows)
    rows = reproduce(Dataset.open(DATA / "finger_vein-sdumla-people.csv"), tmp_path)["rows"]
    assert max(row["eer"] for row in rows if row["scenario"] == 1) < 0.1


@real_data
@pytest.mark.slow
def test_real_veins_that_were_not_trained_on():
    figures = evaluate(DATA / "finger_vein-sdumla.csv", recipe="gabor-fisher").figures()
    assert figures["eer"] < 0.1 and figures["fmr_at_score_4"] <= 1e-4
