"""Copy a gallery as it is at one moment, still sealed, between any two databases."""

import os
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Table, func, insert, inspect, select

from traitfuse.core.drafts import draft_of
from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike, is_url, writing
from traitfuse.core.progress import Progress
from traitfuse.storage import audit
from traitfuse.storage.migrations import migrate
from traitfuse.storage.schema import attempts, metadata, records
from traitfuse.storage.store import Store, open_database

ROWS_A_STEP = 256


def backup(store: Store, target: PathLike, actor: str, progress: Progress) -> str:
    """The copy appears whole or not at all, and replaces nothing. Gives its name, for messages."""
    if is_url(target):
        name = _copy(store, target, progress)
    else:
        name, path = os.fspath(target), Path(os.path.realpath(target))
        with writing(target):
            _refuse_taken(path)
            with draft_of(path) as draft:
                _copy(store, draft, progress)
                _refuse_taken(path)
                draft.replace(path)
    with store.writing() as edit:
        audit.log(edit.connection, "backup", actor, [(None, "done")])
    return name


def _refuse_taken(path: Path) -> None:
    for each in (path, Path(f"{path}-wal")):  # another gallery's log would be replayed into this
        if each.exists() and (each.stat().st_size or not each.is_file()):
            raise BadInput(f"{each} exists, and a backup replaces nothing; choose another name")


def _copy(store: Store, target: PathLike, progress: Progress) -> str:
    with (
        closing(open_database(target, create=False)) as database,
        database.transaction(write=True) as copy,
        store.reading() as view,
    ):
        if inspect(copy).get_table_names():
            raise BadInput(f"{database.name} is not empty, and a backup replaces nothing")
        migrate(copy, store.keys)
        for table in metadata.sorted_tables:
            if table is not attempts:
                _copy_table(table, view.connection, copy, progress)
    return database.name


def _copy_table(table: Table, source: Connection, copy: Connection, progress: Progress) -> None:
    """Rows that number themselves do so again, which keeps PostgreSQL's sequences true."""
    columns = [column for column in table.c if column is not table.autoincrement_column]
    query, done = select(*columns).order_by(*table.primary_key), 0
    if table is records:
        query = query.where(records.c.subject.is_not(None))
    total = source.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
    rows = source.execute(query, execution_options={"yield_per": ROWS_A_STEP})
    for some in rows.mappings().partitions():
        copy.execute(insert(table), [dict(row) for row in some])
        done += len(some)
        if table is records:
            progress("Copying", done, total)
