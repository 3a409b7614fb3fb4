"""A line of JSON and some arrays of bytes, as one message."""

import json
from collections.abc import Sequence
from io import BufferedIOBase
from typing import Any, NamedTuple

import numpy as np

from traitfuse.core.arrays import Bytes


class Frame(NamedTuple):
    head: Any
    arrays: Sequence[Bytes] = ()

    @classmethod
    def of(cls, head: Any, files: Sequence[bytes]) -> "Frame":
        return cls(head, [np.frombuffer(each, np.uint8) for each in files])

    def to_bytes(self) -> bytes:
        line = json.dumps([self.head, [array.shape for array in self.arrays]])
        return b"".join([line.encode(), b"\n", *(array.tobytes() for array in self.arrays)])

    @classmethod
    def read(cls, stream: BufferedIOBase) -> "Frame":
        """Only for what `to_bytes` wrote. Raises `EOFError` if the stream ends first."""
        if not (line := stream.readline()).endswith(b"\n"):
            raise EOFError
        head, shapes = json.loads(line)
        arrays = [np.empty(shape, np.uint8) for shape in shapes]
        if any(stream.readinto(array.reshape(-1).data) < array.size for array in arrays):
            raise EOFError
        return cls(head, arrays)
