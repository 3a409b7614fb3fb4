"""Kill writers at random moments, and check that nothing acknowledged is lost.

python tests/crashes.py KILLS [postgresql://...]
"""

import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from PIL import Image

from traitfuse import Gallery, Recipe, Recognizer, import_dataset
from traitfuse.gallery import importing, upgrading
from traitfuse.matchers import PRESETS
from traitfuse.storage import rekey
from traitfuse.synthetic import Person

NAMES, SIDES = [f"p{seed}" for seed in range(24)], ("left", "right")
WORK = ("enrol", "import", "delete", "rekey", "upgrade")


def other_model():
    knots = PRESETS["finger_vein"].knots
    channel = {"traits": ["finger_vein"], "settings": {"wavelength": 7.5}, "knots": knots}
    return Recognizer.of(Recipe.parse({"name": "other", "channels": [channel]}))


class Trial:
    def __init__(self, folder, location):
        self.folder, self.location = folder, location or folder / "staff.db"
        self.models = {model.name: model for model in (Recognizer.of(), other_model())}
        for seed, path in enumerate(p for name in NAMES for p in self.parts(name).values()):
            Image.fromarray(Person(seed + 1).capture("finger_vein", 0)).save(path)
        with Gallery.open(folder / "neighbour.db", create=True) as neighbour:  # shares the key file
            neighbour.enrol(NAMES[0], self.parts(NAMES[0]))

    def parts(self, name):
        return {f"finger_vein.{side}": self.folder / f"{name}{side}.png" for side in SIDES}

    def prepare(self, rng):
        """Half of the people are enrolled. Gives them, the others, and the model not in use."""
        inside = rng.sample(NAMES, len(NAMES) // 2)
        with Gallery.open(self.location, create=True) as gallery:
            now = gallery.subjects()
            for name in sorted({*now} ^ {*inside}):
                gallery.delete(name) if name in now else gallery.enrol(name, self.parts(name))
            (model,) = set(self.models) - {gallery.recognizer.name}
        outside = [name for name in NAMES if name not in inside]
        rows = [f"{n},finger_vein,{side},{n}{side}.png" for n in outside for side in SIDES]
        (self.folder / "new.csv").write_text("\n".join(["subject,trait,position,path", *rows]))
        return inside, outside, model

    def work(self, kind, inside, outside, model, say):
        with Gallery.open(self.location) as gallery:
            say("ready")
            for name in {"enrol": outside, "delete": inside}.get(kind, []):
                gallery.delete(name) if kind == "delete" else gallery.enrol(name, self.parts(name))
                say(name)
            if kind == "import":
                import_dataset(gallery, self.folder / "new.csv")
            elif kind == "rekey":
                gallery.rekey()
            elif kind == "upgrade":
                gallery.upgrade(self.models[model])
            say("done")

    def run(self, kind, rng, wait):
        """Gives whether the work was cut short, and how long it ran."""
        inside, outside, model = given = self.prepare(rng)
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                self.work(kind, *given, lambda word: os.write(writer, f"{word}\n".encode()))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as lines:
            assert lines.readline() == "ready\n"
            start = time.monotonic()
            if wait is not None:
                time.sleep(wait)
                os.kill(child, signal.SIGKILL)
            said = lines.read().split()
        spent = time.monotonic() - start
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
        done, acknowledged = "done" in said, set(said) & set(NAMES)
        least, most = set(inside), set(inside)
        if kind == "enrol":
            least, most = least | acknowledged, most | set(outside[: len(acknowledged) + 1])
        elif kind == "import":
            least, most = set(NAMES) if done else least, set(NAMES)
        elif kind == "delete":
            least, most = set(inside[len(acknowledged) + 1 :]), most - acknowledged
        self.check(least, most, model if kind == "upgrade" and done else None)
        return not done, spent

    def check(self, least, most, model):
        with Gallery.open(self.location) as gallery:
            found = gallery.subjects()
            assert least <= set(found) <= most and len(gallery) == len(found)
            assert model in (None, gallery.recognizer.name)
            for name, parts in found.items():
                assert parts == dict.fromkeys(self.parts(name), 1)
                assert gallery.identify(self.parts(name), top=1).subject == name
        with Gallery.open(self.folder / "neighbour.db") as neighbour:
            assert neighbour.verify(NAMES[0], self.parts(NAMES[0]))


def main(kills, location=None):
    """Only kills that cut the work short count. Small batches give each job several commits."""
    importing.SUBJECTS_A_COMMIT = upgrading.SUBJECTS_A_COMMIT = 3
    rekey.ROWS_A_COMMIT, rng, landed = 64, random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRAITFUSE_KEY_FILE"] = f"{folder}/key"
        trial = Trial(Path(folder), location)
        lengths = {kind: trial.run(kind, rng, None)[1] for kind in WORK}
        while landed.total() < kills:
            kind = WORK[landed.total() % len(WORK)]
            cut, _ = trial.run(kind, rng, rng.uniform(0, lengths[kind]))
            landed[kind] += cut
            lengths[kind] *= 1.02 if cut else 0.8
    print(f"{landed.total()} kills lost nothing: {dict(landed)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
