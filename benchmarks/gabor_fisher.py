"""The Gabor-Fisher matcher's speed, memory and calibration, on one core.

python benchmarks/gabor_fisher.py speed
python benchmarks/gabor_fisher.py memory
python benchmarks/gabor_fisher.py scale DATA [DATA ...]     (the data sets are pooled)
python benchmarks/gabor_fisher.py fingers DATA
"""

import os
import resource
import sys
import time
import timeit
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
from common import one_thread

from traitfuse import Dataset, evaluate, train
from traitfuse.core.pipeline import Region
from traitfuse.core.progress import silent
from traitfuse.matchers.gabor_fisher import GaborFisher, bank
from traitfuse.metrics import Tally, eer
from traitfuse.recognizer import Recipe, Stack
from traitfuse.recognizer.acquisition import acquire_all

RNG = np.random.default_rng(0)
DISTANCES = ("mahalanobis-cosine", "mahalanobis-l1", "mahalanobis-l2", "minkowski")
KERNELS = ("polynomial", "fractional-power", "tanh", "rbf")


def milliseconds(function, number):
    return 1000 * min(timeit.repeat(function, timer=time.process_time, number=number)) / number


def kernels(reach):
    for frequency in bank.FREQUENCIES:
        taps = np.arange(-round(reach / frequency), round(reach / frequency) + 1)
        places = frequency * (taps + 1j * taps[:, None])
        for turn in np.exp(-1j * np.pi * np.arange(8) / 8):
            wave = np.exp(-(abs(places) ** 2) / 2 + 2j * np.pi * (places * turn).real)
            yield wave.real.astype(np.float32), wave.imag.astype(np.float32)


def speed():
    image = cv2.GaussianBlur(RNG.uniform(0, 255, (128, 128)).astype(np.float32), (0, 0), 1)
    ours = milliseconds(lambda: bank.features(image, 8), 200)
    print(f"features of 128 × 128: {ours:.2f} ms")
    for reach in (bank.REACH, 3):
        filters = list(kernels(reach))

        def direct(filters=filters):
            parts = np.array([[cv2.filter2D(image, -1, k)[4::8, 4::8] for k in f] for f in filters])
            maps = np.hypot(parts[:, 0], parts[:, 1]).reshape(len(filters), -1)
            return ((maps - maps.mean(1, keepdims=True)) / maps.std(1, keepdims=True)).ravel()

        theirs = milliseconds(direct, 3)
        error = np.linalg.norm(bank.features(image, 8) - direct()) / np.linalg.norm(direct())
        print(f"filter2D to {reach} σ: {theirs:.1f} ms, {theirs / ours:.0f}×, error {error:.1e}")
    regions = [Region(RNG.integers(0, 256, (128, 128), np.uint8), 1) for _ in range(400)]
    matcher = GaborFisher({}, {}).fit(regions, [str(k // 2) for k in range(400)])
    templates = np.stack([matcher.encode(region) for region in regions])
    print(f"a template: {milliseconds(lambda: matcher.encode(regions[0]), 50):.2f} ms")
    rate = 400**2 / milliseconds(lambda: matcher.compare(templates, templates), 3) / 1000
    print(f"{rate:.0f} million comparisons/s, in 128 dimensions")


def memory(samples=20_000):
    """Joined regions of noise, with as many features as a print and a vein."""
    shapes = {"palmprint": (128, 128), "finger_vein": (64, 160)}

    def joined():
        parts = (Region(RNG.integers(0, 256, s, np.uint8), 1, trait=t) for t, s in shapes.items())
        return Region.joining(list(parts))

    regions = [joined() for _ in range(samples)]
    for settings in ({"kernel": "rbf"}, {}):
        start = time.process_time()
        fitted = GaborFisher(settings, {}).fit(regions, [str(k // 5) for k in range(samples)])
        size = sum(array.nbytes for array in fitted.state().values()) / 1e6
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        seconds = time.process_time() - start
        print(f"{fitted.settings.kernel}: {seconds:.0f} s, peak {peak:.2f} GB, state {size:.1f} MB")


def scale(*names):
    """Train on half of the subjects, without their last two captures."""
    captures = [
        replace(capture, subject=f"{name} {capture.subject}")
        for name in names
        for capture in Dataset.open(name).captures
    ]
    subjects = np.array([capture.subject for capture in captures])
    everyone = np.random.default_rng(1).permutation(np.unique(subjects))
    known = np.isin(subjects, everyone[::2])
    fresh = known & (subjects != np.roll(subjects, -2))
    training = Dataset("half", tuple(np.array(captures)[known & ~fresh]))
    genuine, later = subjects[:, None] == subjects, np.tri(len(captures), k=-1, dtype=bool)
    pairs = {
        "unseen": np.outer(~known, ~known) & later,
        "trained": np.outer(fresh, known & ~fresh),
        "unseen against trained": np.outer(~known, known & ~fresh),
    }
    choices = [{"reduction": r, "distance": d} for r in ("kfa", "lda", "pca") for d in DISTANCES]
    print("FMR at scores 2, 3 and 4, over its promise:", *pairs, "| unseen: EER, FNMR at 4")
    for settings in [*choices, *({"kernel": kernel} for kernel in KERNELS)]:
        channel = {"traits": training.traits, "matcher": "gabor-fisher", "settings": settings}
        model = train(training, recipe=Recipe.parse({"name": "trial", "channels": [channel]}))
        acquired = acquire_all(model, captures, silent)
        stack = Stack.of([(s.slot, s.template) for s in own.samples] for own in acquired)
        (scores,) = model.compare(stack, stack).values()
        mates, strangers = (scores[pairs["unseen"] & side] for side in (genuine, ~genuine))
        shares = (excess(scores[own & ~genuine]) for own in pairs.values())
        errors = f"{eer(Tally.of(mates, strangers)):.1%} {1 - np.mean(mates >= 4):.0%}"
        print(f"{' '.join(settings.values()):24}", *shares, errors, sep=" | ")


def excess(strangers):
    return " ".join(f"{np.mean(strangers >= level) * 10**level:.2f}" for level in (2, 3, 4))


def fingers(name):
    """Train the hybrid recipe on every second subject, and test each subset of the fingers."""
    data = Dataset.open(name)
    model = train(data.only(data.subjects[0::2]), recipe="gabor-fisher")
    tested, positions = data.only(data.subjects[1::2]), sorted({s.position for s in data.slots})
    for count in range(1, len(positions) + 1):
        mates, strangers = [], []
        for subset in combinations(positions, count):
            captures = tuple(
                replace(c, parts=tuple(p for p in c.parts if p.slot.position in subset))
                for c in tested.captures
            )
            tally = evaluate(Dataset(name, captures), model=model, pairs="all").overall.tally
            mates += np.repeat(tally.scores, tally.genuine).tolist()
            strangers += np.repeat(tally.scores, tally.impostor).tolist()
        errors = f"EER {eer(Tally.of(mates, strangers)):.1%}"
        errors += f", FNMR at 4 {np.mean(np.array(mates) < 4):.0%}"
        print(f"{count} fingers: {errors}, FMR over its promise {excess(np.array(strangers))}")


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    one_thread()
    {run.__name__: run for run in (speed, memory, scale, fingers)}[sys.argv[1]](*sys.argv[2:])
