"""The device that trains, and the processes that torchrun joins."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, distributed, nn

from traitfuse.training.network.densenet import DenseNet
from traitfuse.training.networks import processes


@dataclass(frozen=True)
class Machine:
    device: torch.device
    bf16: bool
    fused: bool
    """The kernels of `fused` do the work. They take float32, in PyTorch's usual layout."""

    @classmethod
    def of(cls, network: nn.Module) -> Self:
        if torch.cuda.is_available():
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            return cls(device, torch.cuda.is_bf16_supported(including_emulation=False), False)
        fused = any(isinstance(each, DenseNet) and each.fuse for each in network.modules())
        native = get_host_cpu_features().get("avx512bf16", False)  # emulated, it is slower
        return cls(torch.device("cpu"), native and not fused, fused)

    @property
    def _layout(self) -> torch.memory_format:
        return torch.contiguous_format if self.fused else torch.channels_last

    def take(self, network: nn.Module) -> None:
        network.to(self.device, memory_format=self._layout)  # type: ignore[call-overload]

    def moved(self, tensor: Tensor) -> Tensor:
        layout = self._layout if tensor.ndim == 4 else torch.contiguous_format
        return tensor.to(self.device, memory_format=layout)

    def precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.bf16)

    @contextmanager
    def threads(self) -> Iterator[None]:
        """The kernels have their own. PyTorch's would spin on the same cores between its steps."""
        before = torch.get_num_threads()
        torch.set_num_threads(1 if self.fused else before)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def team(self) -> tuple[int, int]:
        """This process's rank, and the number of processes."""
        if processes() == 1:
            return 0, 1
        if not distributed.is_initialized():  # it stays, as a recipe may have more networks
            if self.device.type == "cuda":
                torch.cuda.set_device(self.device)
            distributed.init_process_group("nccl" if self.device.type == "cuda" else "gloo")
            atexit.register(distributed.destroy_process_group)
        return distributed.get_rank(), distributed.get_world_size()

    def from_first(self, data: bytes) -> bytes:
        """The first process's bytes, in every process."""
        size = torch.tensor(len(data), device=self.device)
        distributed.broadcast(size, 0)
        shared = torch.frombuffer(bytearray(data.ljust(int(size) + 1)), dtype=torch.uint8)
        distributed.broadcast(shared := shared.to(self.device), 0)
        return shared.cpu().numpy().tobytes()[:-1]
