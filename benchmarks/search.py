"""The search index against an exhaustive search and against FAISS, as in docs/search.md.

    pip install faiss-cpu
    python benchmarks/search.py [tongji] [million] [polyu] [xinhua] [veins] [prints] [faces]

The first half of a set's subjects, on whom the index was tuned, are spliced into distractors. The
second half are enrolled among them from one image each, and search with their other images.
A search is timed from the probe's template to the full matcher's scores of the shortlist. That
includes reading as many sealed templates from a real gallery, of 1,000 subjects.
"""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from common import chosen, dataset, new_gallery, one_thread, row
from gallery import fill
from search_crowds import LineCrowd, PrintCrowd

from traitfuse import AcquisitionError, Recognizer
from traitfuse.core.compute import cores, in_parallel
from traitfuse.core.parts import Slot
from traitfuse.gallery.records import to_stack
from traitfuse.gallery.searching import DEFAULT_FPIR
from traitfuse.recognizer import Sample
from traitfuse.search import Index, shortlist, sketch
from traitfuse.search.table import Table

MODEL = Recognizer.of()
CHUNK = 2000  # distractors made at once
STORED = 1000  # subjects in the gallery whose reads are timed
GALLERIES = ExitStack()
PRINTS = "crossmatch", "fvc2002db1", "fvc2002db3", "fvc2004db1", "fvc2004db2"

# An exhaustive search for every probe would take hours. It is run for each probe whose mate's raw
# score is under this bar. No distractor reaches the bar, and the highest one seen is printed.
BARS = {"palmprint": 2.8, "palm_vein": 2.8, "finger_vein": 2.7, "fingerprint": 8.0}


@cache
def acquired(name):
    """The first half's templates, and for each subject of the second half, theirs."""
    data = dataset(name)
    first = data.subjects[: len(data.subjects) // 2]

    def templates(capture):
        with suppress(AcquisitionError):
            found = MODEL.acquire(capture.parts[0])
            if capture.subject in first and found.slot.trait == "fingerprint":  # few, so doubled
                mirror = replace(found.region, pixels=found.region.pixels[:, ::-1].copy())
                return [found.template, MODEL.encode(found.slot, mirror).template]
            return [found.template]
        return []

    own = {subject: [] for subject in data.subjects}
    for capture, found in zip(data.captures, in_parallel(templates, data.captures), strict=True):
        own[capture.subject] += found
    sources = np.stack([template for subject in first for template in own.pop(subject)])
    return sources, [np.stack(each) for each in own.values()]


@cache
def store_of(name):
    gallery = GALLERIES.enter_context(new_gallery())
    fill(gallery, dataset(name).captures[:1], STORED)
    return gallery.store


def clocks():
    return np.array([time.process_time(), time.perf_counter()])


def milliseconds(times):
    return f"{1e3 * times[0]:,.1f} ms CPU, {1e3 * times[1]:,.1f} ms on {cores()} cores"


@dataclass
class Crowded:
    """An index of `size` distractors, and of the real people who are enrolled among them."""

    trait: str
    crowd: object
    size: int
    store: object

    def __post_init__(self):
        self.matcher, self.index = MODEL.channel(self.trait).matcher, Index(MODEL)
        self.chunks = np.array_split(np.arange(self.size), max(self.size // CHUNK, 1))
        self.enrolled, self.times, self.highest = [], [], -np.inf
        for numbers in self.chunks:
            self.add(numbers, self.crowd(numbers))

    def sample(self, template):
        return Sample(Slot(self.trait), template, None)

    def add(self, owners, templates):
        sketches = b"".join(sketch(MODEL, self.sample(each)) or each for each in templates)
        rows = np.frombuffer(sketches, np.uint8).reshape(len(owners), -1)
        self.index.add(Slot(self.trait), owners, rows)

    def enrol(self, templates):
        self.index.remove(self.size + np.arange(len(self.enrolled)))
        self.enrolled = np.stack(templates)
        self.add(self.size + np.arange(len(templates)), self.enrolled)

    def search(self, probe):
        population, start = self.size + len(self.enrolled), clocks()
        owners = shortlist([self.index.sift([self.sample(probe)], population)], population)
        with self.store.reading() as view:
            numbers = np.linspace(1, STORED, len(owners), dtype=int).tolist()
            to_stack(view.templates(numbers).values())
        spent, real = clocks() - start, owners >= self.size
        templates = [self.crowd(owners[~real]), self.enrolled[owners[real] - self.size]]
        templates, start = np.concatenate(templates), clocks()
        scores = self.matcher.compare(probe[None], templates)[0]
        self.times.append(spent + clocks() - start)
        self.highest = scores[~real].max(initial=self.highest)
        return owners[scores.argmax()]

    def exhaustive(self, probes):
        """Each probe's first subject."""
        found = in_parallel(lambda own: self.matcher.compare(probes, self.crowd(own)), self.chunks)
        scores = np.concatenate([*found, self.matcher.compare(probes, self.enrolled)], axis=1)
        self.highest = scores[:, : self.size].max(initial=self.highest)
        return scores.argmax(axis=1)

    def exhaustive_time(self, probes):
        """CPU seconds for one probe, from a sample of the references that lies in memory."""
        references, start = self.crowd(self.chunks[0]), time.process_time()
        for probe in probes:
            self.matcher.compare(probe[None], references)
        return (time.process_time() - start) / len(probes) / len(references) * self.size


def first_ranks(name, gallery, subjects, splits):
    """`splits` are the image that is enrolled, with the slice of the images that search."""
    same, mated, strong, checked, gallery.times = [], [], [], 0, []
    scale = MODEL.channel(gallery.trait).scale
    for enrolled, later in splits:
        gallery.enrol([own[enrolled] for own in subjects])
        probes = [own[later] for own in subjects]
        mates = np.repeat(np.arange(len(probes)), [len(own) for own in probes])
        probes, truth = np.concatenate(probes), gallery.size + mates
        pairs = zip(probes[:, None], gallery.enrolled[mates, None], strict=True)
        scores = np.array([gallery.matcher.compare(*pair).item() for pair in pairs])
        weak = scores < BARS[gallery.trait]
        strong += list(scale(scores) >= np.log10(gallery.size / DEFAULT_FPIR))
        if weak.any():
            truth[weak] = gallery.exhaustive(probes[weak])
        same += [gallery.search(probe) == first for probe, first in zip(probes, truth, strict=True)]
        mated, checked = [*mated, *(truth == gallery.size + mates)], checked + weak.sum()
    same, ours = np.array(same), np.mean(gallery.times[1:], axis=0)
    kinds = same, same[mated], same[strong]
    shares = [f"{each.sum()} of {len(each)}, {each.mean():.2%}" for each in kinds]
    ratio = gallery.exhaustive_time(probes[:: len(probes) // 8]) / ours[0]
    row(
        name,
        f"{gallery.size:,}",
        *shares,
        checked,
        f"{gallery.highest:.2f}",
        milliseconds(ours),
        f"{ratio:.0f}×",
    )
    return ours


def hardness(name, gallery, subjects, real, numbers):
    """Distractors are as hard as `real` strangers if 10% and 1% pass the strangers' own marks."""
    probes = np.concatenate(subjects)
    probes, real = probes[:: len(probes) // 20], real[:: max(len(real) // 300, 1)]
    sieve, both = gallery.matcher.sieve(), np.concatenate([real, gallery.crowd(numbers[:300])])
    sketches = np.stack([np.frombuffer(sieve.sketch(each), np.uint8) for each in both])
    table = Table(sieve, sketches.shape[1])
    table.add(np.arange(len(both)), sketches)
    scans = np.stack([table.scan(sieve.prepare(probe, gallery.size)) for probe in probes])
    shares = []
    for scores in (scans, gallery.matcher.compare(probes, both)):
        centred = scores - np.median(scores[:, : len(real)], axis=1, keepdims=True)
        marks = np.quantile(centred[:, : len(real)], [0.9, 0.99])
        shares.append(" and ".join(f"{(centred[:, len(real) :] > m).mean():.1%}" for m in marks))
    lead = f"{name}: distractors among real strangers' best 10% and 1%"
    return f"{lead}: {shares[0]} in the scan, {shares[1]} in the matcher"


def lines(name, sizes, notes):
    sources, subjects = acquired(name)
    trait, half = name.split("-")[0], max(map(len, subjects)) // 2
    crowd = LineCrowd(MODEL.channel(trait).matcher, sources, max(sizes))
    for size in sizes:
        gallery = Crowded(trait, crowd, size, store_of(name))
        ours = first_ranks(name, gallery, subjects, [(0, slice(half, None))])
    notes.append(hardness(name, gallery, subjects, sources, np.arange(size)))
    notes.append(f"{name}: {gallery.index.nbytes / size:.0f} bytes a template")
    return ours


def tongji(notes):
    lines("palmprint-tongji", [1000, 10_000], notes)


def million(notes):
    import faiss

    ours = lines("palmprint-tongji", [1_000_000], notes)
    peer, rng = faiss.IndexBinaryFlat(3072), np.random.default_rng(0)
    peer.add(rng.integers(0, 256, (1_000_000, 384), np.uint8))
    shifts, times = rng.integers(0, 256, (49, 384), np.uint8), []
    for _ in range(3):
        start = clocks()
        peer.search(shifts, 1)
        times.append(clocks() - start)
    best = np.min(times, axis=0)
    ratios = " and ".join(f"{ratio:.1f}×" for ratio in best / ours)
    notes.append(f"FAISS, a million codes at 49 shifts: {milliseconds(best)}; {ratios} ours")


def polyu(notes):
    lines("palm_vein-polyu", [100_000], notes)


def xinhua(notes):
    lines("palmprint-xinhua", [1000, 10_000], notes)


def veins(notes):
    lines("finger_vein-sdumla", [1000, 100_000], notes)


def prints(notes):
    sets = {name: acquired(f"fingerprint-{name}") for name in PRINTS}
    crowd = PrintCrowd([sources for sources, _ in sets.values()], 100_000)
    gallery = Crowded("fingerprint", crowd, 100_000, store_of("fingerprint-crossmatch"))
    for sensor, (name, (sources, subjects)) in enumerate(sets.items()):
        splits = [(k, slice(k + 1, None)) for k in range(1 if name == "crossmatch" else 3)]
        first_ranks(name, gallery, subjects, splits)
        numbers = np.flatnonzero(crowd.sensors == sensor)
        notes.append(hardness(name, gallery, subjects, sources[::2], numbers))
    notes.append(f"fingerprints: {gallery.index.nbytes / gallery.size:.0f} bytes a template")


def faces(notes):
    """The scan is the matcher itself, so it misses nothing, and random embeddings time it."""
    embeddings = np.random.default_rng(0).integers(100, 156, (1_000_000, 129), np.uint8)
    index, probe, times = Index(MODEL), Sample(Slot("face"), embeddings[0], None), []
    index.add(probe.slot, np.arange(len(embeddings)), embeddings)
    for task in (
        partial(index.sift, [probe], len(embeddings)),
        embeddings.ravel().view(np.int64).max,
    ):
        task()
        start = clocks()
        task()
        times.append(clocks() - start)
    notes.append(
        f"a million faces: {milliseconds(times[0])}; reading them, {1e3 * times[1][0]:.1f} ms"
    )


if __name__ == "__main__":
    parts, notes = chosen(__doc__, tongji, million, polyu, xinhua, veins, prints, faces), []
    one_thread()
    heads = "Same first subject", "Where it is the mate", "Where it is accepted", "Checked in full"
    row("Set", "Distractors", *heads, "Best distractor", "A search", "Against exhaustive")
    with GALLERIES:
        for part in parts:
            part(notes)
    print("", *notes, sep="\n")
