"""The report of an evaluation."""

from collections.abc import Mapping, Sequence

import numpy as np

from traitfuse import metrics
from traitfuse.evaluation import report, sections
from traitfuse.evaluation.report import Page, Picture, Section, Table, percent
from traitfuse.evaluation.sections import Figures, bounded
from traitfuse.evaluation.system import System
from traitfuse.gallery.decision import USUAL_THRESHOLD

USUAL_COLUMNS = ("FNMR at score 4", "FMR at score 4")


def evaluation_page(
    figures: Figures, systems: Mapping[str, System], thumbnails: Sequence[Picture]
) -> Page:
    rows = figures["systems"]
    tallies = {name: system.tally for name, system in systems.items() if system.measurable}
    gallery = "first capture" if figures["pairs"] == "all" else "first session"
    histograms = [
        report.histogram(f"Scores of {name}", tally, threshold=USUAL_THRESHOLD)
        for name, tally in tallies.items()
    ]
    meaning = "A score of 4 means that at most one stranger in 10,000 scores as high."
    parts = [
        Section("", [sections.rates_table("Error rates", rows, "Trait")]),
        sections.curves(systems, f"Later captures search each subject's {gallery}."),
        sections.open_set(rows),
        Section("Scores", [sections.separation(rows), *histograms], meaning),
        _promises(rows, tallies),
        _subsets(figures),
        _thefts(figures["stolen_trait"]),
        _quality(figures["by_quality"]),
        *(_column(name, groups) for name, groups in figures["by_column"].items()),
        _failures(figures["failures"]),
        Section("The worst pairs", thumbnails, "Pairs with a failed capture are left out."),
    ]
    verdict = (
        f"The equal error rate is {sections.eer_sentence(figures)}. At the default threshold of 4, "
        f"**{percent(figures['fnmr_at_score_4'])}** of {figures['genuine']:,} genuine pairs are "
        f"rejected, and **{percent(figures['fmr_at_score_4'])}** of {figures['impostor']:,} "
        "impostor pairs are accepted, where at most 0.01% is promised."
    )
    if figures["failed_images"]:
        verdict += " {failed_images:,} of {images:,} images failed.".format_map(figures)
    subtitle = (
        "Model {model}; {subjects:,} subjects; {captures:,} captures; {pairs} pairs, one capture "
        "against one, before the rule that two traits must each support a match."
    ).format_map(figures)
    private = ["This page holds biometric images, which are personal data."] if thumbnails else []
    return Page(figures["data"], verdict, parts, [*figures["notes"], *private], subtitle)


def _usual(row: Figures) -> list[str]:
    return [
        bounded(row["fnmr_at_score_4"], row["genuine"]),
        bounded(row["fmr_at_score_4"], row["impostor"]),
    ]


def _promises(rows: Mapping[str, Figures], tallies: Mapping[str, metrics.Tally]) -> Section:
    cells = [
        [name, *_usual(row), f"{row['failed_images']:,} of {row['images']:,}"]
        for name, row in rows.items()
    ]
    header = ["Trait", *USUAL_COLUMNS, "Failed images"]
    table = Table("At the default threshold", header, cells, "The promised FMR is 0.01%.")
    most = max(tally.pairs[1] for tally in tallies.values())
    scores = np.arange(0.25, max(np.log10(most), USUAL_THRESHOLD) + 0.25, 0.25)
    series = {}
    for name, tally in tallies.items():
        rates = np.array([metrics.rates_at(tally, score)[0] for score in scores])
        series[name] = scores[rates > 0], 100 * rates[rates > 0]
    series["promised"] = scores, 100 * 10**-scores
    caption = "A line under the grey one keeps the promise. It ends at its last false match."
    labels = "Threshold", "False match rate, %"
    plot = report.lines("Promised and measured FMR", series, *labels, caption=caption, log="y")
    return Section("Promised against measured FMR", [table, plot])


def _subsets(figures: Figures) -> Section:
    *traits, last = figures["systems"].items()
    rows = {**dict(traits), **figures["subsets"], last[0]: last[1]}
    cells = [
        [name, bounded(row["eer"], row["genuine"]), *_usual(row), percent(row["rank_1"])]
        for name, row in rows.items()
    ]
    table = Table("Subsets", ["Traits", "EER", *USUAL_COLUMNS, "Rank 1"], cells)
    return Section("Each subset of traits", [table] if traits else [])


def _thefts(thefts: Mapping[str, Figures]) -> Section:
    keys = "accepted", "accepted_on_score_alone"
    cells = [
        [trait, *(bounded(row[key], row["attempts"]) for key in keys), row["attempts"]]
        for trait, row in thefts.items()
    ]
    header = ["Stolen trait", "Accepted by default", "Accepted on the score alone", "Attempts"]
    text = (
        "A stranger presents one trait of the victim, from another capture, with their own other "
        "traits. By default, a gallery asks that two traits each support the match."
    )
    caption = "A gallery's further checks can only lower these rates."
    tables = [Table("Stolen trait", header, cells, caption)] if cells else []
    return Section("One stolen trait", tables, text)


def _quality(curves: Mapping[str, Figures]) -> Section:
    series = {
        trait: (100 * np.array(curve["discarded"]), 100 * np.array(curve["fnmr_at_score_4"]))
        for trait, curve in curves.items()
    }
    labels = "Poorest genuine pairs set aside, %", "FNMR at score 4, %"
    caption = "A falling line shows that the quality measure foresees rejections."
    plot = report.lines("Error against quality", series, *labels, caption=caption)
    return Section("Quality", [plot])


def _column(name: str, groups: Mapping[str, Figures]) -> Section:
    cells = [
        [value, bounded(row["eer"], row["genuine"]), *_usual(row), row["genuine"], row["impostor"]]
        for value, row in groups.items()
    ]
    header = [name, "EER", *USUAL_COLUMNS, "Genuine pairs", "Impostor pairs"]
    caption = "Each row counts the pairs whose two captures both have that value."
    return Section(f"By {name}", [Table(f"Rates by {name}", header, cells, caption)])


def _failures(failures: Sequence[Figures]) -> Section:
    cells = [[each[key] for key in ("subject", "part", "path", "reason")] for each in failures]
    table = Table("Failed images", ["Subject", "Part", "File", "Reason"], cells, words=True)
    return Section("Images that failed", [table] if cells else [])
