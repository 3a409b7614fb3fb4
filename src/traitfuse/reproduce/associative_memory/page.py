"""The experiments as a report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from traitfuse.evaluation.report import Picture, Plot, Section, Table, lines, percent
from traitfuse.matchers.associative_memory import FORMS
from traitfuse.matchers.associative_memory.bits import picture
from traitfuse.reproduce.associative_memory.fresh import FRESH, KINDS, Outcome
from traitfuse.reproduce.associative_memory.paper import USERS, Attempt, Experiment

PERSONAL = (
    "The pictures are made from people's faces and fingerprints. They are personal data: keep and "
    "share this report as you would the images."
)
ORDER = "Each picture shows the face's cue, the recalled print and the presented one."
HEIGHT, GAP, GREY = 240, 12, 190  # px of a pattern at least, px between two, and the shade there


def tables(figures: Mapping[str, Any]) -> list[Table]:
    """The paper's three experiments. The verdict tells of the fourth."""
    return [_paper_table([row for row in figures["rows"] if row["published"]])]


def paper_sections(experiments: Sequence[Experiment]) -> list[Section]:
    table = _paper_table([experiment.row() for experiment in experiments])
    return [Section("", [table])] + [
        Section(each.name, [_picture(attempt) for attempt in each.attempts[:USERS]], ORDER)
        for each in experiments
    ]


def fresh_section(outcomes: Sequence[Outcome], examples: Mapping[str, Attempt]) -> Section:
    pictures = [
        _picture(attempt, f"{form.capitalize()} form") for form, attempt in examples.items()
    ]
    text = (
        f"{outcomes[0].users} users claim their own names with fresh captures, and strangers claim "
        "them too, alone or with one of the user's traits. The decisions are a gallery's, with its "
        f"default settings. {ORDER}"
    )
    return Section("4. Fresh captures", [_counts("Fresh captures", outcomes), *pictures], text)


def users_section(outcomes: Sequence[Outcome]) -> Section:
    def plot(form: str) -> Plot:
        series = {}
        for kind in KINDS:
            own = [each for each in outcomes if (each.form, each.kind) == (form, kind)]
            label = f"{kind} {'rejected' if kind == FRESH else 'accepted'}"
            series[label] = [each.users for each in own], [100 * each.error for each in own]
        name = f"{form.capitalize()} form"
        return lines(name, series, "Users enrolled", "Errors, %", caption=name)

    table = _counts("Errors by number of users", outcomes)
    return Section("Errors against the number of users", [table, *map(plot, FORMS)])


def _paper_table(rows: Sequence[Mapping[str, Any]]) -> Table:
    return Table(
        "The paper's experiments",
        ["Experiment", "Attempts", "Passed", "Pass rates", "Published: passed", "Pass rates"],
        [_beside_published(row) for row in rows],
        "The pass rate is the share of pixels in which the recalled and the presented print agree. "
        "Above 90% passes. Experiment 1 presents the enrolment images again.",
    )


def _beside_published(row: Mapping[str, Any]) -> list[Any]:
    def span(figures: Mapping[str, float]) -> str | None:
        ends = [figures.get(f"{end}_pass_rate") for end in ("lowest", "highest")]
        return " to ".join(f"{end:.2%}" for end in ends) if all(ends) else None

    theirs = row["published"]
    passed = percent(row["acceptance"]), percent(theirs["acceptance"])
    return [row["name"], row["attempts"], passed[0], span(row), passed[1], span(theirs)]


def _counts(name: str, outcomes: Sequence[Outcome]) -> Table:
    """A row for each form and number of users."""
    rows: dict[tuple[str, int], list[str]] = {}
    for each in outcomes:
        cell = f"{each.accepted} ({each.by_memory_alone}) of {each.attempts}"
        rows.setdefault((each.form, each.users), []).append(cell)
    return Table(
        name,
        ["Form", "Users", *map(str.capitalize, KINDS)],
        [[*key, *cells] for key, cells in rows.items()],
        "Attempts accepted. In brackets: by the memory alone, before the rule that each trait must "
        "support the match.",
    )


def _picture(attempt: Attempt, form: str = "") -> Picture:
    panels = []
    for pattern in attempt.patterns:
        zoom = -(-HEIGHT // len(pattern))
        panels.append(picture(pattern).repeat(zoom, axis=0).repeat(zoom, axis=1))
    height = max(map(len, panels)) + GAP
    framed = [
        np.pad(panel, ((GAP, height - len(panel)), (GAP, GAP)), constant_values=GREY)
        for panel in panels
    ]
    rate = form or f"Pass rate {percent(attempt.pass_rate)}"
    return Picture(f"{rate}: face of {attempt.face}, finger of {attempt.finger}", np.hstack(framed))
