"""A network as writers need it: identifiers, notes, rows of text and a place on the page for each variable."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from howsure.core.arrays import Floats
from howsure.core.network import Layout, Network
from howsure.io.networks.diagrams import put_together
from howsure.io.networks.naming import Spelling
from howsure.io.networks.notes import make_note

NODE_WIDTH, NODE_HEIGHT = 120, 40
_MARGIN, _COLUMN_STEP, _LEVEL_STEP = 40, 160, 100


@dataclass(frozen=True)
class Written:
    """One variable. `label` is its real name for display, and `corner` its top left with y running down."""

    key: str
    states: list[str]
    parents: list[str]
    label: str
    note: str
    corner: tuple[int, int]
    table: Floats
    experience: Floats | None
    kind: str = ""  # DECISION or UTILITY, where it is no chance

    def rows(self, separator: str = " ") -> Iterator[str]:
        return (separator.join(map(repr, row.tolist())) for row in self.table)


def written(network: Network, spelling: Spelling, *, parents_first: bool = False) -> list[Written]:
    network, kinds = put_together(network)
    layout = network.layout
    keys = spelling.variables(network.schema.names)
    corners = _corners(layout)
    in_order = all(parent < child for child, parents in enumerate(layout.parents) for parent in parents)
    reordered = parents_first and not in_order
    order: Sequence[int] = layout.order if reordered else range(len(keys))
    nodes = []
    for index in order:
        variable = network.schema.variables[index]
        states = spelling.states(variable.states)
        rows = slice(*layout.row_offsets[index : index + 2])
        nodes.append(
            Written(
                key=keys[index],
                states=states,
                parents=[keys[parent] for parent in layout.parents[index]],
                label="".join(letter if letter.isprintable() else " " for letter in variable.name),
                note=make_note(variable, keys[index], states, index if reordered else None),
                corner=corners[index],
                table=network.table(index),
                experience=None if network.experience is None else network.experience[rows],
                kind=kinds.get(variable.name, ""),
            )
        )
    return nodes


def _corners(layout: Layout) -> dict[int, tuple[int, int]]:
    """Each variable a level below its lowest parent, so that an editor doesn't open with all in one heap."""
    levels: dict[int, int] = {}
    filled: Counter[int] = Counter()
    corners = {}
    for variable in layout.order:
        level = levels[variable] = 1 + max((levels[parent] for parent in layout.parents[variable]), default=-1)
        corners[variable] = (_MARGIN + _COLUMN_STEP * filled[level], _MARGIN + _LEVEL_STEP * level)
        filled[level] += 1
    return corners
