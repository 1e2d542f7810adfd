"""What sources give, and are told."""

from typing import NamedTuple

SPAM, HAM = "spam", "ham"
MAX_LABELS = 100


class Message(NamedTuple):
    source: str
    data: bytes | str  # a string is text alone, and is never searched for headers
    label: str | None = None


class ColumnChoice(NamedTuple):
    """The columns of a table that the user named."""

    text: str | None = None
    label: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in self if name]
