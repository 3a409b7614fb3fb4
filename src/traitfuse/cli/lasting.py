"""What commands that train for minutes or hours share."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated

from typer import Option

from traitfuse.cli.output import message, progress_bar
from traitfuse.core.progress import Progress

Epochs = Annotated[
    int | None, Option(help="A network's passes over the images. [default: the recipe's]")
]
FIRST_LINE, LINE_SECONDS = 5.0, 30.0


@contextmanager
def lasting_progress() -> Iterator[Progress]:
    """Bars on a terminal. A log would get those only at the end, so it gets lines as well."""
    steps: dict[str, tuple[float, int, float]] = {}  # when it began, how far on, the next line

    with progress_bar() as bar:

        def report(step: str, done: int, total: int) -> None:
            bar(step, done, total)
            now = time.monotonic()
            start, first, due = steps.setdefault(step, (now, done, now + FIRST_LINE))
            if now > due and first < done < total and not sys.stderr.isatty():
                left = timedelta(seconds=round((now - start) * (total - done) / (done - first)))
                message(f"{step}: {done:,} of {total:,}, about {left} left")
                steps[step] = start, first, now + LINE_SECONDS

        yield report
