"""Options that several commands share."""

import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import click

from spamnb.bayes.settings import FEATURE_KINDS, TEXT_KINDS

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]

PATH = click.Path(readable=False, allow_dash=True)  # for completion; the readers report errors


def together(*decorators: Decorator[Any]) -> Decorator[Any]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


model = click.option(
    "-m",
    "--model",
    type=PATH,
    help="The model file. Else $SPAMNB_MODEL, else ~/.local/share/spamnb/model.joblib.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done; change nothing.")
files_from = click.option(
    "--files-from",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Read paths from FILE, one a line.",
)
columns = together(
    click.option("--text-column", metavar="NAME", help="A table's text, by name or number."),
    click.option("--label-column", metavar="NAME", help="A table's label, by name or number."),
)
thresholds = together(
    click.option(
        "--spam-threshold", type=float, metavar="P", help="Spam from P up (at first 0.99)."
    ),
    click.option("--ham-threshold", type=float, metavar="P", help="Ham below P (at first 0.5)."),
)
settings = together(
    click.option(
        "--kind",
        type=click.Choice(TEXT_KINDS + FEATURE_KINDS),
        metavar="KIND",
        help="For text, multinomial (at first) or bernoulli; for tables of features, gaussian,"
        " categorical or mixed.",
    ),
    click.option("--alpha", type=float, metavar="A", help="Add A to every count (1 is Laplace)."),
    click.option("--m-estimate", type=float, metavar="M", help="Or share M among all the counts."),
    click.option("--plain/--no-plain", default=None, help="Use the textbook model of text."),
    thresholds,
)


def paths_in(listing: str) -> Iterator[str]:
    with open(
        sys.stdin.fileno() if listing == "-" else listing, "rb", closefd=listing != "-"
    ) as file:
        for line in file:
            if path := line.rstrip(b"\r\n").removeprefix(b"\xef\xbb\xbf").replace(b"\0", b" "):
                yield os.fsdecode(path)
