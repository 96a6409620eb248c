"""The default model's settings, each with its reason. `docs/model.md` has what each part gains."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Controls:
    # Worlds. With 64, the ends of an interval move with the seed by about 4% of its width.
    worlds: int = 64
    graphs: int = 8  # each has its own order, arcs and cells, and as many of the worlds
    prior_noise: bool = True  # each world draws the prior's centre; without that, thin rows would look certain

    # Cells of a number: a histogram's best number grows as the cube root of the cases.
    cells_per_root: float = 2.0
    fewest_cells: int = 10
    most_cells: int = 64
    shifted_cells: bool = True  # so that what lies within a cell varies between worlds

    # Further parents. Up to this many variables, every earlier one is a parent. Past it, the level of the test that
    # lets one in falls with the fourth power of their number, so that a wide table gets few arcs by chance.
    dense_variables: int = 14
    most_parents: int = 24

    # The prior variance of a block of coefficients starts at so many times their sampling variance. The data then
    # moves it (MacKay 1992), and this start counts as one more coefficient.
    trend_prior: float = 4.0
    named_trend_prior: float = 32.0  # of causes that a user names: shrinking a confounder leaves part of its bias
    outlier_prior: float = 1e4  # all but flat, so that no group borrows another's outlier
    bend_prior: float = 0.5
    spread_prior: float = 0.5  # for how a parent changes a number's spread and skew
    interaction_prior: float = 30.0  # shared among all of a family's interactions
    # The effects of causes that a user names are wanted in subgroups too. With this many coefficients of pairs, each
    # starts at its sampling variance. Fewer are all but free, and more would blur every prediction.
    named_pairs: float = 48.0
    tail_freedom: float = 2.0  # within a block the prior is Student's, as one state often differs from all the rest

    bends: int = 4
    most_coefficients: int = 400  # of trends and bends; a Newton step costs their cube
    most_interactions: int = 120  # coefficients
    # A first term's score test must pass a penalty times the log of the candidates. At 2 hardly any passes by chance
    # (Foster and George 1994), and many real ones fail. So the graphs span a range, and a doubtful term is in some.
    selection_penalties: tuple[float, float] = (0.8, 2.4)
    selection_rounds: int = 4  # of adding steps, single cells and interactions that pass a score test

    most_filling_rounds: int = 16
    stand_ins_per_case: int = 4  # for an update without the old rows; they add a quarter to their variance at most

    def of_group(self, place: float) -> "Controls":
        """For the graph at this place, from 0 to 1, among all."""
        least, most = self.selection_penalties
        return replace(self, selection_penalties=(least + place * (most - least),) * 2)

    def with_worlds(self, worlds: int) -> "Controls":
        """Rounded up, so that each graph has as many."""
        return replace(self, worlds=-(-worlds // self.graphs) * self.graphs)


DEFAULT_CONTROLS = Controls()
