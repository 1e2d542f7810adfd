"""The labelled sources that `train` and `evaluate` take."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

import click

from spamnb.cli import options
from spamnb.cli.labelling import expanded
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM, ColumnChoice
from spamnb.sources.labelled import Source, Sources
from spamnb.sources.reader import Reader
from spamnb.tables.learning import forget_from, learn_from
from spamnb.training.learner import Learner

ROLE_WORDS = {"junk": "spam", "ham": "ham, once read"}

sources = options.together(
    click.argument("labelled", nargs=-1, type=options.PATH, metavar="[LABELLED]..."),
    click.option("--spam", multiple=True, type=options.PATH, metavar="SRC...", help="Junk mail."),
    click.option("--ham", multiple=True, type=options.PATH, metavar="SRC...", help="Wanted mail."),
    click.option("--label", multiple=True, nargs=2, metavar="NAME SRC...", help="Any other label."),
    options.files_from,
    click.option(
        "--maildir", multiple=True, type=options.PATH, metavar="DIR", help="A whole account."
    ),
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
    options.columns,
)


class Lessons(NamedTuple):
    """The values of the `sources` options."""

    labelled: tuple[str, ...]
    spam: tuple[str, ...]
    ham: tuple[str, ...]
    label: tuple[tuple[str, str], ...]
    files_from: tuple[str, ...]  # always empty: `LabellingCommand` has put them among the others
    maildir: tuple[str, ...]
    junk: tuple[str, ...]
    exclude: tuple[str, ...]
    since: datetime | None
    text_column: str | None
    label_column: str | None

    @classmethod
    def taken_from(cls, values: dict[str, Any]) -> "Lessons":
        return cls(*(values.pop(name) for name in cls._fields))

    @property
    def is_empty(self) -> bool:
        return not (self.labelled or self.spam or self.ham or self.label or self.maildir)

    def teach(
        self,
        learner: Learner,
        reader: Reader,
        forget: Iterable[str] = (),
        expire: float | None = None,
    ) -> list[str]:
        """Returns a line on each folder of each account."""
        given: list[tuple[str | None, str]] = [(None, path) for path in self.labelled]
        given += [(SPAM, path) for path in self.spam] + [(HAM, path) for path in self.ham]
        given += [(learner.label_for(name), path) for name, path in self.label]
        learned = [Source(path, label) for label, entry in given for path in expanded(entry)]
        forgotten = [Source(path, "") for entry in forget for path in expanded(entry)]
        if [path for path, _ in learned + forgotten].count("-") > 1:
            raise UsageError("standard input can be read only once; give `-` under one label")
        columns = ColumnChoice(self.text_column, self.label_column)
        everything = Sources(reader, learned + forgotten, columns, self.junk, self.exclude)
        learner.since = self.since.timestamp() if self.since else None
        learn_from(learner, everything, learned)
        forget_from(learner, everything, forgotten)
        lines = []
        if self.maildir:
            from spamnb.accounts.learning import learn_accounts

            counts = learn_accounts(learner, reader, self.maildir, self.junk, self.exclude, expire)
            width = max(len(folder.name) for folder in counts)
            for folder, count in counts.items():
                role = ROLE_WORDS.get(folder.role, f"left out ({folder.role})")
                lines.append(f"{folder.name:{width}}  {count:7,}  {role}")
        learner.finish()
        return lines
