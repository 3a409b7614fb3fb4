"""Read a CSV manifest."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from traitfuse.core.errors import BadInput
from traitfuse.core.limits import MAX_MANIFEST_BYTES
from traitfuse.datasets.entry import FIELDS, Entry, meant_field
from traitfuse.datasets.table import read_table

REQUIRED = ("subject", "trait", "path")
OPTIONAL = [name for name in FIELDS if name not in REQUIRED]
GAPS = ("na", "n/a", "#n/a", "nan", "null")  # what R, pandas and spreadsheets write for nothing


def read_manifest(path: Path, defaults: Mapping[str, str]) -> Iterator[Entry]:
    """`defaults` fill the cells that are empty or absent."""
    required = [name for name in REQUIRED if name not in defaults]
    for number, (line, row) in enumerate(read_table(path, required, MAX_MANIFEST_BYTES)):
        if number == 0:
            _check_spelling(path, row)
        row |= {name: "" for name in OPTIONAL if row.get(name, "").casefold() in GAPS}
        fields = {**row, **{name: row.get(name) or value for name, value in defaults.items()}}
        try:
            for name in required:
                if not fields[name]:
                    raise BadInput(f"the {name} is empty")
            yield Entry.of(fields, _on_disk(path.parent, fields["path"].replace("\\", "/")))
        except BadInput as cause:
            raise BadInput(f"{path}, line {line}: {cause}") from None


def _on_disk(folder: Path, name: str) -> Path:
    """macOS stores an accent apart from its letter, and other systems tell the two forms apart."""
    if not name.isascii():
        for form in (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)):
            if os.path.lexists(folder / form):
                return folder / form
    return folder / name


def _check_spelling(path: Path, row: Mapping[str, str]) -> None:
    """Other columns are allowed, but a misspelt `session` would silently change the protocol."""
    absent = [name for name in FIELDS if name not in row]
    for column in row.keys() - FIELDS:
        if near := meant_field(column, absent):
            raise BadInput(
                f"{path}, in the header: unknown column {column!r}; did you mean {near!r}?"
            )
