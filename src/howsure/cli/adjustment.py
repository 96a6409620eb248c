"""The command that says what to adjust for."""

from typing import Annotated

import typer

import howsure as hs
from howsure.cli.flags import Json, items
from howsure.cli.output import print_json
from howsure.core.terminal import printable

_GRAPH_HELP = 'A model string such as "[A][B|A]", or a model, network, DOT or DAGitty file.'


def adjustment_sets(
    graph: Annotated[str, typer.Argument(metavar="GRAPH", help=_GRAPH_HELP)],
    cause: Annotated[str, typer.Argument(metavar="CAUSE", help="A variable, or several as A,B.")],
    outcome: Annotated[str, typer.Argument(metavar="OUTCOME", help="A variable, or several as A,B.")],
    as_json: Json = False,
) -> None:
    """What to adjust for, to get the effect of a cause on an outcome. Lists every minimal set."""
    found = hs.adjustment_sets(graph, items(cause), items(outcome))
    if as_json:
        print_json({"sets": found})
    elif not found:
        print("No set of observed variables blocks every back-door path.")
    elif found == [()]:
        print("No adjustment is needed.")
    else:
        print("Adjust for:" if len(found) == 1 else "Adjust for any one of these sets:")
        print("\n".join(printable(f"  {', '.join(names)}") for names in found))
