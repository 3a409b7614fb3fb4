"""Read and write users' files, with errors that name the file and the cause."""

import errno
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from traitfuse.core.errors import BadInput, StorageFailure, TraitfuseError

PathLike: TypeAlias = str | os.PathLike[str]

_PRECIOUS = re.compile(rb"SQLite format 3\0|[0-9a-f]{64}\s")
_FAILED_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG)


def is_url(location: PathLike) -> bool:
    return "://" in os.fspath(location)


@contextmanager
def reading(
    path: PathLike, limit: int, error: type[TraitfuseError] = BadInput
) -> Iterator[BinaryIO]:
    """A file of at most `limit` bytes, in which one can seek. A pipe is read whole for that."""
    with ExitStack() as stack:
        try:
            file: BinaryIO = stack.enter_context(Path(path).open("rb"))
            if not (size := os.fstat(file.fileno()).st_size):  # a pipe or a device
                file = io.BytesIO(data := file.read(limit + 1))
                size = len(data)
        except (OSError, ValueError) as cause:
            raise error(f"cannot read {path}: {getattr(cause, 'strerror', cause)}") from None
        if size > limit:
            raise error(f"{path} is larger than the limit of {limit // 2**20} MB")
        yield file


def read_bytes(path: PathLike, limit: int, error: type[TraitfuseError] = BadInput) -> bytes:
    with reading(path, limit, error) as file:
        try:
            return file.read()
        except OSError as cause:
            raise error(f"cannot read {path}: {cause.strerror}") from None


def read_text(path: PathLike, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as cause:
        line = cause.object.count(b"\n", 0, cause.start) + 1
        raise BadInput(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn a failure to write into a bad path or a failed disk."""
    try:
        yield
    except OSError as cause:
        error = StorageFailure if cause.errno in _FAILED_DISK else BadInput
        raise error(f"cannot write {path}: {cause.strerror}") from None


def make_folder(path: PathLike) -> Path:
    with writing(path):
        Path(path).mkdir(parents=True, exist_ok=True)
    return Path(path)


def write_bytes(path: PathLike, data: bytes, *, private: bool = False) -> None:
    """Replace the file whole, or not at all. A private file is for its owner's eyes alone."""
    target = Path(os.path.realpath(path))
    with writing(path):
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device stays what it is
            Path(path).write_bytes(data)
            return
        refuse_precious(path)
        with draft_beside(target, private=private) as draft:
            draft.write_bytes(data)
            draft.replace(target)


@contextmanager
def draft_beside(path: Path, *, private: bool) -> Iterator[Path]:
    """An empty file in the folder of `path`. It is removed if not moved."""
    draft = make_folder(path.parent) / f".{os.urandom(8).hex()}.part"
    try:
        draft.touch(0o600 if private else 0o666)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def refuse_inputs(output: PathLike, inputs: Iterable[object]) -> None:
    """No output may replace an input, under any of its names. Inputs that are no paths pass."""
    for each in inputs if os.path.lexists(output) else ():
        with suppress(OSError, ValueError):
            if isinstance(each, str | os.PathLike) and Path(each).samefile(output):
                raise BadInput(f"{output} is one of the inputs; the output needs another name")


def refuse_precious(path: PathLike) -> None:
    """No output may replace a gallery or a key file."""
    with writing(path):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                if _PRECIOUS.match(file.read(80)):
                    raise BadInput(f"{path} is a gallery or a key file; choose another name")
