"""Seal a gallery again under a new key, while it is in use.

The key is on the disk before anything is sealed with it, and no key is ever dropped. So whenever
this stops, every record opens.
"""

from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import bindparam, func, select, update

from traitfuse.core.progress import Progress
from traitfuse.storage import audit
from traitfuse.storage.editing import SEALED_COLUMNS, Edit
from traitfuse.storage.schema import header, models, records, subjects, tallies
from traitfuse.storage.seals import SECRET, name_place, record_place
from traitfuse.storage.store import Store
from traitfuse.storage.viewing import sealed_rows

ROWS_A_COMMIT = 256  # other writers wait for one such batch


def rekey(store: Store, actor: str, progress: Progress) -> None:
    key_id = store.keys.add()
    with store.writing() as edit:  # every writer after this one uses the new key
        edit.seals = replace(edit.seals, key_id=key_id)
        _shared(edit)
        last = [edit.connection.scalar(select(func.max(t.c.id))) or 0 for t in (subjects, records)]
    steps: list[tuple[Callable[[Edit, int, int], None], int]] = [
        (step, start)
        for step, end in zip((_names, _records), last, strict=True)
        for start in range(1, end + 1, ROWS_A_COMMIT)
    ]
    for done, (step, start) in enumerate(steps, 1):
        with store.writing() as edit:
            step(edit, start, start + ROWS_A_COMMIT - 1)
        progress("Sealing again", done, len(steps))
    with store.writing() as edit:
        audit.log(edit.connection, "rekey", actor, [(None, "done")])
    store.database.settle(erase=True)


def _shared(edit: Edit) -> None:
    seals, run = edit.seals, edit.connection.execute
    run(update(header).values(secret=seals.seal(seals.secret, SECRET)))
    for number in edit.connection.scalars(select(models.c.id)).all():
        sealed = seals.seal(edit.model(number), seals.model_place(number))
        run(update(models).where(models.c.id == number).values(data=sealed))
        for trait, counts in edit.tallies(number).items():
            own = update(tallies).where(tallies.c.model == number, tallies.c.trait == trait)
            run(own.values(counts=seals.seal(counts.tobytes(), seals.tally_place(number, trait))))


def _names(edit: Edit, first: int, last: int) -> None:
    query = select(subjects).where(subjects.c.id.between(first, last), subjects.c.mark.is_not(None))
    rows = []
    for number, mark, sealed in edit.connection.execute(query):
        name = edit.unsealed(sealed, name_place(mark), f"the name of subject {number}")
        rows.append({"number": number, "name": edit.seals.seal(name, name_place(mark))})
    if rows:
        edit.connection.execute(update(subjects).where(subjects.c.id == bindparam("number")), rows)


def _records(edit: Edit, first: int, last: int) -> None:
    query = sealed_rows(*records.c[SEALED_COLUMNS], records.c.id)
    rows = []
    for row in edit.connection.execute(query.where(records.c.id.between(first, last))).all():
        new = {"number": row.id}
        for column in SEALED_COLUMNS:
            sealed, place = getattr(row, column), record_place(row.mark, column, *row[2:5])
            new[column] = sealed and edit.seals.seal(edit.opened(row, column, sealed), place)
        rows.append(new)
    if rows:
        edit.connection.execute(update(records).where(records.c.id == bindparam("number")), rows)
