"""The experiments of Han et al. (Mathematics 9(22):2976, 2021), and one on fresh captures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from traitfuse.core.errors import BadInput
from traitfuse.core.progress import Progress, silent
from traitfuse.datasets import Dataset
from traitfuse.evaluation.report import Page
from traitfuse.matchers.associative_memory import FORMS
from traitfuse.reproduce.associative_memory import page
from traitfuse.reproduce.associative_memory.fresh import FRESH, Outcome, outcomes
from traitfuse.reproduce.associative_memory.page import tables
from traitfuse.reproduce.associative_memory.paper import USERS, example, experiments
from traitfuse.reproduce.associative_memory.people import read_people, recognizer_of, rejoined

__all__ = ["reproduce", "tables"]

SIZES = (1, 2, 5, 10, 20, 30, 50, 100)
USUAL_SIZE = 30
MAX_STRANGERS = 10


def reproduce(dataset: Dataset, out: Path, *, progress: Progress = silent) -> dict[str, Any]:
    """Write report.html and metrics.json into `out`. Gives what the second holds."""
    working = read_people(dataset, SIZES[-1] + MAX_STRANGERS, progress)
    people = {"published": rejoined(working, recognizer_of("published")), "working": working}
    most = len(working) - min(len(working) // 4, MAX_STRANGERS)
    usual = min(most, USUAL_SIZE)
    if not any(person.fresh for person in working[:usual]):
        raise BadInput(f"no user of {dataset.name} has a usable second capture")
    runs = [(form, size) for form in FORMS for size in sorted({min(s, most) for s in SIZES})]
    curve: list[Outcome] = []
    for done, (form, size) in enumerate(runs, 1):
        curve += outcomes(form, recognizer_of(form), people[form][:size], people[form][most:])
        progress("Recalling", done, len(runs))
    three, fourth = experiments(people["published"]), [o for o in curve if o.users == usual]
    rows = [each.row() for each in three] + [each.row() for each in fourth]
    figures = {
        "verdict": _verdict(rows[: len(three)], fourth),
        "data": dataset.name,
        "subjects": len(working),
        "rows": rows,
        "by_users": [{**vars(each), "error": each.error} for each in curve],
    }
    examples = {form: example(form, people[form][:usual]) for form in FORMS}
    sections = [
        *page.paper_sections(three),
        page.fresh_section(fourth, examples),
        page.users_section(curve),
    ]
    subtitle = f"{dataset.name}: {len(working)} of its {len(dataset.subjects)} subjects."
    report = Page(
        "Associative memory", str(figures["verdict"]), sections, [page.PERSONAL], subtitle
    )
    report.save(out, figures)
    return figures


def _verdict(three: Sequence[Mapping[str, Any]], fourth: Sequence[Outcome]) -> str:
    own, strangers, stolen = (f"{row['accepted']} of {row['attempts']}" for row in three)
    sentences = [
        f"With {USERS} users, the published form passes {own} enrolment pairs, {strangers} "
        f"strangers, and {stolen} stolen faces with a stranger's finger."
    ]
    for form in FORMS:
        kinds = {each.kind: each for each in fourth if each.form == form}
        fresh, others = kinds.pop(FRESH), kinds.values()
        sentences.append(
            f"With {fresh.users} users, the {form} form accepts {fresh.accepted} of "
            f"{fresh.attempts} fresh captures, and {sum(each.accepted for each in others)} of "
            f"{sum(each.attempts for each in others):,} attempts by impostors."
        )
    return " ".join([*sentences, "Neither form protects its templates."])
