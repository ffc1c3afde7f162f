"""The `likely` command."""

import gc
import io
import os
import signal
import sys
import warnings
from typing import Annotated, Any, NoReturn

import typer

import likely
from likely import progress
from likely.cli import asking, auditing, comparing, fitting, reporting, synthesizing
from likely.errors import DataError, printable
from likely.kernels import ahead

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _command in (
    *(fitting.fit, fitting.show, fitting.update, fitting.rank, reporting.report),
    *(asking.score, asking.assign, asking.predict, asking.impute, asking.sample),
    auditing.audit,
    comparing.compare,
    synthesizing.synthesize,
):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"likely {likely.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn unreliable data into a probability model, and ask it anything."""


def run(arguments: list[str] | None = None) -> None:
    """Run one command. Bad input exits with 2 and one message."""
    try:
        with progress.shown(True), warnings.catch_warnings():
            warnings.simplefilter("always", likely.ConvergenceWarning)
            warnings.simplefilter("always", likely.DataWarning)
            warnings.showwarning = _show_warning
            try:
                # A pattern must arrive whole, to be read as one table.
                app(arguments, prog_name="likely", windows_expand_args=False)
            except SystemExit as stop:
                if isinstance(stop.__context__, BrokenPipeError):  # Typer would call it a failure
                    raise stop.__context__ from None
                raise
            finally:
                sys.stdout.flush()
    except BrokenPipeError:  # the reader has all that it wants
        _drop_output()
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
    except DataError as error:
        _fail(str(error))
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        cause = error.strerror or error
        _fail(f"{error.filename}: {cause}." if error.filename else f"{cause}.")
    except MemoryError:
        _fail("There is not enough memory for this.")


def main() -> None:
    # Loading Numba makes half a million objects that live to the end, and sweeping them again and
    # again, and once more at exit, is a quarter of a short run.
    gc.set_threshold(1_000_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may have no way to show a label
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwinding, as for Ctrl-C, removes temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with ahead.allowed():
            run()
    finally:
        gc.freeze()


def _drop_output() -> None:
    """Python would otherwise try to write it again at exit, and print that failure too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {printable(str(message))}", file=sys.stderr)


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
