"""Zip archives of arrays from users, which may be damaged or made to fill the memory."""

import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from traitfuse.core.arrays import Array
from traitfuse.core.errors import BadInput, TraitfuseError
from traitfuse.core.limits import MAX_PACKING

SMALL = 8 * 2**20  # bytes that may be packed however tightly


@contextmanager
def open_archive(file: BinaryIO, limit: int, refusal: str) -> Iterator[ZipFile]:
    """Any failure inside becomes `refusal` with its cause. Read members in pieces, never whole:
    zipfile holds a member to its declared size only after it has unpacked a piece.
    """
    try:
        limit = min(limit, max(SMALL, MAX_PACKING * file.seek(0, io.SEEK_END)))
        with ZipFile(file) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > limit:
                raise ValueError(f"it unpacks to more than the limit of {limit // 2**20} MB")
            if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
                raise ValueError("it is not packed as NumPy packs arrays")  # those have no pieces
            yield archive
    except TraitfuseError:
        raise
    except Exception as cause:  # zipfile and NumPy each have several errors for damage
        raise BadInput(f"{refusal} ({cause})") from None


def packed(arrays: Mapping[str, Any]) -> bytes:
    """As an .npz file."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def read_arrays(archive: ZipFile, only: Collection[str] | None = None) -> dict[str, Array]:
    names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    return {n: _read_array(archive, f"{n}.npy") for n in names if only is None or n in only}


def _read_array(archive: ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        array: Array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # the checksum is tested only at the end
            raise ValueError(f"{name} is longer than its shape")
    return array
