"""What the benchmarks share: the real data, clocks, and tables."""

import argparse
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from traitfuse import Dataset, Gallery
from traitfuse.core.compute import ONE_THREAD

DATA = Path(__file__).parents[2] / "shared" / "data"


def dataset(name):
    return Dataset.open(DATA / f"{name}.csv")


def one_thread():
    """For the libraries of this process and of its children, so that "one core" means that."""
    os.environ.update(ONE_THREAD)
    threadpool_limits(1, "blas")
    cv2.setNumThreads(1)


def cpu_seconds(work):
    """For one run, over at least half a second, after a first run."""
    work()
    start, runs = time.process_time(), 0
    while time.process_time() - start < 0.5:
        work()
        runs += 1
    return (time.process_time() - start) / runs


@contextmanager
def new_gallery(model=None):
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery.open(f"{folder}/g.db", create=True, model=model, key_file=f"{folder}/key") as own,
    ):
        yield own


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def chosen(description, *parts):
    """The functions that the command line names, or else all of them."""
    named = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=", ".join(named))
    names = parser.parse_args().parts or named
    if unknown := set(names) - set(named):
        parser.error(f"there is no part {min(unknown)}")
    return [named[name] for name in names]
