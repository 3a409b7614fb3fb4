"""Read a folder, whose paths say what each image is."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from traitfuse.core.errors import BadInput
from traitfuse.core.parts import trait_name
from traitfuse.datasets.entry import Entry
from traitfuse.datasets.pattern import Pattern
from traitfuse.imaging.load import is_image

BY_TRAIT, BY_SUBJECT = "{subject}/{trait}/*", "{subject}/*"
# A file of such a name counts even if it is damaged, so that it is listed as a failure.
IMAGE_SUFFIX = re.compile(
    r"\.(avif|bmp|gif|hei[cf]|hif|j2k|jfif|jp[2e]|jpe?g|p[gnp]m|png|tiff?|webp|wsq|ist|iso|ansi|fmr)"
)


def read_folder(folder: Path, pattern: str | None, defaults: Mapping[str, str]) -> Iterator[Entry]:
    """Without a pattern, images lie in subject/trait/, or in subject/ when the trait is given."""
    layouts = [pattern] if pattern else [BY_TRAIT, BY_SUBJECT][: 1 + ("trait" in defaults)]
    described = [Pattern(layout, defaults) for layout in layouts]
    for path in _files(folder):
        suffix = path.suffix.lower()
        named = IMAGE_SUFFIX.fullmatch(suffix) or (suffix and layouts[0].lower().endswith(suffix))
        if not (named or is_image(path)):
            continue
        try:
            relative = path.relative_to(folder).as_posix()
            if fields := next(filter(None, (each.fields(relative) for each in described)), None):
                entry = Entry.of({**defaults, **fields}, path)
                if entry.part.slot.trait == trait_name(
                    defaults.get("trait", entry.part.slot.trait)
                ):
                    yield entry
            elif pattern is None:
                raise BadInput(f"it is not in {layouts[-1]}; describe the folder by a pattern")
        except BadInput as cause:
            raise BadInput(f"{path}: {cause}") from None


def _files(folder: Path) -> Iterator[Path]:
    """Follows links, as data sets are often put together from them, but never round in a circle."""

    def refuse(cause: OSError) -> None:
        raise BadInput(f"cannot read {cause.filename}: {cause.strerror}")

    for root, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(root)
        above = {place.resolve() for place in (here, *here.parents)}
        folders[:] = sorted(
            name for name in folders if _is_plain(name) and (here / name).resolve() not in above
        )
        yield from (here / name for name in sorted(files) if _is_plain(name))


def _is_plain(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"
