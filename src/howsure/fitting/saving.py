"""Saving a fit in the format that its file's name asks for."""

from dataclasses import replace

from howsure.core import checks
from howsure.core.errors import HowsureError, warn
from howsure.core.files import PathLike, as_path
from howsure.core.fit import Fit
from howsure.core.limits import MAX_VARIABLES
from howsure.core.sharing import is_shared
from howsure.core.steps import Steps
from howsure.fitting.disclosure import amounts_to_rows
from howsure.fitting.experience import experience_of
from howsure.fitting.expert import full_tables, links
from howsure.fitting.model_file import write_model
from howsure.fitting.unrolling import unrolled
from howsure.io.networks import is_network_path, write_network
from howsure.io.networks.temporal import is_xdsl_path, temporal_lines

# A slip of the hand here would write over the data, or give a file that is not what its name says.
_OTHER_KINDS = (
    ".csv", ".tsv", ".tab", ".data", ".parquet", ".pq", ".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".gz",
    ".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt", ".arff", ".cas",
    ".toml", ".html", ".svg", ".dot", ".gv", ".dagitty", ".dag", ".pdf", ".png",
)  # fmt: skip
_MODEL_NAMES = ".howsure, or for another program in .bif, .xml, .net, .xdsl or .uai"


def save_fit(fit: Fit, path: PathLike, steps: int | None = None) -> None:
    check_model_name(path)
    if steps is not None:
        if fit.steps is None:
            raise HowsureError("steps is for a network over time. Leave it out.")
        fit = replace(fit, steps=replace(fit.steps, last=checks.whole_number("steps", steps, 1, MAX_VARIABLES)))
    if fit.search is not None and any(amounts_to_rows(local, fit.main) for local in fit.main.locals):
        warn(
            f"A table of the learned graph spans every column, so {as_path(path).name} lets most rows be read back, "
            "with numbers in bins. Before you share it, fit with the default prior and without fixed_graph, or lower "
            "max_parents."
        )
    if is_network_path(path) and fit.steps is not None:
        _save_over_time(fit, fit.steps, path)
    elif is_network_path(path):
        network = replace(full_tables(fit), experience=experience_of(fit), influence=fit.influence)
        write_network(network, path, _what_is_lost(fit))
    else:
        write_model(fit, path)


def _save_over_time(template: Fit, steps: Steps, path: PathLike) -> None:
    if is_xdsl_path(path) and (lines := temporal_lines(network := full_tables(template), steps)):
        write_network(replace(network, experience=experience_of(template)), path, _what_is_lost(template), lines)
        return
    fit = unrolled(template, steps.last)
    lost = _what_is_lost(fit)
    remark = f"holds the network unrolled over steps 0 to {max(steps.last, steps.lags)}, which steps= (--steps) sets."
    write_network(replace(full_tables(fit), experience=experience_of(fit)), path, remark + (lost and f" It {lost}"))


def _what_is_lost(fit: Fit) -> str:
    """Free of users' names, so that it is safe as a comment in any format."""
    losses = {
        "one graph, where the model pools several": fit.is_pooled,
        "table rows that err apart, where the model knows how they were sampled": fit.design is not None,
        "arcs that are no causes, where the model has hidden common causes": fit.diagram is not None,
        "plain bins, where the model keeps numbers as numbers": fit.schema.has_grids,
        "full tables without experience, where the model has noisy links": fit.is_uncertain and bool(links(fit)),
        "fixed or separate tables, where the model's parts or steps share an uncertain one": is_shared(fit),
    }
    if not (held := [what for what, lost in losses.items() if lost]):
        return ""
    return f"holds {', and '.join(held)}, so its answers will differ from the model's."


def check_model_name(path: PathLike) -> None:
    if not is_network_path(path) and as_path(path).suffix.lower() in _OTHER_KINDS:
        raise HowsureError(f"A model can't be saved as {as_path(path).name}. End the name in {_MODEL_NAMES}.")
