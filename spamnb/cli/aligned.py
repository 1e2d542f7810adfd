"""Rows in aligned columns: styled on a terminal, plain text elsewhere."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

Cell = str | Text


def print_table(
    console: Console,
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    numbers: slice,
) -> None:
    """`numbers` are the columns to align on the right."""
    right = range(len(header))[numbers]
    if console.is_terminal:
        console.print(f"\n{title}", style="bold")
        table = Table(box=None, show_header=any(header), header_style="dim", padding=(0, 0, 0, 2))
        for column, name in enumerate(header):
            table.add_column(name, justify="right" if column in right else "left", overflow="fold")
        for row in rows:
            table.add_row(*row)
        console.print(table)
        return
    lines = [list(map(str, row)) for row in ([header] if any(header) else []) + list(rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    text = f"\n{title}\n"
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = (
            gaps[at] + cell if at in right else cell + gaps[at] for at, cell in enumerate(line)
        )
        text += f"  {'  '.join(cells)}".rstrip() + "\n"
    console.print(Segments([Segment(text)]), crop=False)  # laying text out is slow


def bar(size: float, largest: float, style: str, width: int = 12) -> Text:
    eighths = round(8 * width * size / largest) if largest else 0
    whole, rest = divmod(max(eighths, size > 0), 8)
    return Text("█" * whole + " ▏▎▍▌▋▊▉"[rest].strip(), style)
