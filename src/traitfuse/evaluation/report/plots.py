"""The report's plots. Each is drawn only when its page is saved."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from traitfuse.core.arrays import Floats
from traitfuse.metrics import Tally, error_curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# These are told apart by the colour-blind.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ("-", ":", "-.")
SET_STYLES = {"fused": ("black", "--"), "promised": ("grey", ":")}
DET_TICKS = (1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 0.5)
CURVE_STEPS = 200  # in a decade of either rate; more only make the files larger
HISTOGRAM_BINS = 80
MAX_LABEL = 40
STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # the first is embedded in a fifth of the time
    "font.size": 12,
}
FMR_LABEL = "False match rate, %"

_deviate = np.vectorize(NormalDist().inv_cdf, otypes=[float])


class Band(NamedTuple):
    """The interval of the FNMR at each of some FMRs."""

    fmr: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Plot:
    name: str
    """Also names its file."""
    caption: str
    across: str
    up: str
    draw: "Callable[[Axes], None]"

    def render(self) -> tuple[bytes, bytes]:
        """As SVG and as PDF."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        svg, pdf = io.BytesIO(), io.BytesIO()
        with rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # a name may be in any script
            figure = Figure(figsize=(5.2, 3.7))
            axes = figure.add_axes((0.18, 0.14, 0.79, 0.83), xlabel=self.across, ylabel=self.up)
            axes.grid(alpha=0.3)
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=10)
            self.draw(axes)
            if axes.get_legend_handles_labels()[0]:
                axes.legend(fontsize=10, edgecolor="none")
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(svg, format="svg", metadata=blank)
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return svg.getvalue(), pdf.getvalue()


def det(
    tallies: Mapping[str, Tally],
    bands: Mapping[str, Band] | None = None,
    *,
    name: str = "DET",
    caption: str = "Lower left is better. A line on the rim had no errors there.",
) -> Plot:
    """On normal deviate axes. Each starts just under one error, and a rate of 0 lies on the rim."""

    def draw(axes: "Axes") -> None:
        lows = _lowest_rates(tallies)

        def placed(rates: Floats, side: int) -> Floats:
            return np.asarray(_deviate(np.clip(rates, lows[side], 0.999)))

        for number, (label, tally) in enumerate(tallies.items()):
            fmr, fnmr = _thinned(tally, lows)
            colour = _line(axes, number, label, placed(fmr, 0), placed(fnmr, 1))
            if band := (bands or {}).get(label):
                edges = placed(band.fmr, 0), placed(band.low, 1), placed(band.high, 1)
                axes.fill_between(*edges, color=colour, alpha=0.15, linewidth=0)
        for axis, limit, low in zip((axes.xaxis, axes.yaxis), ("xlim", "ylim"), lows, strict=True):
            ticks = [tick for tick in DET_TICKS if tick > low]
            ticks = ticks[-1::-2] if len(ticks) > 7 else ticks
            axis.set_ticks(_deviate(ticks), [_plain(100 * tick) for tick in ticks], fontsize=10)
            axes.set(**{limit: (_deviate(low) - 0.05, 0.05)})

    return Plot(name, caption, FMR_LABEL, "False non-match rate, %", draw)


def roc(
    tallies: Mapping[str, Tally], *, name: str = "ROC", caption: str = "Upper left is better."
) -> Plot:
    def draw(axes: "Axes") -> None:
        lows = _lowest_rates(tallies)
        for number, (label, tally) in enumerate(tallies.items()):
            fmr, fnmr = _thinned(tally, lows)
            _line(axes, number, label, 100 * fmr, 100 * (1 - fnmr))
        axes.set_xscale("log")
        _decades(axes.xaxis)

    return Plot(name, caption, FMR_LABEL, "Genuine pairs accepted, %", draw)


def cmc(curves: Mapping[str, Floats], *, name: str = "CMC", caption: str = "") -> Plot:
    """From the share of mates found at rank 1, 2, and so on."""

    def draw(axes: "Axes") -> None:
        from matplotlib.ticker import MaxNLocator

        for number, (label, curve) in enumerate(curves.items()):
            _line(axes, number, label, np.arange(1.0, len(curve) + 1), 100 * curve, ".")
        low = min(axes.get_ylim()[0], 99)
        axes.set_ylim(low, 100 + 0.03 * (100 - low))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    return Plot(name, caption, "Rank", "Searches with the mate found, %", draw)


def lines(
    name: str,
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    across: str,
    up: str,
    *,
    caption: str = "",
    log: str = "",
    ticks: Sequence[str] = (),
) -> Plot:
    """Each series is its x and its y. `log` is "x", "y" or "xy". `ticks` name x = 0, 1, 2, …"""

    def draw(axes: "Axes") -> None:
        for number, (label, (x, y)) in enumerate(series.items()):
            _line(axes, number, label, np.asarray(x, float), np.asarray(y, float), ".")
        for letter in log:
            axes.set(**{f"{letter}scale": "log"})
            _decades(getattr(axes, f"{letter}axis"))
        if not (log or axes.dataLim.intervaly.any()):  # all are 0, and no rate is negative
            axes.set_ylim(-0.03, 1)
        if ticks:
            axes.set_xticks(range(len(ticks)), ticks)

    return Plot(name, caption, across, up, draw)


def histogram(
    name: str, tally: Tally, *, threshold: float | None = None, caption: str = ""
) -> Plot:
    """Genuine and impostor scores, without the failures."""

    def draw(axes: "Axes") -> None:
        acquired = np.isfinite(tally.scores)
        scores = tally.scores[acquired]
        low, high = (scores[0], scores[-1]) if len(scores) else (0, 0)
        margin = 0 if low < high else 0.5 + abs(low) / 100
        edges = np.linspace(low - margin, high + margin, min(HISTOGRAM_BINS, len(scores) + 1) + 1)
        for side, colour in (("impostor", COLOURS[1]), ("genuine", COLOURS[0])):
            heights, _ = np.histogram(scores, edges, weights=getattr(tally, side)[acquired])
            axes.stairs(heights, edges, fill=True, alpha=0.6, color=colour, label=side)
        if threshold is not None:
            label = f"score {threshold:g}"
            axes.axvline(threshold, color="black", linestyle="--", linewidth=1, label=label)
        axes.set(ylim=(0.5, 2 * max(tally.impostor.sum(), tally.genuine.sum(), 1)), yscale="log")
        _decades(axes.yaxis)

    return Plot(name, caption, "Score", "Pairs", draw)


def _lowest_rates(tallies: Mapping[str, Tally]) -> list[float]:
    return [
        min(0.4 / max(getattr(tally, side).sum() for tally in tallies.values()), 0.005)
        for side in ("impostor", "genuine")
    ]


def _thinned(tally: Tally, lows: Sequence[float]) -> Floats:
    """FMR and FNMR, without the points that lie too close to their neighbours to be seen."""
    rates = np.maximum(error_curve(tally)[1:], np.c_[lows])
    moved = np.diff(np.round(np.log10(rates) * CURVE_STEPS)).any(axis=0)
    return np.asarray(rates[:, np.r_[True, moved] | np.r_[moved, True]])


def _decades(axis: "Axis") -> None:
    from matplotlib.ticker import NullLocator

    axis.set_major_formatter(lambda value, _: _plain(value))
    axis.set_minor_locator(NullLocator())


def _plain(value: float) -> str:
    if value >= 1e6:
        return f"{value / 1e6:,.0f} M"
    return f"{value:,.10f}".rstrip("0").rstrip(".")


def _line(axes: "Axes", number: int, name: str, x: Floats, y: Floats, marker: str = "") -> str:
    """Gives the line's colour."""
    lap, place = divmod(number, len(COLOURS))
    colour, dashes = SET_STYLES.get(name, (COLOURS[place], DASHES[lap % len(DASHES)]))
    # The space keeps a name that starts with an underscore in the legend.
    label = f" {name}" if len(name) <= MAX_LABEL else f"…{name[-MAX_LABEL:]}"
    axes.plot(x, y, color=colour, linestyle=dashes, marker=marker, label=label)
    return colour
