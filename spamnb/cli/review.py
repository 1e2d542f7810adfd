"""spamnb review"""

import json
import shlex
import shutil
import sys
from datetime import datetime

import click

from spamnb.cli import options
from spamnb.jobs import reviewing
from spamnb.jobs.reviewing import Reviewed
from spamnb.message import HAM, SPAM
from spamnb.notes import note
from spamnb.printable import printable
from spamnb.store.paths import model_path

SENDER_WIDTH = 28


@click.command()
@options.model
@click.option("--all", "everything", is_flag=True, help="List everything that has been learned.")
@options.as_json
def review(model: str | None, everything: bool, as_json: bool) -> None:
    """List the messages whose labels are in doubt, the most doubtful first.

    The model leaves them out. Each line has the message's id, its label, its probability of spam,
    and its date, sender and subject. The id works as a source even after the file has gone.

    \b
    Example:
      spamnb review
      spamnb review --all --json | jq -r .subject
    """
    found = reviewing.review(model_path(model), everything, note)
    line_of = json_line if as_json else terminal_line if sys.stdout.isatty() else text_line
    for message in found:
        sys.stdout.write(line_of(message) + "\n")
    sys.stdout.flush()
    if found and not as_json:
        note(f"to confirm or relabel one, run {relabelling(found[0])}; --forget unlearns it")


def relabelling(message: Reviewed) -> str:
    if message.label in (SPAM, HAM):
        return f"`spamnb train --spam {message.source}`, or --ham"
    return f"`spamnb train --label {shlex.quote(message.label)} {message.source}`, or another label"


def date_of(message: Reviewed) -> datetime | None:
    return datetime.fromtimestamp(message.arrived).astimezone() if message.arrived else None


def json_line(message: Reviewed) -> str:
    date = date_of(message)
    return json.dumps(
        {
            "source": message.source,
            "label": message.label,
            "probability": message.probability,
            "date": date and date.isoformat(),
            "from": message.sender,
            "subject": message.subject,
        }
    )


def cells_of(message: Reviewed) -> list[str]:
    day = f"{date:%Y-%m-%d}" if (date := date_of(message)) else "-"
    texts = map(printable, (message.sender, message.subject))
    return [message.source, message.label, f"{message.probability:.4f}", day, *texts]


def text_line(message: Reviewed) -> str:
    return "\t".join(cells_of(message))


def terminal_line(message: Reviewed) -> str:
    """The sender and the subject share what is left of one line."""
    from rich.cells import set_cell_size

    source, label, chance, day, sender, subject = cells_of(message)
    start = f"{source} {label:4} {chance} {day:10} "
    room = max(shutil.get_terminal_size().columns - len(start) - 1, 20)
    width = min(SENDER_WIDTH, room * 2 // 5)
    return f"{start}{set_cell_size(sender, width)} {set_cell_size(subject, room - width)}".rstrip()
