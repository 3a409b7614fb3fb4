"""Templates kept between runs, sealed, in a folder that the user names."""

import hashlib
import io
import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import cv2

import traitfuse
from traitfuse.core.arrays import Bytes
from traitfuse.core.errors import BadInput, GalleryError
from traitfuse.core.files import PathLike, make_folder, read_bytes, write_bytes
from traitfuse.core.frames import Frame
from traitfuse.core.keys import Keys, usual_key_file
from traitfuse.core.limits import MAX_IMAGE_BYTES
from traitfuse.core.parts import Slot
from traitfuse.datasets import Capture
from traitfuse.recognizer import Recognizer
from traitfuse.recognizer.sources import Sources

LIBRARIES = ("numpy", "numba", "pillow")


class Encoded(NamedTuple):
    """What an evaluation keeps of a capture."""

    templates: Sequence[tuple[Slot, Bytes]]
    qualities: Sequence[float]
    sources: Sources


class TemplateCache:
    """One file for each capture, named for its images' content and all that shapes a template."""

    def __init__(self, folder: PathLike, recognizer: Recognizer) -> None:
        self._folder, self._keys = make_folder(folder), Keys.open_or_create(usual_key_file())
        code = sorted(Path(traitfuse.__file__).parent.rglob("*.py"))
        versions = " ".join([cv2.__version__, *map(version, LIBRARIES)]).encode()
        self._setting = _digest([recognizer.to_bytes(), versions, *map(Path.read_bytes, code)])

    def key(self, capture: Capture) -> str | None:
        """None if an image cannot be read."""
        facts = [self._setting]
        for part in capture.parts:
            try:
                facts.append(read_bytes(str(part.source), MAX_IMAGE_BYTES))
            except BadInput:
                return None
            facts.append(json.dumps([part.slot, part.cropped, part.dpi]).encode())
        return _digest(facts).hex()

    def get(self, key: str) -> Encoded | None:
        """None too for a file that is damaged, or was sealed with another key."""
        try:
            sealed = read_bytes(self._folder / key, MAX_IMAGE_BYTES)
            data = self._keys.unseal(sealed, ["cache", key])
        except (BadInput, GalleryError):
            return None
        (slots, qualities, sources), arrays = Frame.read(io.BytesIO(data))
        templates = [(Slot(*slot), own) for slot, own in zip(slots, arrays, strict=True)]
        return Encoded(templates, qualities, {Slot(*slot): number for slot, number in sources})

    def put(self, key: str, encoded: Encoded) -> None:
        slots, arrays = zip(*encoded.templates, strict=True)
        data = Frame([slots, encoded.qualities, list(encoded.sources.items())], arrays).to_bytes()
        write_bytes(self._folder / key, self._keys.seal(data, ["cache", key]), private=True)


def _digest(facts: Sequence[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(fact).digest() for fact in facts)).digest()
