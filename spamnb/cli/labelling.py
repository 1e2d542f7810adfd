"""The labelled sources of `train` and `evaluate`.

One --spam labels every path after it, as a shell gives them for `junk/*.eml`, which click alone
cannot do.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import click

from spamnb.cli import options
from spamnb.errors import UsageError
from spamnb.jobs.teaching import Given, Listed

LABELLING = ("--spam", "--ham", "--forget")
LISTING = "\n"  # marks a --files-from file among the paths
# The help lists the options under these headings. The rest are for every day, and come first.
HEADINGS = {
    "Whole accounts": "maildir imap junk exclude since expire password_command oauth",
    "Other sources": "attached files_from label text_column label_column",
    "Settings, which stay with a trained model": "spam_threshold ham_threshold base",
    "Textbook models": "kind plain alpha m_estimate",
}

sources = options.together(
    click.argument("labelled", nargs=-1, type=options.PATH, metavar="[LABELLED]..."),
    click.option("--spam", multiple=True, type=options.PATH, metavar="SRC...", help="Junk mail."),
    click.option("--ham", multiple=True, type=options.PATH, metavar="SRC...", help="Wanted mail."),
    click.option(
        "--maildir", multiple=True, type=options.PATH, metavar="DIR", help="A Maildir account."
    ),
    click.option("--imap", multiple=True, metavar="URL", help="An account on an IMAP server."),
    options.account,
    options.login,
    click.option("--attached", is_flag=True, help="Take the mails that are attached to these."),
    click.option(
        "--files-from",
        type=options.PATH,
        metavar="FILE",
        expose_value=False,
        help="Read paths from FILE, one a line.",
    ),
    click.option("--label", multiple=True, nargs=2, metavar="NAME SRC...", help="Any other label."),
    options.columns,
    options.as_one("given", Given),
)


class Group(NamedTuple):
    """A labelling option, and the paths that follow it."""

    option: str
    paths: list[str]
    name: str | None = None  # the label that --label names


class LabellingCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # the shell is completing half a command
            return super().parse_args(ctx, args)
        value_counts = {
            name: 0 if parameter.is_flag else parameter.nargs
            for parameter in self.params
            if isinstance(parameter, click.Option)
            for name in parameter.opts
        }
        labelled, groups, others = grouped(args, value_counts)
        if "--forget" not in value_counts and any(own.option == "--forget" for own in groups):
            raise click.NoSuchOption("--forget", ctx=ctx)
        rest = super().parse_args(ctx, others)
        ctx.params["labelled"] = tuple(expanded(labelled))
        for option, paths, name in groups:
            if not paths:
                words = option if name is None else f"{option} {name}"
                raise UsageError(f"{words} needs a path after it, as in `{words} ~/Mail/Folder`")
            given = [path if name is None else (name, path) for path in expanded(paths)]
            ctx.params[option.removeprefix("--")] += tuple(given)
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        heading_of = {name: own for own, names in HEADINGS.items() for name in names.split()}
        sections: dict[str, list[tuple[str, str]]] = {own: [] for own in ("Options", *HEADINGS)}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[heading_of.get(parameter.name or "", "Options")].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def grouped(
    arguments: list[str], value_counts: dict[str, int]
) -> tuple[list[str], list[Group], list[str]]:
    """The paths before any label, each label with its paths, and the arguments left for click."""
    labelled: list[str] = []
    groups: list[Group] = []
    others: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        paths = groups[-1].paths if groups else labelled
        name, *attached = argument.split("=", 1) if argument.startswith("--") else [argument]
        if argument == "--":
            paths.extend(rest)
        elif name == "--label":
            groups.append(Group(name, [], attached[0] if attached else next(rest, "NAME")))
        elif name in LABELLING:
            groups.append(Group(name, attached))
        elif name == "--files-from":
            paths.append(LISTING + (attached[0] if attached else next(rest, "-")))
        elif argument.startswith("-") and argument != "-":
            last = name if name.startswith("--") or len(name) != 3 else f"-{name[-1]}"  # as in -qm
            others += [argument, *islice(rest, 0 if attached else value_counts.get(last, 0))]
        else:
            paths.append(argument)
    if len(groups) == 1 and not groups[0].paths and labelled and labelled[0].startswith(LISTING):
        return [], [groups[0]._replace(paths=labelled)], others  # `--files-from FILE --spam`
    return labelled, groups, others


def expanded(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if path.startswith(LISTING):
            yield from map(Listed, options.paths_in(path.removeprefix(LISTING)))
        else:
            yield path
