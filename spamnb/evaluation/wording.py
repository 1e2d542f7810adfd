"""The figures in words and rows, the same for the terminal and for the report."""

from typing import NamedTuple

from spamnb.evaluation.metrics import Figures
from spamnb.evaluation.protocols import REPLAY
from spamnb.message import HAM, SPAM
from spamnb.printable import printable

SHOWN_MISTAKES = 10


class Section(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    numbers: slice = slice(1, None)  # the columns to align on the right


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.2f}%"


def headline(figures: Figures) -> str:
    text = f"Tested {figures['messages']:,} messages ({figures['protocol']})."
    if figures["protocol"] == REPLAY:
        text += " The earliest fifth was only learned."
    if figures["left_out"]:
        text += f" Left out {figures['left_out']:,} that the model has learned."
    return text


def sections(figures: Figures) -> list[Section]:
    """The summary, and last the details: by threshold for a spam filter, and else by label."""
    confusion = figures["confusion"]
    found = [
        Section(
            "Verdicts",
            ["really", *(f"called {word}" for word in next(iter(confusion.values())))],
            [[name, *(f"{count:,}" for count in row.values())] for name, row in confusion.items()],
        ),
        Section("Figures", ["", "", ""], figure_rows(figures), slice(1, 2)),
        threshold_section(figures) if "thresholds" in figures else label_section(figures),
    ]
    return [
        section._replace(rows=[list(map(printable, row)) for row in section.rows])
        for section in found
    ]


def mistakes_title(figures: Figures) -> str:
    count, doubted = len(figures["mistakes"]), sum(own["doubted"] for own in figures["mistakes"])
    title = (
        f"The worst {SHOWN_MISTAKES} of {count:,} mistakes"
        if count > SHOWN_MISTAKES
        else "Mistakes"
    )
    return title + (f" ({doubted:,} with a label that is in doubt)" if doubted else "")


def mistake_rows(figures: Figures) -> list[list[str]]:
    """For each: its label, its verdict, the probability, its subject and its source."""
    return [
        [
            own["label"] + " (in doubt)" * own["doubted"],
            own["verdict"],
            f"{own['probability']:.4f}",
            printable(own["subject"]),
            printable(own["source"]),
        ]
        for own in figures["mistakes"][:SHOWN_MISTAKES]
    ]


def figure_rows(figures: Figures) -> list[list[str]]:
    rows = []
    if "thresholds" in figures:
        rows = [error_row(figures, "ham_lost", HAM), error_row(figures, "spam_missed", SPAM)]
    rows += [[key, percent(figures[key]), ""] for key in ("accuracy", "precision", "recall")]
    misranked = figures["misranked_percent"]
    share = "n/a" if misranked is None else f"{misranked:.3f}%"
    return [
        *rows,
        ["F1", percent(figures["f1"]), ""],
        ["misranked", share, "100% less the ROC area"],
    ]


def error_row(figures: Figures, key: str, label: str) -> list[str]:
    """Spam that was left in the inbox counts as lost ham, so those in doubt are named."""
    count, total = figures[key], figures["labels"][label]["messages"]
    low, high = map(percent, figures[f"{key}_interval"])
    detail = f"{count:,} of {total:,}; 95% interval {low} to {high}"
    if doubted := sum(own["doubted"] for own in figures["mistakes"] if own["label"] == label):
        detail += f"; {doubted:,} in doubt"
    return [key.replace("_", " "), percent(count / total if total else None), detail]


def threshold_section(figures: Figures) -> Section:
    rows = [
        [
            f"{row['threshold']:.12g}{' (now)' * (row['threshold'] == figures['spam_threshold'])}",
            f"{row['ham_lost']:,}",
            f"{row['spam_missed']:,}",
        ]
        for row in figures["thresholds"]
    ]
    return Section("Other thresholds", ["--spam-threshold", "ham lost", "spam missed"], rows)


def label_section(figures: Figures) -> Section:
    rows = [
        [
            name,
            f"{own['messages']:,}",
            *(percent(own[key]) for key in ("precision", "recall", "f1")),
        ]
        for name, own in figures["labels"].items()
    ]
    return Section("By label", ["label", "messages", "precision", "recall", "F1"], rows)


def threshold_advice(advice: Figures) -> str:
    goal = f"at most {100 * advice['rate']:g}% of ham"
    if advice["ham"] < advice["ham_needed"]:
        return (
            f"There is too little ham to tell which threshold loses {goal}:"
            f" that takes {advice['ham_needed']:,}, and {advice['ham']:,} were tested."
        )
    if advice["threshold"] is None:
        return f"No threshold loses {goal}; look for spam among the ham in the worst mistakes."
    return (
        f"To lose {goal}, with 95% confidence: `spamnb train --spam-threshold"
        f" {advice['threshold']:.13g}`. Here it loses {advice['ham_lost']:,} ham"
        f" and misses {advice['spam_missed']:,} spam."
    )
