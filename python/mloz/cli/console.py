"""Printing. Markup is off, so names from users' files stay text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Bar
from rich.table import Table

from mloz.runtime.progress import Progress

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
_unbounded = Console(markup=False, highlight=False, emoji=False, width=1000)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose first column holds names, and the others numbers."""
    table = Table(box=None, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(heading, justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    # A log file has no width to keep to.
    (out if out.is_terminal else _unbounded).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Show progress: a bar on a terminal, and in a batch job's log, a line for every tenth."""
    if errors.is_terminal:
        with Bar(console=errors, transient=True) as bar:
            task = bar.add_task(title, total=1)
            yield lambda share: bar.update(task, completed=share)
        return
    tenths = 0

    def log(share: float) -> None:
        nonlocal tenths
        if int(share * 10) > tenths:
            tenths = int(share * 10)
            errors.print(f"{title}: {share:.0%}")

    yield log
