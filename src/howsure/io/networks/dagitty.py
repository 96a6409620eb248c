"""DAGitty's model code, as a structure. It looks like DOT, but has arrows that DOT's parsers refuse."""

import re

from howsure.core.errors import TooLargeError
from howsure.core.graph import Graph
from howsure.core.limits import MAX_VARIABLES
from howsure.io.networks.scanner import MAX_NESTING, Scanner
from howsure.io.networks.source import Source

_EDGE = re.compile(r"[<@]?--?[>@]?")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|(?:#|//)[^\n]*+|(?<![\w'])'((?:[^'\\\n]|\\.)*+)'""")
_MOST_ARCS = 60 * MAX_VARIABLES  # the most parents that a network file may give each variable


def read(source: Source) -> Graph:
    scanner = Scanner(Source(source.path, _QUOTED.sub(_in_double_quotes, source.text)), "{}[],;=<>@-", line_comment="#")
    scanner.accept("strict")
    if (kind := scanner.token.lower()) in ("mag", "pag"):
        raise scanner.error(
            f"a {kind} is an ancestral graph, whose arrows are not direct causes. Give a dag, with a variable for each "
            "unseen common cause, and fit it with hidden=."
        )
    if kind not in ("dag", "pdag"):
        raise scanner.unexpected("'dag {', as DAGitty's model code begins")
    scanner.take()
    if scanner.at_name:
        scanner.take()
    arcs: list[tuple[str, str]] = []
    names = _read_group(scanner, arcs, depth=0)
    if scanner.token:
        raise scanner.unexpected("the end of the graph")
    if not names:
        raise scanner.error("the graph has no variables. Write it like: dag { Rain -> Wet }")
    return Graph(arcs, names)


def _in_double_quotes(found: re.Match[str]) -> str:
    """R's users write a name in either kind of quotes, and the scanner knows one."""
    return found[0] if found[1] is None else '"' + found[1].replace("\\'", "'").replace('"', '\\"') + '"'


def _read_group(scanner: Scanner, arcs: list[tuple[str, str]], depth: int) -> list[str]:
    """Statements in braces. Returns the variables that they name."""
    if depth > MAX_NESTING:
        raise scanner.error(f"braces are nested over {MAX_NESTING} deep. Check the file.", TooLargeError)
    scanner.expect("{")
    names: list[str] = []
    while not scanner.accept("}"):
        if scanner.accept("["):  # positions, roles and coefficients
            while not scanner.accept("]"):
                if not scanner.take():
                    raise scanner.unexpected("']'")
        elif not (scanner.accept(";") or scanner.accept(",")):
            names += _read_path(scanner, arcs, depth)
    return list(dict.fromkeys(names))


def _read_path(scanner: Scanner, arcs: list[tuple[str, str]], depth: int) -> list[str]:
    """A chain such as `A <- B -> {C D}`, or a setting such as `bb="0,0,1,1"`."""

    def end() -> list[str]:
        return _read_group(scanner, arcs, depth + 1) if scanner.token == "{" else [scanner.name("a variable or '}'")]

    left = end()
    if scanner.accept("="):
        scanner.name("a value")
        return []
    names = list(left)
    while edge := scanner.look(_EDGE):
        if edge[0] == "<->":
            raise scanner.error(
                "<-> stands for an unseen common cause. Draw it as a variable, and fit it with hidden=."
            )
        if edge[0] not in ("->", "<-"):
            raise scanner.error(
                f"the edge {edge[0]} has no direction. Make it -> or <-, and quote a name with a hyphen."
            )
        scanner.move_to(edge.end())
        right = end()
        parents, children = (left, right) if edge[0] == "->" else (right, left)
        scanner.check_length(len(arcs) + len(left) * len(right), _MOST_ARCS)
        arcs += [(parent, child) for parent in parents for child in children]
        names += right
        left = right
    return names
