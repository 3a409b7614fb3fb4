"""The experiments of Wu et al. (CMES 140(1), 2024), each also on subjects not trained on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from traitfuse.core.errors import BadInput
from traitfuse.core.progress import Progress, silent
from traitfuse.datasets import Dataset
from traitfuse.reproduce.hand_network import page
from traitfuse.reproduce.hand_network.figures import Study, figures_of
from traitfuse.reproduce.hand_network.page import tables
from traitfuse.reproduce.hand_network.rows import ROWS, chosen
from traitfuse.reproduce.hand_network.running import Outcome, run
from traitfuse.reproduce.hand_network.split import Split
from traitfuse.training.networks import clear_checkpoints, processes

__all__ = ["reproduce", "tables"]

LONG = 60  # seconds; after such a row the report is brought up to date, in case of a kill


def reproduce(
    dataset: Dataset,
    out: Path,
    *,
    others: Sequence[Dataset] = (),
    rows: Sequence[str] | None = None,
    epochs: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write report.html and metrics.json, and give the second. Rates are fractions.

    Rows that `out` holds from these data are not run again. They are shown even if not asked for.
    """
    if processes() > 1:
        raise BadInput("the rows are timed, so `reproduce` runs in one process, without torchrun")
    wanted, notes = chosen(rows)
    lengths = {row.name: row.epochs(epochs) for row in wanted}
    datasets = [dataset, *others]
    distinct = len({each.name for each in datasets}) == len(datasets)
    names = [d.name if distinct else f"{d.name} ({k})" for k, d in enumerate(datasets, 1)]
    splits = [Split.of(*each, progress) for each in zip(datasets, names, strict=True)]

    def report() -> dict[str, Any]:
        studies = [Study(split, _finished(out, split, lengths)) for split in splits]
        figures = figures_of(studies) | {"notes": notes}
        page.of(studies, figures, notes).save(out, figures)
        return figures

    for row in wanted:
        for split in splits:
            path = out / "rows" / f"{split.mark}_{row.name}_{lengths[row.name]:05}.npz"
            if path.exists() or not split.suits(row):
                continue
            checkpoints = path.with_suffix(".checkpoints")
            try:
                outcome = run(row, split, lengths[row.name], checkpoints, progress)
            except BadInput as cause:
                if rows is not None or not row.recipe:
                    raise
                notes.append(f"The row {row.name} cannot be run on {split.name}: {cause}.")
                continue
            outcome.save(path)
            clear_checkpoints(checkpoints)
            if outcome.seconds > LONG:
                report()
    return report()


def _finished(out: Path, split: Split, lengths: dict[str, int]) -> dict[str, Outcome]:
    """A row at the epochs that were asked for, or else at the most that it has had."""
    outcomes = {}
    for name in ROWS:
        epochs = f"{lengths[name]:05}" if name in lengths else "*"
        if path := max((out / "rows").glob(f"{split.mark}_{name}_{epochs}.npz"), default=None):
            outcomes[name] = Outcome.open(path)
    return outcomes
