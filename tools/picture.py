"""Draw the README's picture of `explain`, from the sample mail."""

import io
import sys
import tempfile
from pathlib import Path

from rich.console import Console

import spamnb
from spamnb.cli.explanation_view import Viewer
from spamnb.sources.reader import Reader

MESSAGE = "corpora/try/disguised.eml"

with tempfile.TemporaryDirectory() as scratch:
    model = Path(scratch, "model.joblib")
    with spamnb.learning(model) as learner:
        for label in ("spam", "ham"):
            learner.learn_all(Reader().messages(f"corpora/{label}.mbox", label))
    explanation = spamnb.Classifier.open(model).explain(Path(MESSAGE).read_bytes(), MESSAGE)

viewer = Viewer(top=4)
viewer.console = Console(
    file=io.StringIO(), record=True, force_terminal=True, width=92, markup=False, highlight=False
)
viewer.show(explanation)
picture = viewer.console.export_svg(title=f"spamnb explain --top 4 {MESSAGE}", unique_id="explain")
start, end = picture.index("@font-face"), picture.index(".explain-matrix")
sys.stdout.write(picture[:start] + picture[end:])  # without the fonts that it would fetch
