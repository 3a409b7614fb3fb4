"""A stored gallery on real data: its size, its own scale, and whom it refuses.

python benchmarks/gallery.py [size] [sensor] [newcomers]
"""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from accuracy import changed, percent
from common import chosen, dataset, new_gallery, one_thread, row
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from traitfuse import Duplicate, Gallery, Mismatch, Recognizer, import_dataset
from traitfuse.core.progress import silent
from traitfuse.gallery.records import to_record
from traitfuse.recognizer import Stack
from traitfuse.recognizer.acquisition import acquire_all
from traitfuse.search import sketch
from traitfuse.storage.seals import record_place

MODEL = Recognizer.of()


def timed(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def by_subject(data):
    return [list(own) for _, own in groupby(data.captures, lambda capture: capture.subject)]


def fill(gallery, captures, count):
    """With the same few records over and over, which cost the store what different ones would."""
    samples = [own.samples[0] for own in acquire_all(MODEL, captures, silent)]
    records = [to_record(s)._replace(sketch=sketch(MODEL, s), impostors=b"") for s in samples]
    for start in range(len(gallery), count, 1000):
        with gallery.store.writing() as edit:
            names = range(start, min(start + 1000, count))
            edit.enrol({f"filler {k}": [records[k % len(records)]] for k in names})
    gallery.store.database.settle()


def read_and_decrypt(gallery):
    """The yardstick: the standard library's sqlite3, and AES-GCM, with nothing between them."""
    cipher = AESGCM(bytes.fromhex(gallery.key_file.read_text()))
    query = "SELECT mark, template FROM records JOIN subjects ON subject = subjects.id"
    place = record_place(b"", "template", 1, "palmprint", "")
    with closing(sqlite3.connect(gallery.store.location)) as connection:
        for mark, sealed in connection.execute(query):
            cipher.decrypt(sealed[4:16], sealed[16:], mark + place)


def size():
    """Medians of 40 calls. The people of these calls are not among the fillers."""
    palms = by_subject(dataset("palmprint-tongji"))
    people, fillers = palms[:40], [capture for own in palms[40:] for capture in own[:4]]

    def open_for_search(gallery):
        with Gallery.open(gallery.store.location, key_file=gallery.key_file) as opened:
            opened.ready()

    def visit(gallery, name, first, later):
        times = [
            timed(gallery.enrol, name, first, allow_duplicate=True),
            timed(gallery.verify, name, later),
            timed(gallery.identify, later),
            timed(gallery.delete, name),
            timed(gallery.enrol, name, first),
        ]
        gallery.delete(name)
        return times

    calls = "enrol, unchecked", "verify", "identify", "delete", "enrol"
    row("Subjects", "File", "Open for search", "Read and decrypt", *calls)
    with new_gallery() as small, new_gallery() as large:
        for gallery, count in ((small, 1000), (large, 100_000)):
            fill(gallery, fillers, count)
            gallery.ready()
        visits = [
            [visit(each, own[0].subject, own[0].parts, own[-1].parts) for each in (small, large)]
            for own in people
        ]
        for gallery, medians in zip((small, large), np.median(visits, axis=0), strict=True):
            loads = [[timed(f, gallery) for f in (open_for_search, read_and_decrypt)] for _ in "ab"]
            row(
                f"{len(gallery):,}",
                f"{Path(gallery.store.location).stat().st_size / 1e6:,.0f} MB",
                *(f"{seconds:.2f} s" for seconds in np.min(loads, axis=0)),
                *(f"{1e3 * seconds:.1f} ms" for seconds in medians),
            )


def sensor():
    """The same noise in every finger. Enrolled one by one, under defaults, from one image each.

    Every subject's last image is then scored against everyone who is enrolled.
    """
    fingers = by_subject(dataset("finger_vein-sdumla"))
    pairs = replace(
        dataset("finger_vein-sdumla"), captures=tuple(own[k] for own in fingers for k in (0, -1))
    )
    dust = np.random.default_rng(0).normal(0, 1, (240, 320))
    row("Noise σ", "Offered", "Refused", "Scale", "FMR at 4", "On the model's scale", "FNMR")
    for sigma in (0, 3, 4):
        captures = changed(pairs, lambda pixels, sigma=sigma: pixels + sigma * dust).captures
        samples = [own.samples for own in acquire_all(MODEL, captures, silent)]
        firsts, lasts = (
            Stack.of([(s.slot, s.template) for s in own] for own in samples[k::2]) for k in (0, 1)
        )
        with new_gallery() as gallery:
            offers, inside = enumerate(captures[::2]), []
            for offered, more in ((20, 20), (40, 20), (216, 176)):
                for number, capture in islice(offers, more):
                    try:
                        gallery.enrol(capture.subject, capture.parts)
                        inside.append(number)
                    except Duplicate:
                        pass
                mates, rates = np.eye(len(fingers), dtype=bool)[:, inside], []
                for recognizer in (gallery.tracker.current().recognizer, MODEL):
                    (scores,) = recognizer.compare(lasts, firsts.between(0, offered)).values()
                    rates.append(scores[:, inside] >= 4)
                scale = gallery.info().evidence["finger_vein"].scale
                fmrs = (f"{own[~mates].mean():.1e}".replace("0.0e+00", "0") for own in rates)
                row(
                    sigma,
                    offered,
                    offered - len(inside),
                    scale,
                    *fmrs,
                    percent(1 - rates[0][mates].mean()),
                )


def newcomers():
    """Each subject's first two captures are imported. Then their last is offered three ways."""
    sets = "palmprint-tongji", "palmprint-xinhua", "palm_vein-polyu", "finger_vein-sdumla"
    sets += "fingerprint-crossmatch", "fingerprint-fvc2004db1", "face-orl", "hand"
    ways = "Own sample refused", "Next subject's taken", "Second name refused"
    row("Set", "Subjects", "Refused as duplicates", "as two people", *ways, "dedupe")
    for name in sets:
        people = by_subject(data := dataset(name))

        def refused(subject, capture):
            try:
                gallery.enrol(subject, capture.parts)
            except (Duplicate, Mismatch):
                return True
            return False

        with new_gallery() as gallery:
            first = tuple(capture for own in people for capture in own[:2])
            done = import_dataset(gallery, replace(data, captures=first))
            inside, pairs = gallery.subjects(), len(gallery.dedupe())
            people = [own for own in people if own[0].subject in inside][:100]
            caught = []
            for own in people:
                caught.append(refused("twin", own[-1]))
                if not caught[-1]:
                    gallery.delete("twin")
            others = zip(people, [*people[1:], people[0]], strict=True)
            taken = [not refused(own[0].subject, other[-1]) for own, other in others]
            lost = [refused(own[0].subject, own[-1]) for own in people]
            twins = sum(bool(refusal.matches) for refusal in done.refused)
            counts = (f"{sum(own)} of {len(own)}" for own in (lost, taken, caught))
            row(name, len(data.subjects), twins, len(done.refused) - twins, *counts, pairs)


if __name__ == "__main__":
    one_thread()
    for table in chosen(__doc__, size, sensor, newcomers):
        table()
        print()
