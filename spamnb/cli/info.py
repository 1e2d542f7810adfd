"""spamnb info"""

import json
from datetime import datetime
from typing import Any

import click

from spamnb.bayes.model import Model, TopToken
from spamnb.bayes.token_model import TokenModel
from spamnb.classifying.classifier import Classifier
from spamnb.cli import options
from spamnb.cli.output import console, listed
from spamnb.errors import SpamnbError
from spamnb.printable import printable
from spamnb.store.model_file import FORMAT_VERSION
from spamnb.store.paths import has_store, model_path, store_path
from spamnb.training.session import open_store

PLENTY = 500
LOPSIDED = 5


@click.command()
@options.model
@options.as_json
@click.option(
    "--top",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="List the N most telling tokens (to 50).",
)
def info(model: str | None, as_json: bool, top: int) -> None:
    """Say what the model has learned, and what would help it most.

    \b
    Example:
      spamnb info --top 10
    """
    path = model_path(model)
    classifier = Classifier.open(path)
    saved = classifier.model
    by_label = {
        label: [token for token in saved.top_tokens if token.label == label][:top]
        for label in saved.labels
    }
    facts: dict[str, Any] = {
        "model": path,
        "store": store_path(path) if has_store(path) else None,
        "format_version": FORMAT_VERSION,
        "tokenizer_version": saved.tokenizer,
        "fitted": datetime.fromtimestamp(saved.fitted).astimezone().isoformat(timespec="seconds"),
        "settings": saved.settings._asdict(),
        "labels": saved.labels,
        **contents(saved),
        "advice": advice(classifier, path),
    }
    if top:
        facts["top_tokens"] = [token._asdict() for tokens in by_label.values() for token in tokens]
    if as_json:
        click.echo(json.dumps(facts))
    else:
        show(facts, by_label)


def contents(model: Model) -> dict[str, Any]:
    if isinstance(model.scorer, TokenModel):
        return {"tokens": len(model.scorer.hashes)}
    return {"columns": model.scorer.kinds}


def advice(classifier: Classifier, path: str) -> str:
    labels = classifier.model.labels
    if caveat := classifier.caveat():
        return caveat
    try:
        with open_store(path, writes=False) as store, store.transaction(writes=False):
            if store.revision != classifier.model.revision:
                return "run `spamnb train`: there are lessons that the model has not been fitted to"
    except SpamnbError as error:
        return f"it can classify, but not learn: {error}"
    fewest = min(labels, key=labels.__getitem__)
    if labels[fewest] < PLENTY or max(labels.values()) > LOPSIDED * labels[fewest]:
        return f"more {fewest} would help most"
    return "correct its mistakes as they come; `spamnb evaluate` lists the worst"


def show(facts: dict[str, Any], by_label: dict[str, list[TopToken]]) -> None:
    given = {key: value for key, value in facts["settings"].items() if value is not None}
    settings = (f"{key.replace('_', '-')}={value}".lower() for key, value in given.items())
    lines = {
        "model": facts["model"],
        "store": facts["store"] or "missing",
        "fitted": facts["fitted"],
        "settings": " ".join(settings),
        "learned": listed(facts["labels"]),
        "tokens": f"{facts['tokens']:,}" if "tokens" in facts else "",
        "columns": ", ".join(f"{name} ({kind})" for name, kind in facts.get("columns", {}).items()),
        "advice": facts["advice"],
    }
    for name, text in lines.items():
        if text:
            click.echo(f"{name:9} {printable(text)}")
    for label, tokens in by_label.items():
        if tokens:
            from spamnb.cli.aligned import print_table

            rows = [[f"{t.weight:.2f}", printable(t.token), listed(t.held_by)] for t in tokens]
            print_table(
                console(), f"Toward {label}", ["weight", "token", "held by"], rows, slice(1)
            )
