"""Let one --spam label every path after it, as a shell gives them for `junk/*.eml`."""

from collections.abc import Iterable
from itertools import islice

import click

from spamnb.cli.options import paths_in
from spamnb.errors import UsageError

LABELLING = ("--spam", "--ham", "--forget", "--label")
LISTING = "\n"  # marks a --files-from file among the paths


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
        groups, others = grouped(args, value_counts)
        labelled = groups[0][1]
        # In `--files-from FILE --spam`, the label comes last.
        if len(groups) == 2 and not groups[1][1] and labelled and labelled[0].startswith(LISTING):
            groups, labelled = [groups[0], (groups[1][0], labelled)], []
        if "--forget" not in value_counts and any(label == ["--forget"] for label, _ in groups):
            raise click.NoSuchOption("--forget", ctx=ctx)
        rest = super().parse_args(ctx, others)
        ctx.params["labelled"] = tuple(labelled)
        for (option, *name), paths in groups[1:]:
            if not paths:
                words = " ".join([option, *name])
                raise UsageError(f"{words} needs a path after it, as in `{words} ~/Mail/Folder`")
            given = [(*name, path) if name else path for path in paths]
            ctx.params[option[2:]] = (*ctx.params[option[2:]], *given)
        return rest


def grouped(
    arguments: list[str], value_counts: dict[str, int]
) -> tuple[list[tuple[list[str], list[str]]], list[str]]:
    """Each label with its paths, starting with the paths before any label; and all the rest."""
    groups: list[tuple[list[str], list[str]]] = [([], [])]
    others: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        name, *attached = argument.split("=", 1) if argument.startswith("--") else [argument]
        if argument == "--":
            groups[-1][1].extend(rest)
        elif name == "--label":
            groups.append(([name, *(attached or [next(rest, "NAME")])], []))
        elif name in LABELLING:
            groups.append(([name], attached))
        elif name == "--files-from":
            groups[-1][1].append(LISTING + (attached or [next(rest, "-")])[0])
        elif argument.startswith("-") and argument != "-":
            last = name if name.startswith("--") or len(name) != 3 else f"-{name[-1]}"  # as in -qm
            others += [argument, *islice(rest, 0 if attached else value_counts.get(last, 0))]
        else:
            groups[-1][1].append(argument)
    return groups, others


def expanded(entry: str) -> Iterable[str]:
    return paths_in(entry.removeprefix(LISTING)) if entry.startswith(LISTING) else [entry]
