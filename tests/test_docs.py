"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from conftest import image
from PIL import Image
from typer.testing import CliRunner

from traitfuse import Part, Recognizer
from traitfuse.cli import app
from traitfuse.synthetic.dataset import write_dataset

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language, pages=PAGES):
    fence = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [code for page in pages for code in fence.findall(page.read_text())]


def commands(pages):
    lines = "".join(examples("sh", pages)).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("traitfuse ")]


@pytest.fixture(scope="module")
def desk(tmp_path_factory, manifest):
    """A folder with the files that the guides' commands name."""
    folder, rng = tmp_path_factory.mktemp("desk"), np.random.default_rng(0)
    people = manifest.read_text().replace("synthetic/", f"{manifest.parent}/synthetic/")
    for name in ("hands.csv", "others.csv"):
        (folder / name).write_text(people)
    write_dataset(folder, 20, traits=["finger_vein"], first=101).rename(folder / "volunteers.csv")
    palm = Recognizer.of().acquire(Part.of("palmprint", image(1, "palmprint"))).region.pixels
    pictures = {"a.jpg": image(1, "palm_vein"), "b.png": image(1, "finger_vein"), "c.png": palm}
    pictures |= {"d.jpg": image(1, "palm_vein", 1), "e.png": image(1, "finger_vein", 1)}
    pictures |= {
        f"scans/{s}/left_{k}.bmp": image(s, "finger_vein", k) for s in (1, 2) for k in (0, 1)
    }
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name, quality=95)
    names = "ours.csv theirs.txt test.txt dev.txt face.csv finger.csv face-C.csv face-G.csv"
    for name in [*names.split(), "finger-left.csv", "finger-right.csv"]:
        scores = np.ndenumerate(rng.normal(5, 1, (60, 60)) + 3 * np.eye(60))
        rows = [f"{a}/1,{b}/2,{score:.4f}" for (a, b), score in scores]
        (folder / name).write_text("\n".join(["reference,probe,score", *rows]))
    for name, mean in (("genuine.txt", 1), ("impostor.txt", 4)):
        np.savetxt(folder / name, rng.normal(mean, 1, 100))
    return folder


@pytest.mark.parametrize("page", ["README.md", "docs/evaluation.md", "docs/scores.md"])
def test_a_guides_commands_run(page, desk, monkeypatch):
    monkeypatch.chdir(desk)
    (desk / "staff.db").unlink(missing_ok=True)
    assert commands([ROOT / page])
    for words in commands([ROOT / page]):
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == 0, (words, done.output)


def test_every_command_shown_has_valid_arguments():
    """Those of the other pages need a server, real faces or long training, and have own tests."""
    for words in commands(PAGES):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context(command.name, words).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("code", examples("python"), ids=lambda code: code.split("\n")[0])
def test_python(code, manifest, tmp_path):
    person = manifest.parent / "synthetic" / "person-01"
    for trait, letter in (("palm_vein", "v"), ("finger_vein", "f")):
        for number, file in enumerate(sorted((person / trait).iterdir()), 1):
            shutil.copy(file, tmp_path / f"{letter}{number}.png")
    text = manifest.read_text().replace("synthetic/", f"{person.parent}/")
    (tmp_path / "hands.csv").write_text(text)
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("recipe", examples("toml"), ids=lambda _: "recipe")
def test_recipes(recipe, tmp_path):
    (tmp_path / "own.toml").write_text(recipe)
    assert Recognizer.of(tmp_path / "own.toml").channels
