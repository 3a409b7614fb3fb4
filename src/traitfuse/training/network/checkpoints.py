"""The state of a training run as NumPy arrays, with no pickle in it."""

import hashlib
import io
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from traitfuse.core.archives import open_archive, packed, read_arrays
from traitfuse.core.arrays import Array
from traitfuse.core.files import PathLike
from traitfuse.training.networks import CHECKPOINT

MAX_CHECKPOINT_BYTES = 4 * 2**30  # VGG16's has 1.6 GB


def checkpoint_in(folder: PathLike | None, described: str, *data: Array) -> Path | None:
    """The name tells the run, so that no other data or settings resume from it."""
    digest = hashlib.sha256(described.encode())
    for array in data if folder else ():
        digest.update(np.ascontiguousarray(array).data)
    return Path(folder, digest.hexdigest()[:16] + CHECKPOINT) if folder else None


@dataclass
class Run:
    network: nn.Module
    optimiser: torch.optim.Optimizer
    log: list[list[float]] = field(default_factory=list)
    """Each step's loss, accuracy and seconds."""
    checks: list[list[float]] = field(default_factory=list)
    """Each epoch's loss and accuracy in validation."""

    def to_bytes(self) -> bytes:
        tensors = {f"network/{key}": own for key, own in self.network.state_dict().items()}
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{key}": own for key, own in state.items()}
        arrays = {key: own.numpy(force=True) for key, own in tensors.items()}
        return packed({"log": self.log, "checks": self.checks, **arrays})

    def restore(self, data: bytes, path: Path | None) -> None:
        refusal = f"{path} is damaged; delete it to start afresh"
        with open_archive(io.BytesIO(data), MAX_CHECKPOINT_BYTES, refusal) as archive:
            arrays = read_arrays(archive)
            self.log, self.checks = arrays.pop("log").tolist(), arrays.pop("checks").tolist()
            states: dict[str, dict[str, Tensor]] = defaultdict(dict)
            for key, array in arrays.items():
                owner, name = key.split("/")
                states[owner][name] = torch.from_numpy(array)
            self.network.load_state_dict(states.pop("network"))
            parameters = list(self.network.parameters())
            # The fused optimiser takes its moments to be laid out as their parameters are.
            moments = {
                int(number): {
                    key: torch.empty_like(parameters[int(number)]).copy_(own) if own.ndim else own
                    for key, own in state.items()
                }
                for number, state in states.items()
            }
            self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})
