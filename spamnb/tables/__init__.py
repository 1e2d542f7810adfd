"""Tables: of texts, whose rows are messages, and of features, which have models of their own.

A file has *lines*. A *row* is one record of it, made of *cells*, and a *block* is a few thousand
neighbouring rows. A *column* is one cell of each row, and a *feature* a column that a model uses.
"""

from typing import NamedTuple


class ColumnChoice(NamedTuple):
    """The columns of a table that the user named."""

    text: str | None = None
    label: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in self if name]
