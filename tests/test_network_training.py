"""Training the hand-fusion network, and the paper's experiments, on tiny networks."""

import json
import socket
import subprocess
import sys
import time
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from conftest import HAND, capture, run

from traitfuse import BadInput, Dataset, Recipe, Recognizer, compare, train
from traitfuse.core.parts import TRAIT_NAMES
from traitfuse.core.pipeline import Region
from traitfuse.core.progress import silent
from traitfuse.matchers.hand_network import HandNetwork, settings
from traitfuse.reproduce import hand_network as study
from traitfuse.reproduce.hand_network.figures import macro_precision
from traitfuse.reproduce.hand_network.running import Outcome
from traitfuse.synthetic.dataset import write_dataset
from traitfuse.training import networks
from traitfuse.training.examples import Example
from traitfuse.training.network.classifiers import classify
from traitfuse.training.network.fitting import trained_state

TINY = {"blocks": (1, 1), "bottleneck": 1, "reach": 16}
TOML = """[[channels]]
traits = ["finger_vein"]
matcher = "hand-network"
settings = { blocks = [1, 1], bottleneck = 1, reach = 16, epochs = 12 }
"""


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("hands"), 20, traits=HAND[1:], first=101)


@pytest.fixture(scope="module")
def fingers(people):
    lines = [line for line in people.read_text().splitlines() if "palm" not in line]
    (path := people.with_name("fingers.csv")).write_text("\n".join(lines))
    path.with_suffix(".toml").write_text(TOML)
    return path


@pytest.fixture(scope="module")
def whole(fingers):
    """The model of a run that nothing disturbed."""
    return train(fingers, recipe=fingers.with_suffix(".toml"))


def command(fingers, out):
    return ["train", fingers, "--recipe", fingers.with_suffix(".toml"), "--out", out]


def tells_people_apart(model, traits):
    mates, strangers = (
        [compare(capture(s, 0, traits), capture(s + k, 1, traits), model=model) for s in (1, 2, 3)]
        for k in (0, 1)
    )
    return min(each.score for each in mates) > max(each.score for each in strangers)


def test_one_trait_trains_and_serves_unseen_people(whole):
    assert tells_people_apart(whole, ["finger_vein"])


def test_a_killed_run_resumes_to_the_same_model(fingers, whole, tmp_path):
    out, folder = tmp_path / "m", tmp_path / "m.checkpoints"
    with subprocess.Popen([sys.executable, "-m", "traitfuse", *command(fingers, out)]) as first:
        while first.poll() is None and not list(folder.glob("*.checkpoint")):
            time.sleep(0.005)
        first.kill()
    (checkpoint,) = folder.glob("*.checkpoint")
    assert not out.exists() and 0 < len(np.load(checkpoint, allow_pickle=False)["log"]) < 24
    done = run(*command(fingers, out))
    assert "resumed after step" in done.stderr
    assert out.read_bytes() == whole.to_bytes() and not folder.exists()


def test_two_processes_train_one_model(fingers, whole, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "-m", "traitfuse"]
    arguments = [*torchrun, *command(fingers, tmp_path / "m"), "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["subjects"] == 20  # one object, from one process
    assert [each.name for each in tmp_path.iterdir()] == ["m"]
    assert Recognizer.open(tmp_path / "m").to_bytes() != whole.to_bytes()
    assert tells_people_apart(tmp_path / "m", ["finger_vein"])


@pytest.mark.parametrize("loss", ["margin", "softmax"])
def test_stacked_traits_are_one_channel_beside_others(people, loss):
    recipe = Recipe.open("hand-network-published").model_dump()
    recipe["channels"][0]["settings"] = {**TINY, "loss": loss}
    model = train(people, recipe=Recipe.parse(recipe), epochs=2)
    both = compare(capture(1, 0, HAND[1:]), capture(1, 0, HAND[1:]), model=model)
    assert both.score == pytest.approx(both.parts["finger_vein+palm_vein"], abs=0.002)
    assert both.score != both.parts["palm_vein"] > 20  # which would have decided on its own
    if loss == "margin":  # so few steps leave the softmax's embeddings all alike
        assert both.score == both.parts["finger_vein+palm_vein"] > 1
    assert compare(capture(1, 0, HAND[1:2]), capture(1, 1, HAND[1:]), model=model)


def examples(trait, people=3, samples=2):
    rng = np.random.default_rng(0)
    shape = (150, 150, 3) if trait == "face" else (200, 160)
    regions = (Region(rng.integers(0, 256, shape, np.uint8), 1, trait=trait) for _ in range(10**6))
    return [Example(str(k // samples), "", next(regions)) for k in range(people * samples)]


def trained(groups, folder=None, progress=silent, **given):
    parsed = settings.HandNetworkSettings.parse({**TINY, "epochs": 1, **given})
    return HandNetwork(parsed.model_dump(), trained_state(parsed, groups, folder, progress))


@pytest.mark.parametrize("loss", ["margin", "softmax"])
def test_five_traits_share_one_network(loss):
    groups = [examples(trait, 2 + k, 1 + k % 2) for k, trait in enumerate(TRAIT_NAMES)]
    matcher = trained(groups, loss=loss)
    templates = np.array([matcher.encode(own[0].region) for own in groups])
    assert (np.diag(matcher.compare(templates, templates)) > 0.8).all()  # blank cells count 0


def test_the_seed_alone_decides_and_leaves_the_callers_numbers():
    before, groups = torch.get_rng_state(), [examples("palmprint")]
    first, again, other = (trained(groups, seed=s).state()["onnx"].tobytes() for s in (1, 1, 2))
    assert first == again != other and (torch.get_rng_state() == before).all()


def test_only_the_same_run_resumes_and_damage_is_named(tmp_path):
    groups, steps = [examples("palmprint")], []
    trained(groups, tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-99])
    with pytest.raises(BadInput, match="delete it to start afresh"):
        trained(groups, tmp_path)
    trained(groups, tmp_path, lambda *step: steps.append(step), seed=1)
    trained([groups[0][1:]], tmp_path, lambda *step: steps.append(step))
    assert [done for _, done, _ in steps] == [0, 1, 0, 1]
    (tmp_path / "mine").touch()
    networks.clear_checkpoints(tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("look_alikes", ["set aside", "trained on"])
def test_the_scale_heeds_look_alikes_on_either_side(look_alikes, monkeypatch):
    data, seen = {"palmprint": examples("palmprint", 24, 4), "face": examples("face", 20, 4)}, []

    def spy(parsed, groups, *rest):
        seen.extend({each.subject for each in own} for own in groups)
        return trained([groups[0][:8]]).state()

    def scores(matcher, examples):
        unseen = not {each.subject for each in examples} & set.union(*seen)
        return np.linspace(0, 0.6 if unseen == (look_alikes == "set aside") else 0.3, 600)

    monkeypatch.setattr("traitfuse.training.network.fitting.trained_state", spy)
    monkeypatch.setattr(networks, "impostor_scores", scores)
    channels = {name: Recognizer.of("hand-network").channel(name) for name in data}
    for channel in networks.fit(channels, data, None, silent).values():
        assert channel.scale(np.array(0.54)) < 1 < 3 < channel.scale(np.array(1.0))
    assert list(map(len, seen)) == [12, 10]


def test_what_cannot_be_trained_is_refused_at_once(fingers):
    data = Dataset.open(fingers)
    few = replace(data, captures=data.captures[::2])
    for given, options, told in (
        (few, {"recipe": "hand-network"}, "500 pairs of strangers"),
        (data, {"recipe": "hand-network-published"}, "lacks the traits"),
        (data, {"recipe": "hand-network", "epochs": 0}, "epochs"),
        (data, {"epochs": 3}, "epochs are for networks"),
    ):
        with pytest.raises(BadInput, match=told):
            train(given, **options)


def test_the_study_sets_data_side_by_side_and_runs_no_row_twice(people, tmp_path, monkeypatch):
    for own in settings.BY_LOSS.values():
        monkeypatch.setitem(own, "blocks", (1, 1))
    monkeypatch.setattr(study.page, "_plots", lambda *_: [])  # the next test draws them
    data = Dataset.open(people)
    first, second = data.only(data.subjects[:8]), data.only(data.subjects[8:16])
    rows = ["protocol", "traits", "plain", "default"]
    figures = study.reproduce(first, tmp_path, others=[second], rows=rows, epochs=2)
    found = {row["name"]: row for row in figures["rows"] if row["data"] == "synthetic (1)"}
    assert list(found) == ["protocol", "proposed", "default", "one-trait", "plain"]
    assert [found[name]["subjects"] for name in ("protocol", "proposed")] == [8, 6]
    assert found["protocol"]["published"]["eer"] == 0.00015
    assert found["one-trait"]["traits"] == ["palm_vein"]
    assert found["default"]["unseen_eer"] == found["default"]["eer"] == 0
    assert len(found["plain"]["curves"]["validation_loss"]) == 2
    assert "vgg16" in figures["data"][0]["not_run"]
    assert study.tables(figures)[0].name == "Side by side"
    monkeypatch.setattr(study, "run", None)
    assert study.reproduce(first, tmp_path, others=[second], rows=["plain"], epochs=2) == figures


def test_the_command_reports_a_recipes_row(tmp_path):
    data = write_dataset(tmp_path, 34, traits=HAND[2:], first=101)
    options = "--rows", "proposed, hand-network", "--epochs", 1, "--out", tmp_path
    done = run("reproduce", "hand-network", data, *options)
    assert "Recipe hand-network" in done.stdout, done.stderr
    rows = json.loads((tmp_path / "metrics.json").read_text())["rows"]
    assert all(0 <= row["unseen_eer"] < 1 < row["parameters"] for row in rows) and len(rows) == 2
    assert len(list((tmp_path / "plots").iterdir())) == 7


def test_the_study_refuses_what_it_cannot_do(manifest, tmp_path):
    for options, told in (({"rows": ["vgg"]}, "vgg16"), ({"rows": ["plain"]}, "needs 8 subjects")):
        with pytest.raises(BadInput, match=told):
            study.reproduce(Dataset.open(manifest), tmp_path, **options)
    done = run("reproduce", "hybrid-fusion", manifest, "--out", tmp_path, "--epochs", 1)
    assert done.returncode == 2 and "takes no --epochs" in done.stderr


def test_macro_precision_by_hand():
    scores, labels = np.array([[9, 1], [5, 8], [7, 8.0]]), np.array([0, 0, 1])
    curve = macro_precision(Outcome(1, scores, labels, *[None] * 6))
    assert curve[[0, 49, 50, 99]] == pytest.approx([3 / 4, 3 / 4, 7 / 12, 7 / 12])


@pytest.mark.skipif(not find_spec("torchvision"), reason="needs the baselines extra")
@pytest.mark.parametrize(
    "row", [r for r in study.ROWS.values() if r.is_baseline], ids=lambda r: r[0]
)
def test_a_baseline_trains_on_any_number_of_traits(row):
    planes = np.random.default_rng(0).normal(size=(2, 2, 128, 128)).astype(np.float16)
    found = classify(row.design, *[(planes, np.arange(2))] * 2, planes, 1, "", silent)
    assert np.exp(found.scores).sum(axis=1) == pytest.approx(1) and found.parameters > 10**6
    assert np.linalg.norm(found.embeddings, axis=1) == pytest.approx(1, abs=1e-3)
