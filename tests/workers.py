"""A Dask scheduler and two worker processes, on 127.0.0.1."""

import os
import subprocess
import sys

import pytest
from postgres import free_port


class Workers:
    """Started as users start them, with Dask's default of spilling, and little memory before it."""

    def __init__(self, folder):
        distributed = pytest.importorskip("distributed")
        self.folder, self.address, self.running = folder, f"tcp://127.0.0.1:{free_port()}", []
        port = self.address.rpartition(":")[2]
        self.scheduler = self._start("scheduler", "--port", port, "--no-dashboard")
        self.client = distributed.Client(self.address, timeout=120, set_as_default=False)

    def _start(self, kind, *options):
        shared = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", kind, *options, *shared]
        settings = {**os.environ, "DASK_DISTRIBUTED__WORKER__MEMORY__TARGET": "1e-9"}
        return subprocess.Popen(command, cwd=self.folder, env=settings, stderr=subprocess.DEVNULL)

    def fill(self):
        while len(self.running) < 2:
            options = "--nthreads=1", "--no-nanny", "--no-dashboard", "--memory-limit=4GB"
            self.running.append(
                self._start("worker", self.address, *options, "--local-directory=.")
            )
        self.client.wait_for_workers(2, timeout=120)

    def kill_one(self):
        lost = self.running.pop(0)
        lost.kill()
        lost.wait()

    def close(self):
        self.client.close()
        for process in (*self.running, self.scheduler):
            process.kill()
            process.wait()
