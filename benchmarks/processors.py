"""The kernels as Numba compiles them for this x86 processor and for older ones, on one core.

python benchmarks/processors.py
"""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np
from common import cpu_seconds, dataset, one_thread, row

from traitfuse import Recognizer

SETS, IMAGES = ("palmprint-tongji", "finger_vein-sdumla", "fingerprint-crossmatch"), 120
# With a name alone, Numba keeps the host's features.
PROCESSORS = {
    "This one": {},
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""},
    "SSE4": {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": ""},
    "SSE2": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
}


def measured(name):
    """Seconds for an image and for a pair, and the scores."""
    model, parts = Recognizer.of(), [each.parts[0] for each in dataset(name).captures[:IMAGES]]
    channel = model.channel(parts[0].slot.trait)

    def acquire():
        return np.stack([model.acquire(part).template for part in parts])

    def compare():
        return channel.scale(channel.matcher.compare(stack, stack))

    stack = acquire()
    return cpu_seconds(acquire) / IMAGES, cpu_seconds(compare) / IMAGES**2, compare().tolist()


def main():
    row("Processor", *SETS, "Largest change of a score in each")
    own = None
    for title, settings in PROCESSORS.items():
        with tempfile.TemporaryDirectory() as cache:
            env = {**os.environ, **settings, "NUMBA_CACHE_DIR": cache}
            found = json.loads(subprocess.check_output([sys.executable, __file__, "one"], env=env))
        scores = np.array([each[2] for each in found])
        own = scores if own is None else own
        times = (f"{1e3 * image:.1f} ms, {1e6 * pair:.1f} µs" for image, pair, _ in found)
        row(title, *times, ", ".join(f"{x:.2g}" for x in np.abs(scores - own).max(axis=(1, 2))))


if __name__ == "__main__":
    one_thread()
    if sys.argv[1:]:
        print(json.dumps(list(map(measured, SETS))))
    else:
        main()
