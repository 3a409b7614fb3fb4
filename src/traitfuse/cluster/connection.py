"""A client of the scheduler, and what is asked of every worker."""

import ipaddress
import sys
import threading
from importlib.metadata import version
from typing import Any

import cv2
from distributed import Client, Worker, WorkerPlugin
from distributed.comm.addressing import get_address_host, parse_address
from distributed.spill import SpillBuffer

from traitfuse.core.errors import BadInput, SearchUnavailable

CONNECT_WAIT = 10  # seconds


class Preparation(WorkerPlugin):
    """Runs on each worker, also on those that join later, before it gets any work."""

    name, idempotent = f"traitfuse-{version('traitfuse')}", True

    def setup(self, worker: Worker) -> None:
        if self.name != Preparation.name:
            raise RuntimeError(f"{worker.address} has {Preparation.name}, and not {self.name}")
        worker.memory_manager.memory_spill_fraction = False
        if isinstance(worker.data, SpillBuffer):
            worker.data.n = sys.maxsize  # bytes that stay in memory
        cv2.setNumThreads(1)

    def __getstate__(self) -> dict[str, str]:
        return {"name": self.name}


class Connection:
    """Connects again if the scheduler has been restarted."""

    def __init__(self, address: str) -> None:
        check_private(address)
        self.address, self._lock = address, threading.Lock()
        self._client, self._closed = self._connect(), False

    @property
    def client(self) -> Any:
        """Dask's `Client`, most of which has no types."""
        with self._lock:
            if self._client.status == "closed" and not self._closed:
                self._client = self._connect()
            return self._client

    def workers(self) -> dict[str, int]:
        """Each one's address and number of threads."""
        try:
            found: dict[str, int] = self.client.nthreads()
        except (OSError, RuntimeError) as cause:
            raise self.unreachable(cause) from None
        for address in found:
            check_private(address)
        return dict(sorted(found.items()))

    def unreachable(self, cause: object) -> SearchUnavailable:
        return SearchUnavailable(f"cannot use the Dask cluster at {self.address}: {cause}")

    def close(self) -> None:
        self._closed = True
        self._client.close()

    def _connect(self) -> Any:
        try:
            client: Any = Client(self.address, timeout=CONNECT_WAIT, set_as_default=False)  # type: ignore[no-untyped-call]
        except (TypeError, ValueError) as cause:
            raise BadInput(f"cannot connect to {self.address}: {cause}") from None
        except (OSError, RuntimeError) as cause:
            raise self.unreachable(cause) from None
        try:
            client.register_plugin(Preparation())
        except Exception as cause:  # whatever a worker has raised
            client.close()
            raise BadInput(f"each worker needs this version of traitfuse: {cause}") from None
        return client


def check_private(address: str) -> None:
    """Templates travel to the scheduler and its workers, so only over loopback or TLS."""
    try:
        scheme, host = parse_address(address)[0], get_address_host(address)
    except (ValueError, ImportError):
        scheme = host = ""
    if scheme not in ("tcp", "tls") or not host:
        raise BadInput(f"{address!r} is no scheduler's address, such as tcp://127.0.0.1:8786")
    if scheme != "tls" and not _is_loopback(host):
        raise BadInput(
            f"{address} is not on loopback, so templates would cross the network in the clear; "
            "run the cluster with TLS, and give a tls:// address"
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
