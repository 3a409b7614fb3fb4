"""Time each feature through the library, the command line and HTTP, at two sizes.

    python benchmarks/everything.py [--people 50] [--folder DIR]

The inputs are synthetic people and scores that nothing was tuned on, at a usual size and at ten
times that. `--folder` keeps them between runs. Kernels are compiled before anything is timed.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import cv2
import httpx
import numpy as np

import traitfuse
from traitfuse import Dataset, Gallery, Part, Recognizer
from traitfuse.datasets.scores import read_scores
from traitfuse.evaluation.comparison import compare_scores
from traitfuse.evaluation.fusing import fuse_scores
from traitfuse.recognizer.inspection import inspect_part, save_sheet
from traitfuse.storage.access import Tokens
from traitfuse.synthetic import Person
from traitfuse.synthetic.dataset import write_dataset

FIRST, TRAITS = 10_001, ("palm_vein", "finger_vein")
WAYS = ("library", "command", "HTTP")
COMMAND = (sys.executable, "-m", "traitfuse")
HELPERS_START = 4  # seconds in which the server's helpers would take the cores
times = defaultdict(dict)


def command(*words):
    return lambda: subprocess.run([*COMMAND, *map(str, words)], capture_output=True, check=True)


def timed(feature, size, *calls, before=lambda: None):
    """One call for each of the ways. The median of as many runs as fit in a second, up to 15."""
    for way, call in zip(WAYS, calls, strict=False):
        runs = []
        while len(runs) < 15 and sum(runs) < 1:
            before()
            start = time.perf_counter()
            call()
            runs.append(time.perf_counter() - start)
        times[feature][way, size] = median(runs)
        print(f"{feature}, {size}×, {way}: {median(runs):.3f} s", file=sys.stderr)


@contextmanager
def served(gallery):
    token = Tokens(gallery.store.database).create("benchmark", "admin")
    words = [*COMMAND, "serve", gallery.store.location, "--port=0", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        url, headers = (
            json.loads(server.stdout.readline())["url"],
            {"Authorization": f"Bearer {token}"},
        )
        with httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client:
            try:
                yield (
                    lambda *route, **given: (
                        lambda: client.request(*route, **given).raise_for_status()
                    )
                )
            finally:
                server.terminate()


def manifest(folder, name, captures):
    rows = [
        f"{c.subject},{p.slot},{c.session},{c.sample},{p.source}" for c in captures for p in c.parts
    ]
    (folder / name).write_text("\n".join(["subject,trait,session,sample,path", *rows]))
    return folder / name


def galleries(size, people, work):
    """The last of the people is the one who comes and goes."""
    *first, newcomer = [c for c in people.captures if (c.session, c.sample) == ("1", "1")]
    data, path, again = manifest(work, "first.csv", first), work / "staff.db", work / "again.db"

    def import_to(location):
        with Gallery.open(location, create=True) as gallery:
            assert traitfuse.import_dataset(gallery, data).subjects == len(first)

    def clear():
        again.unlink(missing_ok=True)

    def forms(capture):
        files = {str(p.slot): Path(p.source).read_bytes() for p in capture.parts}
        return capture.parts, [f"{p.slot}={p.source}" for p in capture.parts], files

    import_to(path)
    timed("import", size, lambda: import_to(again), command("import", again, data), before=clear)
    with Gallery.open(path) as gallery, served(gallery) as http:
        name, (parts, words, files) = people.subjects[0], forms(people.captures[3])
        time.sleep(HELPERS_START)
        http("POST", "/identify", files=files)()
        for feature, *calls in (
            (
                "verify",
                lambda: gallery.verify(name, parts),
                command("verify", path, name, *words),
                http("POST", "/verify", files=files, data={"subject": name}),
            ),
            (
                "identify",
                lambda: gallery.identify(parts),
                command("identify", path, *words),
                http("POST", "/identify", files=files),
            ),
            ("list", gallery.subjects, command("list", path), http("GET", "/subjects?limit=1000")),
            ("info", gallery.info, command("info", path), http("GET", "/info")),
            ("audit", gallery.audit, command("audit", path), http("GET", "/audit")),
            ("dedupe", gallery.dedupe, command("dedupe", path), http("POST", "/dedupe")),
            ("rekey", gallery.rekey, command("rekey", path)),
        ):
            timed(feature, size, *calls)
        parts, words, files = forms(newcomer)
        timed(
            "enrol",
            size,
            lambda: gallery.enrol("new", parts),
            command("enrol", path, "new", *words),
            http("POST", "/enrol", files=files, data={"subject": "new"}),
            before=lambda: len(gallery) > len(first) and gallery.delete("new"),
        )
        timed(
            "delete",
            size,
            lambda: gallery.delete("new"),
            command("delete", path, "new"),
            http("DELETE", "/subjects?subject=new"),
            before=lambda: gallery.enrol("new", parts),
        )
        timed(
            "backup",
            size,
            lambda: gallery.backup(again),
            command("backup", path, again),
            before=clear,
        )
        numbers, model = itertools.count(), work / "renamed.model"
        timed(
            "upgrade",
            size,
            lambda: gallery.upgrade(model),
            command("upgrade", path, "--model", model),
            before=lambda: replace(Recognizer.of(), name=str(next(numbers))).save(model),
        )
        images(size, work, http)


def images(size, work, http):
    """Ten times the pixels, as from a finer sensor."""
    for trait, sample in itertools.product(("palm_vein", "fingerprint"), (0, 1)):
        pixels = cv2.resize(Person(FIRST).capture(trait, sample), None, fx=size**0.5, fy=size**0.5)
        cv2.imwrite(work / f"{trait}{sample}.png", pixels)
    dpi, sheet = 500 * size**0.5, work / "sheet.png"
    for trait, stated in (("palm_vein", None), ("fingerprint", dpi)):
        paths = [work / f"{trait}{sample}.png" for sample in (0, 1)]
        parts, words = [[Part.of(trait, p, stated)] for p in paths], [f"{trait}={p}" for p in paths]
        traitfuse.compare(*parts)
        timed(
            f"compare, {trait}",
            size,
            lambda parts=parts: traitfuse.compare(*parts),
            command("compare", *words, *(["--dpi", stated] if stated else [])),
        )
    ((part,), _), model = parts, Recognizer.of()
    form = {"files": {trait: paths[0].read_bytes()}, "data": {"dpi": dpi, "pictures": "true"}}
    http("POST", "/inspect", **form)()
    timed(
        "inspect, fingerprint",
        size,
        lambda: save_sheet([inspect_part(model, part)], sheet),
        command("inspect", words[0], "--dpi", dpi, "--out", sheet),
        http("POST", "/inspect", **form),
    )
    export = command("export-minutiae", words[0], "--dpi", dpi, "--out", work / "record")
    timed("export-minutiae", size, lambda: traitfuse.export_minutiae(part), export)


def research(size, people, work):
    data, report, model = (
        manifest(work, "all.csv", people.captures),
        work / "report",
        work / "model",
    )
    if size == 1:
        traitfuse.evaluate(data).save(report)
    evaluate = command("evaluate", data, "--out", report)
    timed(
        "evaluate (100× the pairs)", size, lambda: traitfuse.evaluate(data).save(report), evaluate
    )
    for recipe in ("default", "gabor-fisher"):
        timed(
            f"train, {recipe}",
            size,
            lambda recipe=recipe: traitfuse.train(data, recipe=recipe).save(model),
            command("train", data, "--recipe", recipe, "--out", model),
        )


def scores(size, work):
    rng, count = np.random.default_rng(size), round((100_000 * size) ** 0.5)
    files = [work / f"system{k}.csv" for k in (1, 2)]
    for file in files:
        values = rng.normal(size=(count, count)) + 4 * np.eye(count)
        rows = (f"{a}/1,{b}/2,{value:.6f}" for (a, b), value in np.ndenumerate(values))
        file.write_text("\n".join(["reference,probe,score", *rows]))
    measure = command("metrics", files[0])
    timed("metrics", size, lambda: compare_scores([read_scores(files[0])]).figures(), measure)
    timed(
        "fuse",
        size,
        lambda: fuse_scores([read_scores(f) for f in files], "logistic", "z").figures(),
        command("fuse", *files, "--rule", "logistic", "--normaliser", "z"),
    )


def shown(seconds):
    return (
        f"{1e3 * seconds:.2g} ms"
        if seconds < 0.1
        else f"{seconds:.2g} s"
        if seconds < 100
        else f"{seconds:.0f} s"
    )


def main(count, folder):
    os.environ["TRAITFUSE_KEY_FILE"] = str(folder / "key")
    if not (folder / "synthetic.csv").exists():
        write_dataset(folder, 10 * count, traits=TRAITS, first=FIRST)
    everyone, work = Dataset.open(folder / "synthetic.csv"), folder / "work"
    for size in (1, 10):
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        people = everyone.only(everyone.subjects[: size * count])
        galleries(size, people, work)
        research(size, people, work)
        scores(size, work)
    print("| Feature |", " | ".join(f"{way} | 10×" for way in WAYS), "|")
    print("|---" * (1 + 2 * len(WAYS)) + "|")
    for feature, own in times.items():
        cells = (own.get((way, size)) for way in WAYS for size in (1, 10))
        print(f"| {feature} |", " | ".join(shown(cell) if cell else "–" for cell in cells), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=50)
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.people, (options.folder or Path(scratch)).absolute())
