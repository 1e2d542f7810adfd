"""Options that several commands share."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from spamnb.bayes.settings import FEATURE_KINDS, TEXT_KINDS, NewSettings
from spamnb.errors import DataError
from spamnb.notes import note
from spamnb.rights import check_listed, open_as_owner

if TYPE_CHECKING:
    from spamnb.sources.reader import Reader

Decorator = Callable[[Callable[..., Any]], Any]

PATH = click.Path(readable=False, allow_dash=True)  # for completion; the readers report errors


def not_empty(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    """For an option where an unset variable of the shell would quietly mean something else."""
    if value == "":
        raise click.BadParameter("it is empty; give a value, or leave the option out.")
    return value


def days(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text):
        raise click.BadParameter("give a number of days, such as 90.")
    return float(text)


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def as_one(name: str, kind: Any) -> Decorator:
    """Give the command one named tuple, in place of the options that are its fields."""

    def apply(command: Callable[..., Any]) -> Any:
        @wraps(command)
        def call(**values: Any) -> Any:
            fields = {field: values.pop(field) for field in kind._fields if field in values}
            return command(**values, **{name: kind(**fields)})

        return call

    return apply


model = click.option(
    "-m",
    "--model",
    type=PATH,
    callback=not_empty,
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
login = together(
    click.option(
        "--password-command",
        metavar="CMD",
        help="It prints the IMAP password. Else $SPAMNB_PASSWORD, else a prompt.",
    ),
    click.option("--oauth", is_flag=True, help="The password is an OAuth access token."),
)
account = together(
    click.option("--junk", multiple=True, metavar="NAME", help="The junk folder, or Gmail label."),
    click.option(
        "--exclude", multiple=True, metavar="NAME", help="A folder or label to leave out."
    ),
    click.option(
        "--since",
        type=click.DateTime(["%Y-%m-%d", "%Y-%m", "%Y"]),
        metavar="DATE",
        help="Leave out mail from before DATE, such as 2026-01-31.",
    ),
)
expire = click.option(
    "--expire",
    type=days,
    metavar="DAYS",
    help="Forget mail that has been gone from the account this long.",
)
targets = together(
    click.option("--to", metavar="FOLDER", help="The junk folder, by its name or its path."),
    click.option("--unsure-to", metavar="FOLDER", help="Move unsure mail to this folder."),
)
thresholds = together(
    click.option(
        "--spam-threshold", type=float, metavar="P", help="Spam from P up (at first 0.99)."
    ),
    click.option("--ham-threshold", type=float, metavar="P", help="Ham below P (at first 0.5)."),
)
settings = together(
    thresholds,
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
    as_one("settings", NewSettings),
)


def sources_among(named: tuple[str, ...], listings: tuple[str, ...]) -> Iterable[str]:
    """Those of `classify` and `explain`. With none, standard input."""
    if named or listings:
        return chain(named, *map(paths_in, listings))
    if os.isatty(0):
        note("reading standard input; end it with Ctrl-D, or name a file")
    return ["-"]


def reader_of_sources(fail: Callable[[Any], None], command: str | None, oauth: bool) -> "Reader":
    """For `classify` and `explain`. Its connections to servers end with the command."""
    from spamnb.accounts.account import Login
    from spamnb.accounts.opening import reading_servers
    from spamnb.sources.reader import Reader

    reader = Reader(note, fail)
    click.get_current_context().with_resource(reading_servers(reader, Login(command, oauth)))
    return reader


def paths_in(listing: str) -> Iterator[str]:
    from spamnb.sources.opening import address_of, owner_of_list

    with (
        open(sys.stdin.fileno(), "rb", closefd=False)
        if listing == "-"
        else open(listing, "rb", opener=open_as_owner)
    ) as file:
        owner = owner_of_list(listing)
        for line in file:
            if b"\0" in line:
                raise DataError(
                    "the list after --files-from holds a NUL, as from `find -print0` or UTF-16;"
                    " give one path a line, in UTF-8"
                )
            if path := line.rstrip(b"\r\n").removeprefix(b"\xef\xbb\xbf"):
                check_listed(address_of(os.fsdecode(path)).path, listing, owner)
                yield os.fsdecode(path)
