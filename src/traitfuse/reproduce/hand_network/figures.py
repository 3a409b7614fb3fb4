"""From a row's scores to its figures."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from traitfuse.core.arrays import Floats
from traitfuse.evaluation.report import percent
from traitfuse.metrics import Tally, eer
from traitfuse.reproduce.hand_network.rows import PUBLISHED, ROWS, USUAL_MIX
from traitfuse.reproduce.hand_network.running import Outcome
from traitfuse.reproduce.hand_network.split import Split

RECALLS = np.linspace(0, 1, 101)[1:]


class Study(NamedTuple):
    split: Split
    outcomes: Mapping[str, Outcome]
    """Of the rows that are finished."""


def trained_tally(outcome: Outcome) -> Tally:
    """Each validation capture against each subject."""
    mates = outcome.labels[:, None] == np.arange(outcome.scores.shape[1])
    return Tally.of(outcome.scores[mates], outcome.scores[~mates])


def macro_precision(outcome: Outcome) -> Floats:
    """At each of `RECALLS`, the mean over the subjects of each one's precision against the rest."""
    curves = []
    for subject, scores in enumerate(outcome.scores.T):
        own = np.sort(scores[outcome.labels == subject])[::-1]
        thresholds = own[np.ceil(RECALLS * len(own) - 1e-9).astype(int) - 1]
        right, found = (len(s) - np.searchsorted(np.sort(s), thresholds) for s in (own, scores))
        curves.append(right / found)
    return np.asarray(np.mean(curves, axis=0))


def figures_of(studies: Sequence[Study]) -> dict[str, Any]:
    rows = [_row(study, name) for study in studies for name in study.outcomes]
    data = [
        {
            "name": split.name,
            "traits": split.traits,
            "subjects": len(split.subjects),
            "unseen_subjects": len(split.subjects) - split.seen,
            "captures_left_out": split.left_out,
            "not_run": [n for n, row in ROWS.items() if n not in outcomes and split.suits(row)],
        }
        for split, outcomes in studies
    ]
    verdict = " ".join(_verdict(study.split.name, rows) for study in studies)
    return {"verdict": verdict, "data": data, "rows": rows, "published": PUBLISHED}


def _row(study: Study, name: str) -> dict[str, Any]:
    (split, outcomes), outcome = study, study.outcomes[name]
    unseen = outcomes.get("proposed" if name == "protocol" else name)
    unseen = unseen if unseen and unseen.epochs == outcome.epochs else None
    mix = split.name.upper() if split.name.upper() in PUBLISHED else USUAL_MIX
    own = outcome.scores[np.arange(len(outcome.labels)), outcome.labels]
    row = {
        "name": name,
        "title": ROWS[name].title,
        "data": split.name,
        "traits": split.traits[: ROWS[name].traits],
        "subjects": outcome.scores.shape[1],
        "epochs": outcome.epochs,
        "accuracy": float(np.mean((outcome.scores >= own[:, None]).sum(axis=1) == 1)),
        "macro_precision": float(macro_precision(outcome).mean()),
        "eer": eer(trained_tally(outcome)),
        "unseen_eer": eer(Tally.of(unseen.genuine, unseen.impostor)) if unseen else None,
        "parameters": outcome.parameters,
        "seconds": outcome.seconds,
        "device": outcome.device,
        "published": {"eer": None},
    }
    if name in ("protocol", "proposed"):
        row["published"] = {"eer": PUBLISHED[mix], "mix": mix}
    kinds = "training_loss", "training_accuracy", "validation_loss", "validation_accuracy"
    return row | {"curves": dict(zip(kinds, outcome.curves.T.tolist(), strict=True))}


def _verdict(data: str, rows: Sequence[Mapping[str, Any]]) -> str:
    own, sentences = {row["name"]: row for row in rows if row["data"] == data}, []
    if row := own.get("protocol"):
        sentences.append(
            f"By the paper's protocol, which tests the subjects that it trained on, the EER is "
            f"{percent(row['eer'])}, against {percent(row['published']['eer'])} published for "
            f"{row['published']['mix']}."
        )
    told = {
        "proposed": "as published",
        "hand-network": "with the recipe hand-network",
        "default": "with the default recipe",
    }
    if unseen := [f"{percent(own[n]['unseen_eer'])} {told[n]}" for n in told if n in own]:
        sentences.append(f"On unseen subjects, the EER is {', '.join(unseen)}.")
    return " ".join([f"{data}: {len(own)} of the rows are finished.", *sentences])
