"""The evaluation as one HTML page that needs no other file."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from html import escape

from matplotlib.axes import Axes

from spamnb.evaluation import plots, wording
from spamnb.evaluation.metrics import Figures
from spamnb.evaluation.protocols import learning_curve
from spamnb.evaluation.run import Evaluation
from spamnb.printable import printable

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>spamnb evaluation</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 72em; margin: 2em auto; }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26em, 100%), 1fr)); }
h1, body > p, section { padding: 0 1em; }
h1 { font-size: 1.6em; padding: 0 .625em; }
h2 { font-size: 1.1em; margin: 1.4em 0 .3em; }
section p { color: #555; margin: 0 0 .5em; }
.wide { grid-column: 1 / -1; overflow-wrap: break-word; overflow-x: auto; }
svg { width: 100%; height: auto; }
table { border-collapse: collapse; }
th, td { text-align: left; padding: .2em .9em .2em 0; border-bottom: 1px solid #e4e4e4; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
</style>
<h1>spamnb evaluation</h1>
"""


def page(figures: Figures, evaluation: Evaluation, model: str) -> str:
    outcome, curve = evaluation.outcome, learning_curve(evaluation.data)
    thresholds = {name: figures.get(f"{name}_threshold") for name in ("ham", "spam")}
    pictures: list[tuple[str, str, Callable[[Axes], None]]] = [
        (
            "ROC curve",
            "The nearer the lower left, the better.",
            partial(plots.roc, outcome=outcome),
        ),
        (
            "Score distributions",
            "Mistakes are where the two overlap.",
            partial(plots.distributions, outcome=outcome, thresholds=thresholds),
        ),
        (
            "Calibration",
            "Honest probabilities lie on the dashed line.",
            partial(plots.calibration, outcome=outcome),
        ),
    ]
    if curve:
        hint = "If it still falls at the right, more training will help."
        pictures.append(("Learning curve", hint, partial(plots.learning, curve=curve)))
    lines = [f"For {printable(model)}, on {datetime.now():%Y-%m-%d}.", wording.headline(figures)]
    if "max_ham_lost" in figures:
        lines.append(wording.threshold_advice(figures["max_ham_lost"]))
    *summary, details = map(table, wording.sections(figures))
    if rows := wording.mistake_rows(figures):
        header = ["really", "called", "probability", "subject", "source"]
        title = wording.mistakes_title(figures)
        details += "\n" + table(wording.Section(title, header, rows, slice(2, 3)))
    drawings = [
        f"<section><h2>{title}</h2><p>{hint}</p>{plots.drawn(draw)}</section>"
        for title, hint, draw in pictures
    ]
    introduction = [f"<p>{escape(line)}</p>" for line in lines]
    return "\n".join(
        [HEAD, *introduction, "<main>", *summary, *drawings, details, "</main></html>"]
    )


def table(section: wording.Section) -> str:
    numbers = range(len(section.header))[section.numbers]

    def row(cells: list[str], tag: str) -> str:
        classes = (" class=number" if column in numbers else "" for column in range(len(cells)))
        pairs = zip(classes, map(escape, cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>"

    header = row(section.header, "th") if any(section.header) else ""
    body = "\n".join(row(cells, "td") for cells in section.rows)
    wide = " class=wide" if len(section.header) > 4 else ""
    return f"<section{wide}><h2>{section.title}</h2><table>{header}{body}</table></section>"
