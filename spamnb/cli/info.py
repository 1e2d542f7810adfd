"""spamnb info"""

import json
from typing import Any

import click

from spamnb.cli import options
from spamnb.jobs.describing import facts_about
from spamnb.printable import listed, printable
from spamnb.store.paths import model_path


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
    """Say what the model has learned, how it has done, and what would help it most.

    \b
    Example:
      spamnb info --top 10
    """
    facts = facts_about(model_path(model), top)
    if as_json:
        click.echo(json.dumps(facts))
        return
    for name, text in lines_of(facts).items():
        if text:
            click.echo(f"{name:9} {printable(text)}")
    if top:
        show_top_tokens(facts)


def lines_of(facts: dict[str, Any]) -> dict[str, str]:
    settings = {key: value for key, value in facts["settings"].items() if value is not None}
    base, record = settings.pop("base", ""), facts["track_record"]
    return {
        "model": facts["model"],
        "store": facts["store"] or "missing",
        "base": base,
        "fitted": facts["fitted"],
        "settings": " ".join(f"{k.replace('_', '-')}={v}".lower() for k, v in settings.items()),
        "learned": listed(facts["labels"]) + (", with the base's" if base else ""),
        "in doubt": f"{facts['doubted']:,}",
        "tokens": f"{facts['tokens']:,}" if "tokens" in facts else "",
        "columns": ", ".join(f"{name} ({kind})" for name, kind in facts.get("columns", {}).items()),
        "record": (
            f"in {record['days']} days, {record['sorted']:,} sorted as spam;"
            f" you rescued {record['rescued']:,} and had to junk {record['junked']:,}"
            if record and "tokens" in facts
            else ""
        ),
        "advice": facts["advice"],
    }


def show_top_tokens(facts: dict[str, Any]) -> None:
    from spamnb.cli.aligned import print_table
    from spamnb.cli.output import console

    for label in facts["labels"]:
        rows = [
            [f"{own['weight']:.2f}", printable(own["token"]), listed(own["held_by"])]
            for own in facts["top_tokens"]
            if own["label"] == label
        ]
        if rows:
            header = ["weight", "token", "held by"]
            print_table(console(), f"Toward {label}", header, rows, slice(1))
