"""Opening saved models and other programs' networks."""

from dataclasses import replace

from howsure.core import checks
from howsure.core.errors import HowsureError, warn
from howsure.core.files import PathLike, as_path, reading
from howsure.core.limits import MAX_CASES
from howsure.fitting.build import FitAndRows
from howsure.fitting.drafts import shared_as, with_copies
from howsure.fitting.expert import expert_fit
from howsure.fitting.model_file import read_model
from howsure.fitting.saved.container import ZIP_OPENING
from howsure.front import typed
from howsure.io.networks import is_network_path, read_network, unknown_format
from howsure.io.networks.temporal import read_temporal
from howsure.io.toml_file import is_toml_path
from howsure.model import Model

_MODEL_OPENING = b'{"format":"howsuremodel"'  # without its spaces
# A file's row without experience, where others have some, is one that no case has reached: it is far from sure.
_UNREACHED_ROW_CASES = 1.0


def load(path: PathLike, *, experience: float | None = None, encoding: str | None = None) -> Model:
    """Open a `.howsure` model, a typed `.toml` network, or one in BIF, XMLBIF, Hugin, GeNIe, UAI, DSC or Netica.

    Args:
        experience: The cases that each table row is worth, where the file gives none. Answers then get intervals.
        encoding: A network file's encoding, if not UTF-8.
    """
    cases = None if experience is None else checks.positive("experience", experience, MAX_CASES)
    if is_toml_path(path):
        return typed.network(path, experience=cases, encoding=encoding)
    if temporal := read_temporal(path, encoding):
        return Model(FitAndRows(with_copies(expert_fit(temporal[0], cases), temporal[1]), None))
    if is_network_path(path):
        network = read_network(path, encoding=encoding)
        if cases is not None and network.experience is not None and network.experience.all():
            warn(f"{path} gives experience for every table row, so that is used and experience={cases:g} is not.")
        return Model(FitAndRows(expert_fit(network, cases, otherwise=_UNREACHED_ROW_CASES), None))
    try:
        fit = read_model(path)
    except HowsureError:
        if _was_a_model(path):
            raise
        raise unknown_format(path) from None
    if cases is not None and fit.is_uncertain:
        raise HowsureError(f"{path} has counts of its own. Leave experience out.")
    if cases is not None:
        rules = [local.rule for local in fit.main.locals[: len(fit.schema)]]
        fit = shared_as(fit, expert_fit(replace(fit.network, influence=fit.influence), cases, rules=rules))
    return Model(FitAndRows(fit, None))


def _was_a_model(path: PathLike) -> bool:
    """A model that was cut off within its first words is known by its name."""
    with reading(path), as_path(path).open("rb") as file:
        opening = b"".join(file.read(200).split())
    named = as_path(path).suffix == ".howsure" and any(
        start.startswith(opening[: len(start)]) for start in (_MODEL_OPENING, ZIP_OPENING)
    )
    return named or b'"howsuremodel"' in opening or b"model.json" in opening
