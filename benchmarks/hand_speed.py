"""Speeds of the palm and finger-vein pipeline, each beside its yardstick. Run it alone, on Linux.

python -m venv /tmp/bob
/tmp/bob/bin/pip install bob.bio.vein 'setuptools<80' scikit-learn==1.4.2 scipy==1.13.1
python benchmarks/hand_speed.py --peer-python /tmp/bob/bin/python
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import cv2
import numba
import numpy as np
from common import DATA, dataset, one_thread
from PIL import Image

from traitfuse import Gallery, Part, Recognizer
from traitfuse.core.compute import in_parallel
from traitfuse.core.progress import silent
from traitfuse.matchers.adders import bits_in
from traitfuse.matchers.line_code import LineCode
from traitfuse.matchers.vectors import SHORTS, aligned, load_eight, shorts, total
from traitfuse.recognizer.acquisition import acquire_all
from traitfuse.recognizer.taking import take

RECOGNIZER = Recognizer.of()
COMMAND = [sys.executable, "-m", "traitfuse"]
WORDS_A_PALM_PAIR = 64 * 4 * 32 * 32  # blocks × 64-bit words × shifts


def seconds(work, repeats=5):
    """The median wall time, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def parts(name, step=1):
    return [capture.parts[0] for capture in dataset(name).captures[::step]]


def templates(given):
    return np.stack([RECOGNIZER.acquire(part).template for part in given])


def pair_time(matcher, stack, probes=48):
    return seconds(lambda: matcher.compare(stack[:probes], stack), 3) / probes / len(stack)


def finger_vein(peer_python):
    every = parts("finger_vein-sdumla")
    paths = [str(part.source) for part in every[::40]]
    decoded = [Part.of("finger_vein", np.asarray(Image.open(path))) for path in paths]
    extraction = seconds(lambda: templates(decoded)) / len(paths)
    matcher = RECOGNIZER.channel("finger_vein").matcher
    regions = [RECOGNIZER.acquire(part).region for part in decoded]
    encoding = seconds(lambda: list(map(matcher.encode, regions))) / len(paths)
    comparison = pair_time(matcher, np.random.default_rng(0).permutation(templates(every)))
    print(f"finger vein: {1e3 * extraction:.2f} ms an image, {1 / comparison:,.0f} pairs/s")
    if peer_python:
        command = [peer_python, str(Path(__file__).with_name("hand_speed_peer.py")), *paths]
        masking, detection, matching = json.loads(subprocess.check_output(command))
        print(
            f"  bob.bio.vein: {1e3 * masking:.1f} ms to find the finger, {1e3 * detection:.1f} ms "
            f"for wide lines, {1 / matching:,.0f} pairs/s\n"
            f"  from the image {(masking + detection) / extraction:.0f}×, "
            f"from the found finger {detection / encoding:.0f}×, "
            f"all of ours against its detector alone {detection / extraction:.0f}×, "
            f"comparison {matching / comparison:.0f}×"
        )


@numba.njit
def count_bits(words, rounds):
    """Exclusive or, popcount and add, on words in the first-level cache, and nothing else."""
    count = shorts(0)
    for k in range(rounds):
        for at in range(0, len(words), 8 * SHORTS):
            a, b, c, d, e, f, g, h = load_eight(words, at, SHORTS)
            count += bits_in((a ^ k, b ^ k, c ^ k, d ^ k, e ^ k, f ^ k, g ^ k, h ^ k))
    return total(count)


def palm():
    given, matcher = parts("palmprint-tongji", 5), RECOGNIZER.channel("palmprint").matcher
    regions = [RECOGNIZER.acquire(part).region for part in given[:50]]
    filters = np.random.default_rng(0).normal(size=(6, 35, 35)).astype(np.float32)
    images = [region.pixels.astype(np.float32) for region in regions]
    ours = seconds(lambda: [matcher.encode(region) for region in regions]) / len(regions)
    plain = seconds(lambda: [cv2.filter2D(i, -1, f) for i in images for f in filters]) / len(images)
    print(f"palm code: {1e3 * ours:.2f} ms, filter2D {1e3 * plain:.2f} ms: {plain / ours:.1f}×")

    words = aligned(8192, np.int16)
    words[:] = 0
    limit = 100_000 * words.nbytes / 8 / seconds(lambda: count_bits(words, 100_000))
    stack = templates(given)
    one_way = pair_time(LineCode({"exhaustive": True, "confirm": 99}, {}), stack)
    print(
        f"palm comparison: exhaustive {1 / one_way:,.0f} pairs/s, "
        f"{WORDS_A_PALM_PAIR / one_way / 1e9:.1f} of {limit / 1e9:.1f} G words/s: "
        f"{limit * one_way / WORDS_A_PALM_PAIR:.2f}× the limit's time; "
        f"default {1 / pair_time(matcher, stack):,.0f} pairs/s"
    )
    return stack


def compare_often(stack, run=map):
    matcher = RECOGNIZER.channel("palmprint").matcher
    tiles = [stack[k : k + 48] for k in range(0, len(stack), 48)] * 2
    return seconds(lambda: list(run(lambda tile: matcher.compare(tile, stack), tiles)), 1)


def scaling(stack):
    with get_context("spawn").Pool(2) as pool:
        processes = sum(1 / own for own in pool.map(compare_often, [stack, stack], 1))
    threads = 1 / compare_often(stack, in_parallel)
    print(f"threads on all cores reach {threads / processes:.0%} of two processes")


def read_hands(captures):
    take(RECOGNIZER, [captures[0].parts])
    start = time.perf_counter()
    take(RECOGNIZER, [capture.parts for capture in captures])
    return time.perf_counter() - start


def reading():
    """Ours includes starting a helper, and theirs starts the clock when they are ready."""
    captures = dataset("hand").captures
    with get_context("spawn").Pool(2) as pool:
        processes = max(pool.map(read_hands, [captures[::2], captures[1::2]], 1))
    read_hands(captures[:1])
    start = time.perf_counter()
    images = sum(len(each.samples) for each in acquire_all(RECOGNIZER, captures, silent))
    ours = time.perf_counter() - start
    print(f"reading {images} images: {ours:.1f} s, {processes / ours:.0%} of two processes")


def process(*arguments):
    """Wall seconds and peak MB."""
    start = time.perf_counter()
    child = subprocess.Popen(
        list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def evaluations(folder):
    rows = [
        f"{c.subject},palmprint,yes,{c.parts[0].source}"
        for c in dataset("palmprint-tongji").captures
    ]
    process(*COMMAND, "evaluate", DATA / "palm_vein-hands.csv", "--out", folder)  # compiles
    for copies in (1, 2):  # the second copy of each palm poses as another subject
        lines = ["subject,trait,cropped,path", *(f"{k}-{r}" for k in range(copies) for r in rows)]
        (folder / "palms.csv").write_text("\n".join(lines))
        took, memory = process(*COMMAND, "evaluate", folder / "palms.csv", "--out", folder)
        pairs = (count := copies * len(rows)) * (count - 1) / 2
        print(f"evaluate {count} palms: {took:.1f} s, {pairs / took:,.0f} pairs/s, {memory:.0f} MB")


def galleries(folder):
    os.environ["TRAITFUSE_KEY_FILE"] = str(folder / "key")
    enrolled, probe = (c.parts for c in dataset("hand").captures[0:4:3])
    words = [f"{p.slot}{':cropped' * p.cropped}={p.source}" for p in probe]
    with Gallery.open(folder / "staff.db", create=True) as gallery:
        gallery.enrol("ada", enrolled)
        verify = seconds(lambda: process(*COMMAND, "verify", folder / "staff.db", "ada", *words), 9)
        imports = seconds(lambda: process(sys.executable, "-c", "import numba, cv2, sqlalchemy"), 9)
        print(f"verify process: {verify:.2f} s, imports {imports:.2f} s: {verify / imports:.2f}×")
        took = seconds(lambda: gallery.verify("ada", probe))
        print(f"verify call, three traits: {1e3 * took:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer-python", help="a Python that has bob.bio.vein")
    peer = parser.parse_args().peer_python
    one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        evaluations(Path(scratch))  # first, as a child's peak memory starts at its parent's
        galleries(Path(scratch))
    finger_vein(peer)
    scaling(palm())
    reading()
