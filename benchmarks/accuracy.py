"""Error rates of the default recipe on the real data sets, as the tables of docs/results.md.

python benchmarks/accuracy.py [sets] [left-out] [fingers] [policy] [training]
        [records] [refusals]
"""

import io
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
from common import DATA, chosen, dataset, new_gallery, row
from PIL import Image

from traitfuse import (
    AcquisitionError,
    Part,
    Recognizer,
    evaluate,
    import_dataset,
    train,
)
from traitfuse.evaluation.report import percent
from traitfuse.metrics import fnmr_at_fmr, rates_at
from traitfuse.traits import TRAITS

PALMS = ("palmprint-tongji", "palmprint-xinhua", "palm_vein-polyu", "palm_vein-hands")
OTHERS = ("finger_vein-sdumla", "finger_vein-sdumla-people", "hand", "face-orl", "face-fingerprint")
RNG = np.random.default_rng(0)


def fmrs(tally, levels=(2, 3, 4)):
    return [f"{rates_at(tally, level)[0]:.1e}".replace("0.0e+00", "0") for level in levels]


def rates(evaluation):
    figures = evaluation.figures()
    errors = percent(figures["eer"]), percent(figures["fnmr_at_score_4"])
    return figures["failed_images"], *errors, *fmrs(evaluation.overall.tally)


def sets():
    row("Set", "Pairs", "Failed", "EER", "FNMR at 4", "FMR at 2", "at 3", "at 4", "Rank 1")
    prints = sorted(path.stem for path in DATA.glob("fingerprint-*.csv"))
    for name in (*PALMS, *prints, *OTHERS, "four-fingers"):
        done = evaluate(dataset(name))
        row(name, done.pairs, *rates(done), percent(done.figures()["rank_1"]))


def left_out():
    """Each palm set, at the threshold where the worst of the others has an FMR of 1e-5."""
    tallies = {name: evaluate(dataset(name)).overall.tally for name in PALMS}
    levels = {}
    for name, tally in tallies.items():
        above = np.cumsum(tally.impostor[::-1])[::-1] / tally.impostor.sum()
        levels[name] = tally.scores[above > 1e-5].max()
    row("Left out", "Threshold from the others", "FMR", "FNMR")
    for name, tally in tallies.items():
        level = max(own for other, own in levels.items() if other != name)
        row(name, f"{level:.2f}", *fmrs(tally, [level]), percent(rates_at(tally, level)[1]))


def jpeg(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=30)
    return np.asarray(Image.open(buffer))


def changed(data, change):
    def alter(part):
        pixels = change(np.asarray(Image.open(part.source)))
        return replace(part, source=np.clip(np.rint(pixels), 0, 255).astype(np.uint8))

    captures = (replace(each, parts=tuple(map(alter, each.parts))) for each in data.captures)
    return replace(data, captures=tuple(captures))


def fingers():
    dust = RNG.normal(0, 3, (240, 320))
    changes = {
        "blur, σ 3 px": lambda i: cv2.GaussianBlur(i, (0, 0), 3),
        "sharpened": lambda i: 2.5 * i - 1.5 * cv2.GaussianBlur(i, (0, 0), 2),
        "contrast × 0.3": lambda i: 0.3 * i + 100,
        "overexposed × 2": lambda i: 2.0 * i,
        "gamma 2": lambda i: 255 * (i / 255) ** 2,
        "noise, σ 8": lambda i: i + RNG.normal(0, 8, i.shape),
        "JPEG quality 30": jpeg,
        "120×90 px": lambda i: cv2.resize(i, (120, 90), interpolation=cv2.INTER_AREA),
        "cut to 240×210 px": lambda i: i[15:-15, 40:-40],
        "upright": np.rot90,
        "the same noise in every image, σ 3": lambda i: i + dust,
    }
    row("Change", "Failed", "EER", "FNMR at 4", "FMR at 2", "at 3", "at 4")
    for name, change in changes.items():
        row(name, *rates(evaluate(changed(dataset("finger_vein-sdumla"), change))))


def policy():
    """Half of hand.csv's subjects are enrolled from one capture, and the later session searches."""
    hands = dataset("hand")
    known = hands.subjects[::2]
    first = [c for c in hands.only(known).captures if (c.session, c.sample) == ("1", "1")]
    mates = [c for c in hands.captures if c.session == "2" and c.subject in known]
    strangers = [c for c in hands.captures if c.session == "2" and c.subject not in known]
    with new_gallery() as gallery:
        import_dataset(gallery, replace(hands, captures=tuple(first)))
        found = sum(gallery.identify(c.parts).subject == c.subject for c in mates)
        named = sum(bool(gallery.identify(c.parts)) for c in strangers)
        print(f"identified {found} of {len(mates)} mates and {named} of {len(strangers)} strangers")
        # The next virtual subject's finger is mostly another finger of the same real person.
        for kind, others in (("a stranger's", strangers[::-1]), ("the next subject's", strangers)):
            passed = [
                bool(
                    gallery.verify(c.subject, [*other.parts[:k], c.parts[k], *other.parts[k + 1 :]])
                )
                for c, other in zip(mates, others, strict=True)
                for k in range(3)
            ]
            print(f"one true trait with two of {kind}: {sum(passed)} of {len(passed)} accepted")


def training():
    """Trained on the first half of the subjects, and tested on the second."""
    row("Set", "Model", "EER", "FNMR at FMR 1e-4", "FNMR at 4", "FMR at 4")
    for name in (*PALMS[:3], "finger_vein-sdumla"):
        data = dataset(name)
        half = len(data.subjects) // 2
        models = {"default": Recognizer.of(), "trained": train(data.only(data.subjects[:half]))}
        for kind, model in models.items():
            done = evaluate(data.only(data.subjects[half:]), model=model)
            _, eer, fnmr, *_, fmr = rates(done)
            row(name, kind, eer, percent(fnmr_at_fmr(done.overall.tally, 1e-4)), fnmr, fmr)


def records():
    """Each SecuGen record searches the images of all other impressions."""
    recognizer, captures = Recognizer.of(), dataset("fingerprint-fvc2002db1").captures
    folder = DATA / "formats" / "minutiae" / "secugen-fvc2002db1"
    files = [Part.of("fingerprint", folder / f"{c.subject}_{c.sample}.iso") for c in captures]
    given, images = (
        np.stack([recognizer.acquire(part).template for part in side])
        for side in (files, [capture.parts[0] for capture in captures])
    )
    scores = recognizer.channel("fingerprint").matcher.compare(given, images)
    np.fill_diagonal(scores, -np.inf)
    subjects = np.array([capture.subject for capture in captures])
    print(f"{(subjects[scores.argmax(axis=1)] == subjects).sum()} of {len(files)} are right")


def refusals():
    """Of 40 images of each set, how many are taken as another body part."""
    keys = ("palm_vein", "palm_vein:cropped", "finger_vein", "finger_vein:cropped", "fingerprint")
    prints = sorted(path.stem for path in DATA.glob("fingerprint-*.csv"))
    recognizer = Recognizer.of()

    def taken(key, source):
        with suppress(AcquisitionError):
            return recognizer.acquire(Part.of(key, source)).template.any()
        return False

    row("Set", *keys, "face")
    for name in (*PALMS, "finger_vein-sdumla", *prints, "face-orl"):
        parts = [capture.parts[0] for capture in dataset(name).captures]
        sources = [parts[k].source for k in np.linspace(0, len(parts) - 1, 40, dtype=int)]
        site = TRAITS[parts[0].slot.trait].site
        wrong = [key for key in (*keys, "face") if TRAITS[key.split(":")[0]].site != site]
        counts = {key: sum(taken(key, source) for source in sources) for key in wrong}
        row(name, *(counts.get(key, "–") for key in (*keys, "face")))


if __name__ == "__main__":
    for table in chosen(__doc__, sets, left_out, fingers, policy, training, records, refusals):
        table()
        print()
