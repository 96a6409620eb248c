"""The formats, by extension."""

import gzip
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from howsure.core.errors import HowsureError, warn
from howsure.core.files import PathLike, as_path, replacing
from howsure.core.graph import Graph
from howsure.core.network import Network
from howsure.core.schema import Schema
from howsure.io.networks import bif, dagitty, dot, dsc, hugin, netica, uai, xdsl, xmlbif
from howsure.io.networks.builder import Builder
from howsure.io.networks.source import File, Source, check_size, is_gzipped


@dataclass(frozen=True)
class _Format:
    name: str
    read: Callable[[File], Builder]
    write: Callable[[Network], Iterator[str]] | None = None
    holds_experience: bool = False
    holds_names: bool = True
    comment: str = ""  # where other programs allow one


_FORMATS = {
    ".bif": _Format("BIF", bif.read, bif.write, comment="// {}"),
    **dict.fromkeys(
        (".xml", ".xmlbif", ".bifxml"), _Format("XMLBIF", xmlbif.read, xmlbif.write, comment="<!-- {} -->")
    ),
    ".net": _Format("Hugin", hugin.read, hugin.write, holds_experience=True, comment="% {}"),
    ".oobn": _Format("Hugin", hugin.read),
    ".xdsl": _Format("XDSL", xdsl.read, xdsl.write, comment="<!-- {} -->"),
    ".uai": _Format("UAI", uai.read, uai.write, holds_names=False),
    ".dsc": _Format("DSC", dsc.read),
    **dict.fromkeys((".dne", ".dnet"), _Format("Netica", netica.read)),
}
_GRAPH_FORMATS = {".dot": dot.read, ".gv": dot.read, ".dagitty": dagitty.read, ".dag": dagitty.read}
_GRAPH_OPENING = re.compile(r"\s*+(?:strict\s++)?(dag|pdag|mag|pag|digraph|graph)\b[^{\n]*+\s*+\{", re.IGNORECASE)


def is_network_path(path: PathLike) -> bool:
    return _extension(as_path(path)) in _FORMATS


def read_network(path: PathLike, *, encoding: str | None = None) -> Network:
    """Read the format that the extension names. Without `encoding`, text is UTF-8 and XML is what it declares."""
    path = as_path(path)
    extension = _extension(path)
    if extension not in _FORMATS:
        raise unknown_format(path)
    return _FORMATS[extension].read(File.read(path, encoding)).network()


def unknown_format(path: PathLike) -> HowsureError:
    extension = _extension(as_path(path))
    if extension in _GRAPH_FORMATS:
        return HowsureError(
            f"{path} holds a graph and no probabilities. Give it to fit as its structure (--structure)."
        )
    advice = (
        "In Netica, save it as .dne."
        if extension == ".neta"
        else f"A model is a file that howsure saved, or a network whose name ends in {', '.join(_FORMATS)}. "
        f"A structure may also end in {', '.join(_GRAPH_FORMATS)}. To make a model from a table, fit it."
    )
    return HowsureError(f"{path} is in an unknown format. {advice}")


def is_graph_path(path: PathLike) -> bool:
    return _extension(as_path(path)) in _GRAPH_FORMATS


def read_structure(path: PathLike) -> tuple[Graph, Schema | None] | None:
    """The graph in a file, with its states if it has any, or None for another kind of file. No table is read."""
    path = as_path(path)
    extension = _extension(path)
    if extension == ".howsure":
        return None
    file = File.read(path, None, tables=False)
    if extension in _FORMATS:
        schema, graph = _FORMATS[extension].read(file).structure()
        return graph, schema
    if extension not in _GRAPH_FORMATS and not _GRAPH_OPENING.match(file.content[:1000].decode("utf-8-sig", "replace")):
        return None
    source = file.decode()
    return graph_in_text(source.text, path) or _GRAPH_FORMATS[extension](source), None


def graph_in_text(text: str, path: Path = Path("The structure")) -> Graph | None:
    """DOT or DAGitty, known by its opening: both are often pasted, or saved as .txt."""
    opening = _GRAPH_OPENING.match(text)
    if opening is None:
        return None
    return (dot.read if opening[1].lower().endswith("graph") else dagitty.read)(Source(path, text))


def write_network(network: Network, path: PathLike, remark: str = "", lines: Iterator[str] | None = None) -> None:
    """Write the format that the extension names, in UTF-8, and warn of whatever it can't hold.

    `remark` ends a sentence that starts "This file", and goes into a comment and a warning. `lines` are the file's,
    where the format has another form for this network.
    """
    path = as_path(path)
    chosen = _FORMATS.get(_extension(path))
    if chosen is None or chosen.write is None:
        writable = ", ".join(extension for extension, other in _FORMATS.items() if other.write)
        raise HowsureError(f"The extension of {path} names no network format that can be written. Use {writable}.")
    if network.influence is not None and chosen.name not in ("XMLBIF", "Hugin", "XDSL"):
        raise HowsureError(f"{chosen.name} holds no decisions or payoffs. Save as .xdsl, .net, .xml or .howsure.")
    content, lines = bytearray(), lines or chosen.write(network)
    comment = [chosen.comment.format(f"Written by howsure. This file {remark}")] if remark and chosen.comment else []
    for line in chain([next(lines)], comment, lines):
        content += f"{line}\n".encode()
        check_size(path, len(content))
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(content, mtime=0) if is_gzipped(path) else content)
    if remark:
        warn(f"{path} {remark} Save as .howsure to keep the whole model.")
    if not chosen.holds_names:
        uai.warn_of_losses(network)
    if not chosen.holds_experience and network.experience is not None and network.experience.any():
        warn(
            f"{chosen.name} holds no counts, so {path} has the probabilities but not how sure they are. "
            "Save as .howsure or .net to keep the counts."
        )


def _extension(path: Path) -> str:
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()
