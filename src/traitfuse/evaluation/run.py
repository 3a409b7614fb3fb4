"""An evaluation from start to finish."""

import numpy as np

from traitfuse.core.arrays import Array
from traitfuse.core.compute import PROBES_A_TASK
from traitfuse.core.errors import BadInput
from traitfuse.core.files import PathLike
from traitfuse.core.progress import Progress, silent
from traitfuse.core.spreading import Spreader, spread
from traitfuse.datasets import Dataset
from traitfuse.datasets.dataset import name_mark
from traitfuse.evaluation.acquiring import templates_of
from traitfuse.evaluation.findings import Findings
from traitfuse.evaluation.protocol import Protocol
from traitfuse.evaluation.result import Evaluation, ScoreMatrix
from traitfuse.evaluation.scoring import Scorer
from traitfuse.recognizer import Recipe, Recognizer
from traitfuse.training import halves, train

SCORES_A_TASK = 2**23  # over all slots and subsets; a few tasks' worth are in memory at once
MIN_PROBES_A_TASK = 4


def evaluate(
    data: PathLike | Dataset,
    *,
    recipe: PathLike | Recipe | None = None,
    model: PathLike | Recognizer | None = None,
    pairs: str | None = None,
    keep_scores: bool = False,
    closed_set: bool = False,
    cache: PathLike | None = None,
    thumbnails: bool = False,
    cluster: Spreader | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Compare captures one with one, by the code that a gallery uses.

    `pairs` is "all" or "cross-session", the default where there are several sessions. A recipe that
    needs training gets a random half of the subjects. A model is refused on subjects that it was
    trained on, unless `closed_set` says that this is meant. `cache` is a folder that keeps sealed
    templates between runs. `thumbnails` puts the images of the worst pairs in the report. A
    `cluster` reads the images and scores the pairs.
    """
    dataset, notes = Dataset.open(data), []
    if recipe is not None and model is not None:
        raise BadInput("give a recipe or a model, not both: a model holds its recipe")
    recognizer = Recognizer.open(model) if recipe is None else Recognizer.of(recipe, dataset.slots)
    if recipe is not None and recognizer.needs_training:
        fitted, tested = (dataset.subjects,) * 2 if closed_set else halves(dataset.subjects)
        try:
            recognizer = train(dataset.only(fitted), recipe=recipe, progress=progress)
        except BadInput as cause:
            share = f"{len(fitted)} of the {len(dataset.subjects)} subjects"
            raise BadInput(f"{cause}. This evaluation trains on {share}") from None
        dataset = dataset.only(tested)
        split = f"Trained on {len(fitted)} subjects, and tested on the other {len(tested)}."
        notes.append(
            "Closed set: trained and tested on the same subjects." if closed_set else split
        )
    else:
        notes += _overlap(recognizer, dataset, closed_set)
    protocol = Protocol.of(dataset, pairs)
    if recognizer.collective and protocol.pairs == "all":
        raise BadInput(
            f"{recognizer.name} enrols everyone at once, so it needs cross-session pairs"
        )
    templates = templates_of(recognizer, protocol.captures, cache, progress, cluster)
    subjects = [capture.subject for capture in protocol.captures]
    recognizer = recognizer.among(templates.stack.between(0, protocol.enrolled), subjects)
    scorer = Scorer(recognizer, protocol, templates)
    findings = Findings(scorer, thumbnails)
    kept = _compare(scorer, findings, keep_scores, progress, cluster)
    systems, subsets = findings.systems()
    if not list(systems.values())[-1].measurable:
        raise BadInput(
            "no two captures of a subject, or of two subjects, share a trait and position"
        )
    return Evaluation(
        dataset.name,
        recognizer.name,
        protocol.pairs,
        len(dataset.subjects),
        len(dataset.captures),
        systems,
        subsets,
        findings.breakdowns(),
        templates.failures,
        notes,
        findings.worst.pictures() if findings.worst else [],
        *kept,
    )


def _overlap(recognizer: Recognizer, dataset: Dataset, closed_set: bool) -> list[str]:
    """Refuse subjects that the model was trained on, or give the note that owns up to them."""
    marks = recognizer.trained_on
    if seen := {c.subject for c in dataset.captures if marks and not marks.isdisjoint(c.marks())}:
        if not closed_set:
            raise BadInput(
                f"the model was trained on {len(seen)} of these subjects, such as {min(seen)!r}; "
                "test it on others, or ask for a closed-set figure (--closed-set)"
            )
        return [f"Closed set: the model was trained on {len(seen)} of these subjects."]
    named = sum(name_mark(subject) in marks for subject in dataset.subjects)
    doubt = (
        "had the same names in the training data. If they are the same people, this is a closed set"
    )
    return [f"{named} of these subjects {doubt}."] if named else []


def _compare(
    scorer: Scorer, findings: Findings, keep: bool, progress: Progress, cluster: Spreader | None
) -> tuple[ScoreMatrix, Array] | tuple[None, None]:
    """Hand every tile to `findings`. Gives the kept scores, and which pairs were tried."""
    protocol = scorer.protocol
    probes, references = protocol.probes, protocol.references
    fitting = SCORES_A_TASK // (len(references) * (len(scorer.slots) + len(scorer.subsets)))
    step = min(PROBES_A_TASK, max(fitting, MIN_PROBES_A_TASK))
    tasks = [probes[k : k + step] for k in range(0, len(probes), step)]
    work = np.cumsum([len(rows) * min(rows.stop, len(references)) for rows in tasks]).tolist()
    shape = (len(probes), len(references)) if keep else (0, 0)
    scores, tried = np.full(shape, np.nan, np.float32), np.zeros(shape, bool)
    for done, tile in zip(work, spread(scorer.score, tasks, cluster), strict=True):
        findings.add(tile)
        if keep:
            first, (rows, columns) = tile.rows.start - probes.start, tile.genuine.shape
            place = np.s_[first : first + rows, :columns]
            scores[place], tried[place] = tile.overall.scores, tile.overall.tried
        progress("Comparing", done, work[-1])
    names = [[protocol.captures[k].name for k in side] for side in (probes, references)]
    return (ScoreMatrix(names[0], names[1], scores), tried) if keep else (None, None)
