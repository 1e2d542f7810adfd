"""The command group, and the one place where errors become a line and a status."""

import io
import os
import re
import sys
from contextlib import suppress
from importlib import import_module

import click

from spamnb import __version__
from spamnb.errors import SpamnbError, UsageError, from_os_error
from spamnb.message import is_imap
from spamnb.notes import note

MISTYPED_ADDRESS = r"\w{3,6}:/*[^/:]+:[^/]*@"  # with a password, as in imaps:/me:secret@host
COMMANDS = "train classify explain evaluate review undo info sort watch serve".split()
BOGOFILTER_ERROR = 3
INTERRUPTED, PIPE_CLOSED = 130, 141


def command_called(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"spamnb.cli.{name}"), name)
    return command


class Commands(click.Group):
    """Each is imported only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return command_called(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each summary is wrapped, where click would cut it short."""
        summaries = [(name, command_called(name).get_short_help_str(200)) for name in COMMANDS]
        with formatter.section("Commands"):
            formatter.write_dl(summaries)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit 1, which --exit-status means as "ham"
            return PIPE_CLOSED
        except KeyboardInterrupt:
            return INTERRUPTED


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="spamnb", message="%(prog)s %(version)s")
def spamnb() -> None:
    """A naive Bayes spam filter that can explain each verdict.

    \b
    Example:
      spamnb watch imaps://me@example.com@mail.example.com
      spamnb train --spam ~/Mail/Junk --ham ~/Mail/Inbox
      spamnb classify message.eml
      spamnb explain message.eml
    """


def run(arguments: list[str]) -> int:
    """The exit status."""
    # A daemon may have closed them, and Python then leaves None.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    outcome = outcome_of(arguments)
    status = outcome if isinstance(outcome, int) else UsageError.status
    return (
        BOGOFILTER_ERROR if "--exit-status" in arguments and status > BOGOFILTER_ERROR else status
    )


def outcome_of(arguments: list[str]) -> object:
    """An exit status, or the classifier that `classify --passthrough` has opened."""
    error: SpamnbError
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(
                errors="backslashreplace", write_through=False, line_buffering=sys.stdout.isatty()
            )
        check_addresses(arguments)
        outcome = spamnb.main(arguments or ["--help"], "spamnb", standalone_mode=False)
        sys.stdout.flush()
        return outcome or 0
    except BrokenPipeError:
        return PIPE_CLOSED
    except click.UsageError as wrong:
        error = UsageError(cause_and_fix(wrong))
    except OSError as failure:
        error = from_os_error(failure)
    except SpamnbError as failure:
        error = failure
    except Exception as bug:
        if os.environ.get("SPAMNB_TRACEBACK"):
            raise
        error = SpamnbError(f"a bug: {bug!r}; please report it, with SPAMNB_TRACEBACK=1 set")
    with suppress(OSError, ValueError, AttributeError):
        sys.stdout.flush()
    note(str(error))
    return error.status


def check_addresses(arguments: list[str]) -> None:
    """Refuse one with a password now, since an error about a misplaced argument would quote it."""
    values = (word.partition("=")[2] if word.startswith("--") else word for word in arguments)
    for value in values:
        if is_imap(value) or (re.match(MISTYPED_ADDRESS, value) and not os.path.lexists(value)):
            from spamnb.accounts.imap.address import parse_address

            parse_address(value)


def cause_and_fix(wrong: click.UsageError) -> str:
    command = wrong.ctx.command_path if wrong.ctx else "spamnb"
    unknown = wrong.option_name if isinstance(wrong, click.NoSuchOption) else None
    if unknown and command == "spamnb":
        fix = "Options go after the command."
    elif unknown in ("--maildir", "--imap") and command.endswith(("sort", "watch")):
        fix = f"Leave it out, as in `{command} ACCOUNT`."
    else:
        fix = f"See `{command} --help`."
    cause = " ".join(wrong.format_message().split())
    return f"{cause} {fix}" if cause.endswith((".", "?", "?)")) else f"{cause}. {fix}"
