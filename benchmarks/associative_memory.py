"""The associative memory's scale, capacity and speed, on one core.

python benchmarks/associative_memory.py MANIFEST, with 40 people of three captures a session.
"""

import sys
import time

import numpy as np
from common import one_thread

from traitfuse import Dataset
from traitfuse.core.errors import Conflict
from traitfuse.core.progress import silent
from traitfuse.matchers.associative_memory import AssociativeMemory
from traitfuse.matchers.associative_memory.working import Working
from traitfuse.matchers.face_embedding.distance import LENGTH
from traitfuse.reproduce.associative_memory.people import read_people, recognizer_of, rejoined

LEVELS = (1, 2, 3, 4)


def templates(people):
    """People × captures × bytes, with the three enrolled captures first."""
    return np.array([[p.joined.template for p in (*each.enrolled, *each.fresh)] for each in people])


def enrolled(memory, table):
    return memory.among(np.concatenate(table[:, :3]), np.arange(len(table)).repeat(3))


def shares(scores):
    return f"{scores.size:5} pairs; " + " ".join(f"{(scores >= s).mean():.4f}" for s in LEVELS)


def scale(form, people):
    print(f"{form}: the share of impostors who reach scores {LEVELS}")
    channel, table = recognizer_of(form).channel("face+fingerprint"), templates(people)
    probes, owners = np.concatenate(table), np.arange(len(table)).repeat(table.shape[1])
    for size in (1, 5, 10, 20, 30):
        memory = enrolled(channel.matcher, table[:size])
        scores = channel.scale(memory.compare(probes, table[:size, 0]))
        outside = [memory.recall(probe) for probe in probes[owners >= size]]
        recalls = np.mean([memory.form.shows(r, memory.network.patterns).any() for r in outside])
        print(
            f"  {size:2} users: {shares(scores[owners[:, None] != np.arange(size)])}; "
            f"{recalls:.1%} of {len(outside)} strangers' faces recall a print"
        )
    recalled = map(memory.recall, table[:30, 0])
    raw = np.array([[memory.form.score(r, p) for p in probes[owners >= 30]] for r in recalled])
    print(f"  with the user's own face: {shares(channel.scale(raw))}")


def capacity(people):
    """Made-up people: faces spread as the real ones are, with the real ones' variation."""
    rng, table = np.random.default_rng(0), templates(people)
    faces = np.array([[p.face.template[:LENGTH] for p in (*e.enrolled, *e.fresh)] for e in people])
    means = faces.mean(axis=1)
    spread = (means - means.mean(axis=0)) / len(means) ** 0.5
    memory = AssociativeMemory({}, {})
    memory.form = form = Working()
    form.most_patterns = form.most_pairs = 10_000
    for size in (100, 200, 300):
        crowd, refused = np.empty((0, *table.shape[1:]), np.uint8), 0
        while len(crowd) < size:
            model = len(crowd) % len(people)
            centre = means.mean(axis=0) + rng.normal(size=len(means)) @ spread
            own = table[model].copy()
            cues, patterns, _ = form.split(own)
            cues[:] = [form.cue(face) for face in np.rint(centre + faces[model] - means[model])]
            patterns[:] = np.roll(patterns, 101 * (len(crowd) // len(people)), axis=1)
            try:
                start = time.perf_counter()
                solved = enrolled(memory, grown := np.concatenate([crowd, own[None]]))
                crowd, solving = grown, time.perf_counter() - start
            except Conflict:
                refused += 1
        start = time.perf_counter()
        hits = [
            form.shows(solved.recall(probe), solved.network.patterns)[owner]
            for owner, own in enumerate(crowd)
            for probe in own[3:]
        ]
        print(
            f"{size} made-up users, {refused} refused: {np.mean(hits):.1%} of fresh faces recall "
            f"their print; solving {1000 * solving:.0f} ms, a recall "
            f"{1000 * (time.perf_counter() - start) / len(hits):.0f} ms"
        )


if __name__ == "__main__":
    one_thread()
    everyone = read_people(Dataset.open(sys.argv[1]), 40, silent)
    scale("published", rejoined(everyone, recognizer_of("published")))
    scale("working", everyone)
    capacity(everyone)
