"""The report's pictures, as SVG. Only `evaluate --report` imports this, and matplotlib with it."""

import io
from collections.abc import Callable

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spamnb.bayes.token_model import probabilities
from spamnb.evaluation.metrics import figures_of, interval, lead_of
from spamnb.evaluation.protocols import Outcome
from spamnb.printable import printable

BLUE, ORANGE, GREY = "#1f6fb2", "#d9620f", "#888888"
MAX_CURVES = 8
SCORE_RANGE = 25
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def drawn(draw: Callable[[Axes], None]) -> str:
    with rc_context(STYLE):  # type: ignore[arg-type, unused-ignore]
        figure = Figure(figsize=(5.4, 3.8), layout="constrained")
        axes = figure.subplots()
        axes.grid(alpha=0.25)
        draw(axes)
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def percent_scale(axes: Axes, which: str, smallest: float) -> None:
    """Logarithmic, with a short linear stretch so that 0 is on it."""
    ticks = [0, *(tick for tick in (0.001, 0.01, 0.1, 1, 10, 100) if tick >= smallest or tick >= 1)]
    getattr(axes, f"set_{which}scale")("symlog", linthresh=ticks[1], linscale=0.5)
    getattr(axes, f"set_{which}ticks")(ticks, [f"{tick:g}%" for tick in ticks])
    getattr(axes, f"set_{which}lim")(-ticks[1] / 10, 100)


def roc(axes: Axes, outcome: Outcome) -> None:
    labels = [1] if outcome.is_about_spam else list(range(min(len(outcome.names), MAX_CURVES)))
    for label in labels:
        leads, is_own = lead_of(outcome, label), outcome.truth == label
        own, others = np.sort(leads[is_own]), np.sort(leads[~is_own])
        if len(own) and len(others):
            cuts = np.append(np.unique(leads), np.inf)
            wrongly = 100 * (1 - others.searchsorted(cuts) / len(others))
            missed = 100 * own.searchsorted(cuts) / len(own)
            name = "every threshold" if outcome.is_about_spam else printable(outcome.names[label])
            axes.plot(wrongly, missed, label=name)
    if outcome.is_about_spam:
        figures = figures_of(outcome)
        lost, missed = (
            100 * figures[mistake] / max(figures["labels"][name]["messages"], 1)
            for mistake, name in (("ham_lost", "ham"), ("spam_missed", "spam"))
        )
        axes.plot(lost, missed, "o", color=ORANGE, label="the verdicts", clip_on=False)
        axes.set(xlabel="ham lost", ylabel="spam missed")
    else:
        axes.set(xlabel="others given the label", ylabel="its own missed")
    for which in "xy":
        percent_scale(axes, which, 50 / len(outcome.truth))
    if axes.lines:
        axes.legend(frameon=False)


def distributions(axes: Axes, outcome: Outcome, thresholds: dict[str, float | None]) -> None:
    if outcome.is_about_spam:
        scores, is_second, names = lead_of(outcome, 1), outcome.truth == 1, outcome.names
        axes.set_xlabel("log odds of spam")
    else:
        scores = np.diff(np.sort(outcome.log_odds)[:, -2:]).sum(axis=1)
        is_second, names = outcome.verdicts != outcome.truth, ["right", "wrong"]
        axes.set_xlabel("log odds of the verdict over the runner-up")
    scores = np.clip(scores, -SCORE_RANGE, SCORE_RANGE)
    edges = np.histogram_bin_edges(scores, 40).tolist()
    for where, name, colour in zip((~is_second, is_second), names, (BLUE, ORANGE), strict=True):
        axes.hist(scores[where], edges, label=name, color=colour, alpha=0.65)
    for (name, chance), style in zip(thresholds.items(), (":", "--"), strict=True):
        if chance and chance < 1:
            label = f"{name} threshold, {chance:g}"
            axes.axvline(np.log(chance / (1 - chance)), color=GREY, linestyle=style, label=label)
    axes.set_yscale("symlog", linthresh=1)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set_ylabel("messages")
    axes.legend(frameon=False)


def calibration(axes: Axes, outcome: Outcome) -> None:
    chances = probabilities(outcome.log_odds)
    if outcome.is_about_spam:
        said, was = chances[:, 1], outcome.truth == 1
        axes.set(xlabel="probability of spam", ylabel="share that was spam")
    else:
        said, was = chances.max(axis=1), chances.argmax(axis=1) == outcome.truth
        axes.set(xlabel="probability of the verdict", ylabel="share that was right")
    axes.plot([0, 1], [0, 1], "--", color=GREY)
    bins = np.digitize(said, [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    for where in (bins == number for number in np.unique(bins)):
        low, high = interval(int(was[where].sum()), int(where.sum()))
        axes.vlines(said[where].mean(), low, high, color=BLUE)
        axes.plot(said[where].mean(), was[where].mean(), "o", color=BLUE)


def learning(axes: Axes, curve: dict[int, Outcome]) -> None:
    figures = list(map(figures_of, curve.values()))
    wrong = [100 * (1 - own["accuracy"]) for own in figures]
    misranked = [np.nan if own["roc_area"] is None else own["misranked_percent"] for own in figures]
    axes.plot(list(curve), wrong, "o-", color=BLUE, label="wrong verdicts")
    axes.plot(list(curve), misranked, "s-", color=ORANGE, label="misranked")
    axes.set_xscale("log")
    axes.set_xticks(list(curve), [f"{size:,}" for size in curve])
    axes.minorticks_off()
    percent_scale(axes, "y", 0.01)
    axes.set_xlabel("messages learned")
    axes.legend(frameon=False)
