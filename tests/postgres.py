"""A PostgreSQL server of the tests' own, on loopback, which they may kill and start again."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

_numbers = itertools.count()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or (debian and debian[-1])
        if not (initdb and find_spec("psycopg")):
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop("needs PostgreSQL's server programs, and the postgresql extra")
        self._programs, self._folder = Path(initdb).resolve().parent, tempfile.mkdtemp()
        self._as = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if self._as:
            shutil.chown(self._folder, "postgres")
        self.port = free_port()
        self.url = f"postgresql://tests@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        options = "--username=tests", "--auth=trust", "--encoding=UTF8", "--no-sync"
        assert self._run("initdb", *options).wait() == 0
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    def start(self):
        import psycopg

        # Without fsync: a killed server loses nothing by that, only a crashed machine would.
        options = "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "200", "-F"
        self._process, deadline = self._run("postgres", *options), time.monotonic() + 120
        while time.monotonic() < deadline:
            with suppress(psycopg.OperationalError), psycopg.connect(self.url):
                return
            time.sleep(0.05)
            if self._process.poll() is not None:  # the killed one's children were still there
                self._process = self._run("postgres", *options)
        raise TimeoutError("PostgreSQL did not start")

    def kill(self):
        """As a crash would: nothing is flushed, and the next start replays the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def fresh(self):
        """The URL of an empty schema."""
        import psycopg

        schema = f"gallery{next(_numbers)}"
        with psycopg.connect(self.url) as connection:
            connection.execute(f"CREATE SCHEMA {schema}")
        return f"{self.url}?options=-csearch_path={schema}"

    def _run(self, program, *options):
        command = [self._programs / program, "-D", self._folder, *options]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self._folder, **quiet, **self._as)
