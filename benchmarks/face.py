"""Faces on ORL, clean and degraded; what else is taken for a face; and speeds on one core.

    python benchmarks/face.py [accuracy] [degraded] [refusals] [speed]

The constants were chosen on ORL's first 20 subjects.
"""

import csv
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from common import DATA, chosen, cpu_seconds, one_thread

from traitfuse.core.arrays import Array, Bytes, Floats
from traitfuse.core.errors import NoTraitFound
from traitfuse.core.pipeline import Scan
from traitfuse.fusion.scale import Scale
from traitfuse.matchers import PRESETS
from traitfuse.matchers.face_embedding import FaceEmbedding
from traitfuse.traits.face import locate

MATCHER, SCALE = FaceEmbedding({}, {}), Scale(PRESETS["face"].knots)
RANDOM = np.random.default_rng(0)


def blurred(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def noisy(image: Array, sigma: float) -> Array:
    return np.clip(np.rint(image + RANDOM.normal(0, sigma, image.shape)), 0, 255)


def dim(image: Array, gain: float) -> Array:
    """Beside something white, so that scaling to the peak does not undo it."""
    return np.pad(noisy(image * gain, 1), ((0, 0), (0, 2)), constant_values=255)


def rolled(image: Array, degrees: float) -> Array:
    turn = cv2.getRotationMatrix2D((76, 86), degrees * RANDOM.choice([-1, 1]), 1)
    return cv2.warpAffine(np.pad(image, 30, "edge"), turn, (152, 172))


DEGRADATIONS: dict[str, Callable[[Array], Array]] = {
    "blur 1.5 px": lambda image: blurred(image, 1.5),
    "blur 2 px": lambda image: blurred(image, 2),
    "blur 3 px": lambda image: blurred(image, 3),
    "shake 9 px": lambda image: cv2.blur(image, (9, 1)),
    "noise 10": lambda image: noisy(image, 10),
    "noise 25": lambda image: noisy(image, 25),
    "blur 2, noise 6": lambda image: noisy(blurred(image, 2), 6),
    "half size": lambda image: cv2.resize(image, (46, 56), interpolation=cv2.INTER_AREA),
    "third size": lambda image: cv2.resize(image, (31, 37), interpolation=cv2.INTER_AREA),
    "light 25%": lambda image: dim(image, 0.25),
    "light 10%": lambda image: dim(image, 0.1),
    "JPEG 8": lambda image: cv2.imdecode(cv2.imencode(".jpg", image, [1, 8])[1], 0),
    "roll 40°": lambda image: rolled(image, 40),
}


def rows(name: str) -> list[dict[str, str]]:
    with (DATA / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def orl() -> tuple[list[Array], Array]:
    table = rows("face-orl")
    images = [cv2.imread(DATA / row["path"], cv2.IMREAD_GRAYSCALE) for row in table]
    return images, np.array([int(row["subject"]) for row in table])


def template(image: Array) -> Bytes | None:
    picture = image.astype(np.float32) / np.float32(max(image.max(), 1))
    try:
        return MATCHER.encode(locate(Scan(picture)))
    except NoTraitFound:
        return None


def equal_error(genuine: Floats, impostor: Floats) -> float:
    """The least, over thresholds, of the larger of the two rates."""
    genuine = np.sort(genuine)
    false_matches = 1 - np.searchsorted(np.sort(impostor), genuine) / len(impostor)
    misses = np.searchsorted(genuine, genuine) / len(genuine)
    return float(np.maximum(false_matches, misses).min())


def report(title: str, templates: Sequence[Bytes | None], subjects: Array) -> None:
    """All pairs of the faces that were acquired."""
    kept = [k for k, each in enumerate(templates) if each is not None]
    print(f"{title:16} refused {len(templates) - len(kept):3} of {len(templates)}", end="")
    pairs = np.triu(np.ones((len(kept),) * 2, bool), 1)
    same = subjects[kept][:, None] == subjects[kept]
    if (pairs & same).any() and (pairs & ~same).any():
        stack = np.stack([templates[k] for k in kept])
        raw = MATCHER.compare(stack, stack)
        genuine, impostor = raw[pairs & same], raw[pairs & ~same]
        reaching = " ".join(f"{np.mean(SCALE(impostor) >= k):.1e}" for k in (1, 2, 3, 4))
        print(
            f"  EER {equal_error(genuine, impostor):.2%}"
            f"  FNMR at 4 {np.mean(SCALE(genuine) < 4):.1%}"
            f"  FMR at 1 to 4 {reaching}  best stranger {SCALE(impostor.max()):.2f}",
            end="",
        )
    print(flush=True)


def accuracy() -> None:
    images, subjects = orl()
    templates = [template(image) for image in images]
    for title, part in ("1 to 20", np.s_[:200]), ("21 to 40", np.s_[200:]), ("all", np.s_[:]):
        report(title, templates[part], subjects[part])


def degraded() -> None:
    """Both faces of a pair are degraded alike, which is when strangers score highest."""
    images, subjects = orl()
    for title, degrade in DEGRADATIONS.items():
        report(title, [template(degrade(image)) for image in images[200::2]], subjects[200::2])


def refusals() -> None:
    for folder in sorted([*DATA.glob("finger*/"), *DATA.glob("palm*/")]):
        paths = [DATA / row["path"] for row in rows(folder.name)]
        taken = sum(template(cv2.imread(p, cv2.IMREAD_COLOR_RGB)) is not None for p in paths)
        print(f"{folder.name:26} {taken} of {len(paths)} taken for faces", flush=True)
    noises = [blurred(RANDOM.random((240, 320)), sigma) for sigma in np.geomspace(0.3, 12, 100)]
    taken = sum(template(255 * (noise - noise.min())) is not None for noise in noises)
    print(f"{'noise':26} {taken} of {len(noises)} taken for faces")


def speed() -> None:
    face = orl()[0][0]
    pictures = {"92×112 crop": face}
    for title, scale in ("large face", 6), ("small face", 1), ("no face", 0):
        photo = np.full((1536, 2048, 3), 90, np.uint8)
        large = face.repeat(scale, 0).repeat(scale, 1)
        photo[400 : 400 + len(large), 700 : 700 + large.shape[1]] = large[..., None]
        pictures[f"2048×1536, {title}"] = photo
    for title, picture in pictures.items():
        print(f"{title:24} {1e3 * cpu_seconds(lambda p=picture: template(p)):7.1f} ms")
    known = RANDOM.integers(0, 256, (1_000_000, len(template(face))), np.uint8)
    for probes, references in (known[:1], known), (known[:64], known[:2000]):
        taken = cpu_seconds(lambda p=probes, r=references: MATCHER.compare(p, r))
        print(f"{f'{len(probes)} × {len(references):,}':24} {1e3 * taken:7.1f} ms")


if __name__ == "__main__":
    one_thread()
    for step in chosen(__doc__, accuracy, degraded, refusals, speed):
        step()
