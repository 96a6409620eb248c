"""The `howsure` command."""

import gc
import io
import logging
import os
import sys
import warnings
from typing import Annotated, Any

import typer

import howsure as hs
from howsure.cli import (
    adjustment,
    arcs,
    asking,
    comparing,
    convert,
    deciding,
    demo,
    fitting,
    forecasting,
    graph_check,
    predictions,
    report,
    rows,
    studies,
    survival,
    typed,
)
from howsure.cli.output import tell
from howsure.core.blas import start_with_one_blas_thread
from howsure.core.terminal import STAND_IN

_USER_MISTAKE = 2
_OBJECTS_BETWEEN_COLLECTIONS = 500_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    fitting.fit,
    typed.network,
    asking.query,
    asking.mean,
    asking.quantile,
    comparing.compare,
    comparing.mediation,
    survival.survival,
    forecasting.forecast,
    asking.parameters,
    asking.enough,
    deciding.decide,
    deciding.plan,
    deciding.what_next,
    deciding.why,
    arcs.arcs,
    graph_check.check_graph,
    adjustment.adjustment_sets,
    predictions.check_predictions,
    rows.predict,
    rows.sample,
    report.report,
    report.explore,
    convert.convert,
    studies.coverage,
    studies.reproduce,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"howsure {hs.__version__}")
        raise typer.Exit


@app.callback(result_callback=lambda *results, **flags: sys.stdout.flush())
def _howsure(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Bayesian networks learned from data, with an error bar on every parameter, arc and answer."""


def _show_warning(message: Warning | str, *where: Any, **rest: Any) -> None:
    tell(f"Warning: {message}")


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=STAND_IN)
    logger, progress = logging.getLogger("howsure"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(progress)
    try:
        with warnings.catch_warnings(action="default", category=hs.HowsureWarning):
            warnings.showwarning = _show_warning
            # On Windows, Typer would put the folder's files in the place of a '*'.
            app(arguments, prog_name="howsure", windows_expand_args=False)
    except hs.HowsureError as error:
        tell(f"Error: {error}")
        sys.exit(_USER_MISTAKE)
    except OSError as error:  # files have messages of their own, so this is standard output
        tell(f"Error: Can't write the result: {error.strerror or error}.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
        sys.exit(_USER_MISTAKE)
    finally:
        logger.removeHandler(progress)


def run() -> None:
    """As a process of its own. Imports make many objects and little garbage, so searching for it is mostly waste."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    start_with_one_blas_thread()
    try:
        main()
    finally:
        gc.freeze()  # spares the last search, as Python exits
