"""The command that changes a network's format."""

from typing import Annotated

import typer

import howsure as hs
from howsure.cli.flags import Experience, ModelPath
from howsure.cli.output import tell
from howsure.core.files import check_output


def convert(
    path: ModelPath,
    target: Annotated[
        str | None, typer.Argument(metavar="FILE", help="A name ending in .howsure, .bif, .xml, .net, .xdsl or .uai.")
    ] = None,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="The same, as a flag.")] = None,
    experience: Experience = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="The input's encoding, if not UTF-8.")] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="The last step to write of a network over time.")
    ] = None,
) -> None:
    """Write a model or network in another program's format."""
    written = target or output
    if written is None or (target and output):
        raise hs.HowsureError("Name one file to write, as in: howsure convert asia.bif asia.xdsl")
    check_output(written, path)
    hs.load(path, experience=experience, encoding=encoding).save(written, steps=steps)
    tell(f"Wrote {written}")
