"""The rows as tables and plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from traitfuse.evaluation.report import Page, Plot, Section, Table, lines, percent, roc
from traitfuse.evaluation.report.tables import Cell
from traitfuse.metrics import Tally
from traitfuse.reproduce.hand_network.figures import RECALLS, Study, macro_precision, trained_tally
from traitfuse.reproduce.hand_network.rows import PUBLISHED, ROWS, TABLES

HEADER = (
    *("Row", "Subjects", "Epochs", "Accuracy", "Macro precision", "EER", "Published EER"),
    *("Unseen EER", "Parameters", "Training, s"),
)
CURVES = "training loss", "training accuracy", "validation loss", "validation accuracy"
PROTOCOL = (
    "Accuracy, precision and EER are closed-set: the validation captures are of the subjects that "
    "were trained on. The unseen EER compares the last quarter of the subjects one capture with "
    "one, across sessions if there are several. Only the row for all subjects trains on them, and "
    "its unseen EER is that of the row Proposed."
)


def tables(figures: Mapping[str, Any]) -> list[Table]:
    """Those that have a finished row, and for several data sets one that sets them side by side."""
    own = [_table(figures, data, kind) for data in figures["data"] for kind in TABLES]
    return [*_side_by_side(figures), *filter(None, own)]


def of(studies: Sequence[Study], figures: Mapping[str, Any], notes: Sequence[str]) -> Page:
    published = Table(
        "Published",
        ["Network", *PUBLISHED],
        [["Proposed", *map(percent, PUBLISHED.values())]],
        "The paper's EERs on its four mixes of databases. Its other rows' figures are not at hand.",
    )
    sections, notes = [Section("", [*_side_by_side(figures), published], PROTOCOL)], list(notes)
    for study, data in zip(studies, figures["data"], strict=True):
        for kind in TABLES:
            if table := _table(figures, data, kind):
                sections.append(Section(table.name, [table, *_plots(study, kind, table.name)]))
        if data["not_run"]:
            notes.append(f"Not run on {data['name']}: {', '.join(data['not_run'])}.")
        if left_out := data["captures_left_out"]:
            notes.append(f"{left_out} captures of {data['name']} lack a part or a mate.")
    subtitle = "; ".join("{name}: {subjects} subjects".format_map(own) for own in figures["data"])
    return Page("The hand-fusion network", figures["verdict"], sections, notes, subtitle)


def _table(figures: Mapping[str, Any], data: Mapping[str, Any], kind: str) -> Table | None:
    title, names = TABLES[kind]
    rows = {row["name"]: row for row in figures["rows"] if row["data"] == data["name"]}
    finished = [rows[name] for name in names if name in rows]
    if kind != "recipes":
        finished = finished if set(names) & set(rows) - {"proposed"} else []
    cells: list[list[Cell]] = [
        [
            " + ".join(row["traits"]) if kind == "traits" else row["title"],
            row["subjects"],
            row["epochs"] or None,
            *(percent(row[key]) for key in ("accuracy", "macro_precision", "eer")),
            percent(row["published"]["eer"]),
            percent(row["unseen_eer"]),
            row["parameters"] or None,
            round(row["seconds"]) if row["epochs"] else None,
        ]
        for row in finished
    ]
    lacking = ", ".join(name for name in names if name in data["not_run"])
    caption = f"Not run: {lacking}." if lacking else ""
    return Table(f"{title}, {data['name']}", HEADER, cells, caption) if cells else None


def _side_by_side(figures: Mapping[str, Any]) -> list[Table]:
    names = [data["name"] for data in figures["data"]]
    rows = {(row["name"], row["data"]): row for row in figures["rows"]}
    kinds = {"eer": "EER", "unseen_eer": "unseen EER"}
    cells = [
        [
            row.title,
            *(percent(rows.get((row.name, n), {}).get(key)) for key in kinds for n in names),
        ]
        for row in ROWS.values()
        if any((row.name, name) in rows for name in names)
    ]
    header = ["Row", *(f"{name}: {kind}" for kind in kinds.values() for name in names)]
    return [Table("Side by side", header, cells)] if len(names) > 1 else []


def _plots(study: Study, kind: str, name: str) -> list[Plot]:
    own = {ROWS[n].title: study.outcomes[n] for n in TABLES[kind][1] if n in study.outcomes}
    plots = []
    for column, up in enumerate(("Loss", "Accuracy, %") * 2):
        curve, factor = CURVES[column], (1, 100)[column % 2]
        series = {
            title: (np.arange(1, each.epochs + 1), factor * each.curves[:, column])
            for title, each in own.items()
            if len(each.curves)
        }
        if series:
            plots.append(lines(f"{name}: {curve}", series, "Epoch", up))
    precisions = {title: (100 * RECALLS, 100 * macro_precision(o)) for title, o in own.items()}
    caption = "With one validation capture for each subject, it is flat."
    plots.append(
        lines(f"{name}: macro PR", precisions, "Recall, %", "Precision, %", caption=caption)
    )
    trained = {title: trained_tally(each) for title, each in own.items()}
    plots.append(roc(trained, name=f"{name}: closed-set ROC"))
    if unseen := {t: Tally.of(o.genuine, o.impostor) for t, o in own.items() if len(o.genuine)}:
        plots.append(roc(unseen, name=f"{name}: ROC of unseen subjects"))
    return plots
