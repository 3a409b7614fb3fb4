"""The demo: the real pipeline, on people who do not exist."""

import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import traitfuse
from traitfuse.cli.arguments import Json
from traitfuse.cli.output import progress_bar, result
from traitfuse.cli.research import summary
from traitfuse.cli.serve import Port, run
from traitfuse.core.extras import require
from traitfuse.core.files import make_folder

if TYPE_CHECKING:
    from traitfuse.datasets import Dataset
    from traitfuse.gallery import Gallery

app = typer.Typer()

PEOPLE, ENROLLED = 12, 8


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path(
        "traitfuse-demo"
    ),
    serve: Annotated[
        bool, typer.Option("--serve", help="Open the web console on them, and write no report.")
    ] = False,
    port: Port = 8000,
    json: Json = False,
) -> None:
    """Draw synthetic people, enrol some, try them and a stranger, and write a report."""
    if serve:
        _serve(out, port, json)
    else:
        _report(out, json)


def _report(out: Path, json: bool) -> None:
    from traitfuse.recognizer.inspection import inspect_part, save_sheet

    dataset = _drawn(out)
    with progress_bar() as progress:
        evaluation = traitfuse.evaluate(dataset, progress=progress)
    evaluation = replace(evaluation, notes=["These people are synthetic: real ones differ."])
    report = evaluation.save(out)
    names = dataset.subjects
    first, last = ({c.subject: c.parts for c in dataset.captures[::step]} for step in (-1, 1))
    with _enrolled(dataset) as gallery:
        owner, stranger = names[0], names[-1]
        tries = {
            f"{owner} comes back": gallery.verify(owner, last[owner]),
            f"a stranger claims to be {owner}": gallery.verify(owner, last[stranger]),
            "so does one with a stolen trait": gallery.verify(
                owner, [last[owner][0], *last[stranger][1:]]
            ),
        }
        searches = {name: gallery.identify(last[name]) for name in (names[1], stranger)}
        save_sheet([inspect_part(gallery.recognizer, p) for p in first[owner]], out / "inspect.png")
    figures = evaluation.figures()
    result(
        json,
        {
            **figures,
            "accepted": {story: decision.accepted for story, decision in tries.items()},
            "identified": {name: search.subject for name, search in searches.items()},
        },
        f"Enrolled {ENROLLED} of {PEOPLE} synthetic people.",
        *(
            f"  {story}: {'accepted' if d else 'rejected'} with score {d.score:.1f} ({d.reason})"
            for story, d in tries.items()
        ),
        *(f"  a search with {name}: {s.subject or 'nobody known'}" for name, s in searches.items()),
        "",
        *summary(figures),
        f"wrote {report} and {out / 'inspect.png'}",
    )


def _serve(out: Path, port: int, json: bool) -> None:
    require("server", "demo --serve")
    from traitfuse.service import Settings
    from traitfuse.service.server import Endpoint
    from traitfuse.storage.access import Tokens

    endpoint = Endpoint(port=port)
    with endpoint.listen() as listener, _enrolled(_drawn(out)) as gallery:
        url, secret = endpoint.url(listener), Tokens(gallery.store.database).first_admin()
        link = f"{url}/#token={secret}"  # a browser keeps the fragment to itself
        result(
            json,
            {"url": url, "token": secret},
            f"Enrolled the first {ENROLLED} of {PEOPLE} synthetic people, from their images 1_1.",
            f"Try their other images, and the strangers', which are in {out / 'synthetic'}.",
            f"Open {link}",
            "Ctrl-C stops the demo, and erases its gallery.",
        )
        if sys.stdout.isatty():  # a text browser would not return, and so has its own thread
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        run(gallery, Settings(), endpoint, listener)


def _drawn(out: Path) -> "Dataset":
    from traitfuse.synthetic.dataset import write_dataset

    with progress_bar() as progress:
        return traitfuse.Dataset.open(write_dataset(make_folder(out), PEOPLE, progress=progress))


@contextmanager
def _enrolled(dataset: "Dataset") -> Iterator["Gallery"]:
    """A gallery of the first people's first captures, erased afterwards with its key."""
    first = {capture.subject: capture.parts for capture in reversed(dataset.captures)}
    with (
        tempfile.TemporaryDirectory() as folder,
        traitfuse.Gallery.open(
            Path(folder, "demo.db"), create=True, key_file=Path(folder, "key")
        ) as gallery,
    ):
        for name in dataset.subjects[:ENROLLED]:
            gallery.enrol(name, first[name])
        yield gallery
