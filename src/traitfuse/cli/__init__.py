"""The command line. Each command imports its heavy modules itself, so that --help is quick."""

import gc
import os
import sys

import typer

from traitfuse.cli import demo, galleries, images, reproduce, research, scores, serve
from traitfuse.cli.output import EXIT_BAD_INPUT, EXIT_FAILURE, error_result, report_error
from traitfuse.core.compute import ONE_THREAD
from traitfuse.core.errors import StorageFailure, TraitfuseError

app = typer.Typer(
    help="Recognise people from several biometric traits at once, with known error rates.",
    epilog="Exit status: 0 done or matched; 1 no match; 2 bad input; 3 any other failure.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (demo, research, reproduce, scores, images, galleries, serve):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"traitfuse {version('traitfuse')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Only holds --version."""


def main() -> None:
    os.environ.update({**ONE_THREAD, **os.environ})
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    try:
        app(prog_name="traitfuse")
    except SystemExit as stop:
        if usage := getattr(stop.__context__, "format_message", None):  # Typer has shown it
            error_result(usage())
        raise
    except TraitfuseError as error:
        report_error(str(error))
        sys.exit(EXIT_FAILURE if isinstance(error, StorageFailure) else EXIT_BAD_INPUT)
    except Exception as error:  # Python's own status for these, 1, would read as "no match"
        if os.environ.get("TRAITFUSE_DEBUG"):
            raise
        report_error(f"{type(error).__name__}: {error} (TRAITFUSE_DEBUG=1 shows where)")
        sys.exit(EXIT_FAILURE)
    finally:
        gc.freeze()  # spares the interpreter a last collection
