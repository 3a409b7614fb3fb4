"""The service on loopback: verification beside the library's, and a mixed load.

    python benchmarks/service.py [--only throughput|mixed] [--seconds 5] [--requests 20000]
                                 [--clients 32] [--gallery EMPTY_POSTGRESQL_URL]

The server is `traitfuse serve`, in its own process. The clients share its cores, and send prepared
bytes so that they take little from it. The people are synthetic.
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from urllib.parse import urlsplit

import cv2
import httpx
import psutil
from common import one_thread, row

from traitfuse import Gallery, Part, Recognizer
from traitfuse.core.compute import cores
from traitfuse.storage.access import Tokens
from traitfuse.synthetic import Person

HAND, PEOPLE, ROUNDS = ("palmprint", "palm_vein", "finger_vein"), 8, 3
# Each case has its own subjects and position, as a subject of three traits must show two.
CASES = {
    "three traits, whole images": HAND,
    "one palm vein, whole image": ("palm_vein.b",),
    "three traits, cropped": tuple(f"{trait}.c:cropped" for trait in HAND),
    "one palmprint, cropped": ("palmprint.d:cropped",),
}


@cache
def png(seed, key, sample):
    trait = key.partition(".")[0]
    pixels = Person(seed).capture(trait, sample)
    if key.endswith(":cropped"):
        pixels = Recognizer.of().acquire(Part.of(trait, pixels)).region.pixels
    return cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def capture(seed, keys, sample=1):
    return {key: png(seed, key, sample) for key in keys}


def person(seed, keys):
    return f"person {seed} {keys[0]}"


def wire(token, method, path, images=None, **fields):
    request = httpx.Request(method, path, files=images, data=fields)
    body = request.read()
    head = {"host": "localhost", "authorization": f"Bearer {token}", **request.headers}
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in head.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


def play(port, jobs, clients):
    """A job is requests that go in order on one connection. Gives (job, answers) for each."""
    jobs, done = iter(jobs), []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for job in jobs:
            answers = []
            for request in job:
                writer.write(request)
                head = await reader.readuntil(b"\r\n\r\n")
                length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
                answers.append((int(head[9:12]), await reader.readexactly(length)))
                if b"connection: close" in head:
                    writer.close()
                    reader, writer = await asyncio.open_connection("127.0.0.1", port)
            done.append((job, answers))
        writer.close()

    async def everyone():
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(everyone())
    return done


def megabytes(server):
    """Resident, in the server and its helpers."""
    process = psutil.Process(server.pid)
    return sum(each.memory_info().rss for each in (process, *process.children())) / 2**20


def during(seconds, items):
    end = time.monotonic() + seconds
    return itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(items))


def throughput(gallery, port, door, options):
    def library(claims, threads, seconds):
        def work(_):
            return [gallery.verify(*claim).accepted for claim in during(seconds, claims)]

        start = time.monotonic()
        with ThreadPoolExecutor(threads) as pool:
            done = list(itertools.chain(*pool.map(work, range(threads))))
        assert all(done)
        return len(done) / (time.monotonic() - start)

    def service(jobs, seconds):
        start = time.monotonic()
        done = play(port, during(seconds, jobs), options.clients)
        wall = time.monotonic() - start
        assert all(answers == [(200, b'{"accepted":true}')] for _, answers in done)
        return len(done) / wall

    print(f"Verifications a second on {cores()} cores, median of {ROUNDS} rounds")
    row("Case", "Library", "HTTP", "Share")
    for title, keys in CASES.items():
        claims = [(person(seed, keys), capture(seed, keys)) for seed in range(1, PEOPLE + 1)]
        jobs = [[wire(door, "POST", "/verify", images, subject=name)] for name, images in claims]
        library(claims, 1, 0.2), service(jobs, 0.2)
        rounds = [
            (
                max(library(claims, threads, options.seconds) for threads in {1, cores()}),
                service(jobs, options.seconds),
            )
            for _ in range(ROUNDS)
        ]
        direct, served = map(statistics.median, zip(*rounds, strict=True))
        row(title, f"{direct:.0f}", f"{served:.0f}", f"{served / direct:.0%}")


def mixed(server, port, admin, door, options):
    """Each answer is compared with the one that the same request got alone."""
    people, finger = range(1, PEOPLE + 1), ("finger_vein",)
    kinds = {"verify": [], "reject": [], "identify": [], "other": [], "churn": []}
    for seed, token, keys in itertools.product(people, (admin, door), CASES.values()):
        name, own, stranger = person(seed, keys), capture(seed, keys), capture(PEOPLE + 1, keys)
        true = wire(token, "POST", "/verify", own, subject=name)
        kinds["verify"].append([true])
        kinds["reject"].append([wire(token, "POST", "/verify", stranger, subject=name), true])
        kinds["identify"] += [[wire(token, "POST", "/identify", each)] for each in (own, stranger)]
    kinds["other"] = [
        [wire(door, "POST", "/inspect", capture(1, finger))],
        [wire(door, "POST", "/verify", {"face": b"not an image"}, subject="nobody")],
        [wire(door, "GET", "/subjects")],
        [wire("wrong", "POST", "/identify", capture(1, HAND))],
        [wire(admin, "GET", "/subjects?containing=person")],
        [wire(admin, "GET", "/ready")],
    ]
    for number in range(2 * options.clients):  # at a position that the searches do not use
        name = f"visitor{number}"
        first, second = (capture(100 + number, ["finger_vein.e"], sample) for sample in (0, 1))
        kinds["churn"].append(
            [
                wire(admin, "POST", "/enrol", first, subject=name),
                wire(admin, "POST", "/verify", second, subject=name),
                wire(admin, "DELETE", f"/subjects?subject={name}"),
            ]
        )

    def essence(answers):
        """Without what rightly moves with the number of people enrolled."""
        for status, body in answers:
            fields = json.loads(body)
            moving = ("threshold", "reason") if "candidates" in fields else ("enrolled",)
            yield status, {name: value for name, value in fields.items() if name not in moving}

    alone = play(port, itertools.chain(*kinds.values()), 1)
    serial = {id(job): list(essence(answers)) for job, answers in alone}
    chance = random.Random(0)
    turns = {kind: itertools.cycle(chance.sample(own, len(own))) for kind, own in kinds.items()}
    statuses, differing, memory, start = Counter(), 0, [], time.monotonic()
    for tenth in range(1, 11):
        jobs, left = [], options.requests * tenth // 10 - statuses.total()
        while left > 0:
            jobs.append(next(turns[chance.choices(list(kinds), [55, 4, 25, 12, 4])[0]]))
            left -= len(jobs[-1])
        for job, answers in play(port, jobs, options.clients):
            statuses.update(status for status, _ in answers)
            differing += sum(a != b for a, b in zip(essence(answers), serial[id(job)], strict=True))
        memory.append(megabytes(server))
    print(
        f"{statuses.total():,} mixed requests from {options.clients} clients in "
        f"{time.monotonic() - start:.0f} s\n  statuses {dict(sorted(statuses.items()))}\n"
        f"  {differing} answers differ from the serial ones\n"
        f"  MB after each tenth: {' '.join(f'{each:.0f}' for each in memory)}; "
        f"the most is {max(memory) / memory[0] - 1:.1%} over the first"
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--only", choices=["throughput", "mixed"])
    parser.add_argument("--seconds", type=float, default=5, help="of each timed round")
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--gallery", help="an empty database, in place of a temporary file")
    options = parser.parse_args()
    one_thread()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRAITFUSE_KEY_FILE"] = f"{folder}/key"
        location = options.gallery or f"{folder}/gallery.db"
        # The strangers' searches would otherwise be throttled, as they should be.
        serve = "serve", location, "--port=0", "--json", "--failed-searches=1000000"
        with (
            Gallery.open(location, create=True) as gallery,
            open(f"{folder}/log", "w") as log,  # noqa: PTH123
            subprocess.Popen(
                [sys.executable, "-m", "traitfuse", *serve], stdout=subprocess.PIPE, stderr=log
            ) as server,
        ):
            try:
                started = json.loads(server.stdout.readline())
                port, admin = urlsplit(started["url"]).port, started["token"]
                door = Tokens(gallery.store.database).create("door", "match")
                for seed, keys in itertools.product(range(1, PEOPLE + 1), CASES.values()):
                    gallery.enrol(person(seed, keys), capture(seed, keys, 0))
                if options.only != "mixed":
                    throughput(gallery, port, door, options)
                if options.only != "throughput":
                    mixed(server, port, admin, door, options)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
