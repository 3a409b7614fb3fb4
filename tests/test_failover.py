"""Two replicas, PostgreSQL and two Dask workers under load, each killed and started again."""

import itertools
import json
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import pytest
from conftest import image
from postgres import free_port

from traitfuse import Gallery

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi")

CLIENTS, PATIENCE = 3, 120


@cache
def png(seed, sample):
    return {"finger_vein": cv2.imencode(".png", image(seed, "finger_vein", sample))[1].tobytes()}


class Replica:
    def __init__(self, location, scheduler):
        self.port = free_port()
        options = "--port", str(self.port), "--scheduler", scheduler, "--failed-searches", "1000000"
        self.command = [sys.executable, "-m", "traitfuse", "serve", location, *options, "--json"]

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        return self

    def token(self):
        return json.loads(self.process.stdout.readline())["token"]

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Load:
    """Each client takes one person through enrolment and deletion, over and over."""

    def __init__(self, replicas, token):
        self.replicas, self.token, self.stop = replicas, token, threading.Event()
        self.rounds, self.failures = Counter(), Counter()

    def client(self, seed):  # noqa: RET503
        replicas = itertools.cycle(self.replicas)

        def ask(method, path, **options):  # noqa: RET503
            """Each try goes to the other replica. Gives the answer, and whether it took several."""
            deadline = time.monotonic() + PATIENCE
            for tries in itertools.count():
                port = next(replicas).port
                try:
                    reply = http.request(method, f"http://127.0.0.1:{port}{path}", **options)
                    if reply.status_code not in (429, 503):
                        self.rounds[port] += 1
                        return reply, tries > 0
                    self.failures[reply.json()["cause"]] += 1
                except httpx.TransportError:
                    self.failures["no answer"] += 1
                assert time.monotonic() < deadline, self.failures
                time.sleep(0.05)

        def post(path, sample, **fields):
            reply, _ = ask("POST", path, files=png(seed, sample), data=fields)
            assert reply.status_code == 200, reply.text
            return reply.json()

        headers = {"Authorization": f"Bearer {self.token}"}
        with httpx.Client(headers=headers, timeout=PATIENCE, trust_env=False) as http:
            for turn in itertools.count():
                name = f"{seed}-{turn}"
                post("/enrol", 0, subject=name)
                assert post("/identify", 1)["subject"] == name
                assert post("/verify", 1, subject=name)["accepted"]
                if self.stop.is_set():
                    return name
                reply, repeated = ask("DELETE", "/subjects", params={"subject": name})
                assert reply.is_success or (repeated and reply.status_code == 404)
                assert post("/identify", 1)["subject"] is None
                self.rounds[seed] += 1

    def wait(self, clients):
        """Until every client has made two more rounds, and each replica has answered."""
        before = self.rounds.copy()
        keys = [*range(1, CLIENTS + 1), *(replica.port for replica in self.replicas)]
        deadline = time.monotonic() + PATIENCE
        while any(self.rounds[key] < before[key] + 2 for key in keys):
            assert time.monotonic() < deadline
            for each in clients:
                assert not each.done(), each.result()
            time.sleep(0.05)


def test_no_kill_gives_a_wrong_answer_or_loses_an_enrolment(postgresql, workers):
    location = postgresql.fresh()
    replicas = [Replica(location, workers.address).start() for _ in range(2)]
    try:
        (token,) = filter(None, [replica.token() for replica in replicas])
        load = Load(replicas, token)
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(load.client, seed) for seed in range(1, CLIENTS + 1)]
            try:
                load.wait(clients)
                for kill, start in (
                    (replicas[0].kill, replicas[0].start),
                    (workers.kill_one, workers.fill),
                    (postgresql.kill, postgresql.start),
                ):
                    kill()
                    time.sleep(0.3)
                    start()
                    load.wait(clients)
            finally:
                load.stop.set()
        assert load.failures["no answer"] and load.failures["unavailable"]
        with Gallery.open(location) as gallery:
            assert list(gallery.subjects()) == [each.result() for each in clients]
    finally:
        for replica in replicas:
            replica.kill()
