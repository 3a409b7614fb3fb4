"""Peak memory and CPU time of `evaluate` and its report on a billion pairs.

    python benchmarks/metrics_scale.py [CAPTURES]

Images and matching are replaced by cheap stand-ins, with templates of a real palmprint's size.
Scaling, counting, intervals, ranks and the report are the real code.
"""

import resource
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
from common import one_thread

from traitfuse import Dataset, Part, Recognizer, evaluate
from traitfuse.core.parts import Slot
from traitfuse.core.pipeline import Region
from traitfuse.datasets import Capture
from traitfuse.fusion.scale import Scale
from traitfuse.recognizer import Sample
from traitfuse.synthetic import Person

SLOT, SAMPLES, FEATURES = Slot("palmprint"), 5, 32
REAL = Recognizer.of()
SIZE = len(REAL.acquire(Part(SLOT, Person(0).capture(SLOT.trait, 0))).template)


class DotProduct:
    collective = False

    def compare(self, probes, references):
        first, second = (t[:, :FEATURES].view(np.int8).astype("f4") for t in (probes, references))
        return first @ second.T


class StandIn(Recognizer):
    def acquire(self, part):
        subject, noise = (np.random.default_rng(seed) for seed in part.source)
        features = subject.normal(size=FEATURES) + noise.normal(0, 0.5, FEATURES)
        template = np.ones(SIZE, np.int8)
        template[:FEATURES] = 100 * features / np.linalg.norm(features)
        return Sample(SLOT, template.view(np.uint8), Region(np.zeros((0, 0)), noise.random()))


def main(size=44_725):
    captures = tuple(
        Capture(str(n // SAMPLES), "1", str(n), (Part(SLOT, ([0, n // SAMPLES], [1, n])),), {})
        for n in range(size)
    )
    scale = Scale(((0, 0), (4000, 1.5), (6500, 4)))
    channel = replace(REAL.channel(SLOT.trait), matcher=DotProduct(), scale=scale)
    start = time.process_time()
    done = evaluate(Dataset("scale", captures), model=StandIn("stand-in", {SLOT.trait: channel}))
    with tempfile.TemporaryDirectory() as folder:
        done.save(folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts kilobytes
    print(f"{sum(done.overall.tally.pairs):,} pairs, templates of {SIZE:,} bytes")
    print(f"peak {peak:,.0f} MB, {time.process_time() - start:.1f} s, EER {done.eer:.3%}")


if __name__ == "__main__":
    one_thread()
    main(*map(int, sys.argv[1:]))
