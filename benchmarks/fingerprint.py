"""Fingerprint speeds on one core, in CPU time, beside those of nbis-py.

    python -m venv /tmp/nbis && /tmp/nbis/bin/pip install nbis-py
    python benchmarks/fingerprint.py --peer-python /tmp/nbis/bin/python

Both sides start from a file's bytes, and compare all pairs of the same images, mates included.
"""

import argparse
import csv
import json
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
from common import DATA, cpu_seconds, one_thread

from traitfuse.core.arrays import Bytes
from traitfuse.core.pipeline import Scan
from traitfuse.matchers.minutiae import MinutiaeMatcher
from traitfuse.traits.fingerprint import locate

MATCHER = MinutiaeMatcher({}, {})


def template(file: bytes) -> Bytes:
    grey = np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_GRAYSCALE))
    return MATCHER.encode(locate(Scan(grey / np.float32(grey.max()), dpi=500)))


def comparison_time(probes: Bytes, references: Bytes) -> float:
    return cpu_seconds(lambda: MATCHER.compare(probes, references)) / len(probes) / len(references)


def our_times(paths: list[Path]) -> tuple[list[float], Bytes]:
    files = [path.read_bytes() for path in paths]
    warm = template(files[0])[None]
    MATCHER.compare(warm, warm)
    start = time.process_time()
    templates = np.stack([template(file) for file in files])
    extraction = (time.process_time() - start) / len(files)
    return [extraction, comparison_time(templates, templates)], templates


def peer_times(python: str, paths: list[Path]) -> list[float]:
    command = [python, str(Path(__file__).with_name("fingerprint_peer.py"))]
    output = subprocess.check_output(command, input=json.dumps(list(map(str, paths))), text=True)
    return list(json.loads(output))


def report(name: str, times: list[float]) -> None:
    line = f"{name:24} {1e3 * times[0]:8.1f} {1 / times[1]:10,.0f}"
    if len(times) > 2:
        line += f" {1e3 * times[2]:8.1f} {1 / times[3]:10,.0f}"
        line += f" {times[2] / times[0]:8.1f}× {times[3] / times[1]:7.0f}×"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer-python", help="a Python that has nbis-py")
    parser.add_argument("--images", type=int, default=80, help="from each set")
    options = parser.parse_args()
    manifests = sorted(DATA.glob("fingerprint-*.csv"))
    if not manifests:
        parser.error(f"there is no fingerprint manifest in {DATA}")
    one_thread()

    peer = f" {'nbis ms':>8} {'pairs/s':>10} {'extract':>9} {'compare':>8}"
    print(f"{'':24} {'ms/image':>8} {'pairs/s':>10}{peer if options.peer_python else ''}")
    table, stacks = [], []
    for manifest in manifests:
        rows = list(csv.DictReader(manifest.read_text().splitlines()))[: options.images]
        paths = [DATA / row["path"] for row in rows]
        times, templates = our_times(paths)
        if options.peer_python:
            times += peer_times(options.peer_python, paths)
        report(manifest.stem, times)
        table.append(times)
        stacks.append(templates)
    report("mean time", np.mean(table, axis=0).tolist())

    pool = np.concatenate(stacks)
    for probes, references in ((1, 1), (64, 2000), (1, 100_000)):
        gallery = np.resize(pool[::-1], (references, pool.shape[1]))
        seconds = comparison_time(pool[:: len(pool) // probes or 1][:probes], gallery)
        print(f"{probes} × {references:,}: {1e6 * seconds:.1f} µs a pair")


if __name__ == "__main__":
    main()
