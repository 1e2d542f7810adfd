"""Print the man page, made from the commands' own help."""

import inspect

import click

from spamnb import __version__
from spamnb.cli.main import spamnb

CLOSING = """.SH EXIT STATUS
0 on success; otherwise as in sysexits.h: 64 usage, 65 bad data, 66 missing input or model,
70 a bug, 74 input or output, 75 try again, 77 permission.
.SH FILES
.TP
.I ~/.local/share/spamnb/model.joblib
The model, unless \\-m, SPAMNB_MODEL or XDG_DATA_HOME names another place.
.TP
.I ~/.local/share/spamnb/model.joblib.sqlite
The training store, with the text of the mail that was learned."""


def escaped(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def described(command: click.Command, context: click.Context) -> list[str]:
    lines = []
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        text = list(map(escaped, paragraph.removeprefix("\b\n").splitlines()))
        lines += [".PP", ".nf", *text, ".fi"] if paragraph.startswith("\b") else [".PP", *text]
    for parameter in command.params:
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
            lines += [".TP", f"\\fB{escaped(record[0])}\\fR", escaped(record[1])]
    return lines


def man_page() -> str:
    top = click.Context(spamnb, info_name="spamnb")
    lines = [f'.TH SPAMNB 1 "" "spamnb {__version__}"', ".SH NAME"]
    lines += ["spamnb \\- a naive Bayes spam filter", ".SH DESCRIPTION", *described(spamnb, top)]
    lines.append(".SH COMMANDS")
    for name in spamnb.list_commands(top):
        command = spamnb.get_command(top, name)
        assert command
        context = click.Context(command, top, name)
        usage = " ".join(command.collect_usage_pieces(context))
        lines += [f".SS spamnb {name} {usage}", *described(command, context)]
    return "\n".join([*lines, CLOSING])


if __name__ == "__main__":
    print(man_page())
