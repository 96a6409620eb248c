"""A Bayesian network as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl

from howsure.core.arrays import Floats, Ints
from howsure.core.errors import HowsureError, import_extra, listing, unknown_name
from howsure.core.graph import Graph
from howsure.core.labels import label
from howsure.front.fitting import fit
from howsure.front.structure import Structure, as_structure
from howsure.io.tables import ReadOptions, as_dataset, with_columns
from howsure.io.tables.output.filling import is_frame
from howsure.io.tables.sources.frames import series_of
from howsure.learning.structure import LearnedGraph
from howsure.learning.structure.feature_tree import feature_tree
from howsure.model import Model
from howsure.rows.prediction import Impossible, evidence_chunks
from howsure.rows.predictor import Predictor

import_extra("sklearn", "sklearn", "howsure.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import multiclass, validation  # noqa: E402

__all__ = ["BayesNetClassifier"]

_STRUCTURES = ("naive", "tree-augmented", "learned")


class _InputError(HowsureError, ValueError):
    """scikit-learn expects a ValueError for bad input."""


class BayesNetClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies rows of text, numbers and blanks. A state that training never saw is taken as a blank.

    Args:
        structure: "naive", "tree-augmented", "learned", or a structure as `howsure.fit` takes it. That names the
            columns (x0, x1, ... of an array) and one variable more, which is the class.
        prior, prior_size, seed: As for `howsure.fit`.
        bins: As for `howsure.read_data`. "mdl" cuts where the class changes.
        max_parents: The most parents in a learned graph.

    Attributes:
        classes_: The values of y, in the order of `predict_proba`.
        model_: The fitted Model, for intervals and other questions.
        target_: The name of the class in that model.
    """

    def __init__(
        self,
        structure: Structure = "tree-augmented",
        *,
        prior: Any = "default",
        prior_size: float | None = None,
        bins: Any = None,
        max_parents: int | None = None,
        seed: int = 0,
    ) -> None:
        self.structure = structure
        self.prior = prior
        self.prior_size = prior_size
        self.bins = bins
        self.max_parents = max_parents
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` is the number of cases that each row stands for."""
        if np.ma.is_masked(y) or np.ma.is_masked(sample_weight):
            raise _InputError("Every row needs a class and a weight, and some are masked. Leave those rows out.")
        table, own_name = self._table(X, y=y, reset=True), getattr(y, "name", None)
        y = validation.column_or_1d(y, warn=True)
        validation.assert_all_finite(y, input_name="y")
        weights = None if sample_weight is None else _checked_weights(sample_weight)
        validation.check_consistent_length(table, y, weights)
        multiclass.check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        labels = [label(value) for value in self.classes_]
        if "" in labels or len(set(labels)) < len(labels):
            raise _InputError(f"The classes {listing(self.classes_.tolist())} need names that differ, and no blank.")

        names = [str(name).strip() for name in nw.from_native(table).columns]
        self.target_ = self._class_name(names, own_name)
        added = [pl.Series(self.target_, labels).gather(codes)]
        reading: ReadOptions = {"bins": self._bin_rules(), "censored": False}
        if weights is not None:
            reading["weights"] = _unused("sample_weight", [*names, self.target_])
            reading["weight_kind"] = "counts"
            added.append(pl.Series(reading["weights"], weights))
        table = with_columns(table, pl.DataFrame(added))
        if weights is not None and not weights.all():  # such rows must not bring states of their own
            table = _rows_of(table, np.flatnonzero(weights))
        self.model_ = self._fitted(table, labels, reading)
        self._class_codes = [self.model_._schema[self.target_].index(own) for own in labels]
        self._class_shares = np.bincount(codes, weights)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability in each row, as (rows, classes)."""
        validation.check_is_fitted(self, "model_")
        table, own = self._table(X, reset=False), self.model_._fit
        target = own.schema.index(self.target_)
        predictor = Predictor(own, rows=len(table))
        if len(own.schema) == 1:
            shares = np.tile(own.network.values, (len(table), 1))
        else:
            chunks = evidence_chunks(own, table, target, "missing", {})
            shares = np.hstack([predictor.values(lines, target) for _, lines in chunks]).T
        shares, impossible = shares[:, self._class_codes], Impossible()
        impossible.add(lost := ~(shares.sum(axis=1) > 0))
        impossible.announce("the shares of the classes in training stand in there")
        shares[lost] = self._class_shares
        return shares / shares.sum(axis=1, keepdims=True)

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _table(self, X: Any, *, reset: bool, y: Any = "no_validation") -> Any:
        """A frame whose columns have the names that the model knows."""
        if np.ma.is_masked(X):  # check_array would drop the mask
            X = np.array(X.tolist(), object)
        if not (is_frame(X) and all(isinstance(name, str) for name in nw.from_native(X).columns)):
            cells = np.array(X, object) if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else X
            X = validation.check_array(cells, dtype=None, ensure_all_finite=False, estimator=self)
        validation.validate_data(self, X, y, reset=reset, skip_check_array=True)
        names = list(getattr(self, "feature_names_in_", [f"x{place}" for place in range(X.shape[1])]))
        if is_frame(X):
            frame = nw.from_native(X)
            return (
                X if frame.columns == names else frame.rename(dict(zip(frame.columns, names, strict=True))).to_native()
            )
        return pl.DataFrame(
            pl.Series(name, column) if column.dtype.kind in "biuf" else series_of(name, _cells(column))
            for name, column in zip(names, X.T, strict=True)
        )

    def _built_in(self) -> str | None:
        if not isinstance(self.structure, str) or any(mark in self.structure for mark in "[./\\"):
            return None
        if self.structure not in _STRUCTURES:
            raise unknown_name("valid structure", self.structure, _STRUCTURES)
        return self.structure

    def _class_name(self, columns: list[str], own_name: object) -> str:
        if self._built_in():
            return _unused(own_name.strip() if isinstance(own_name, str) and own_name.strip() else "class", columns)
        others = [name for name in as_structure(self.structure)[0].variables if name not in columns]
        if len(others) != 1:
            raise _InputError(
                "The structure needs one variable that is not a column of X, to be the class, "
                f"and it has {listing(others) or 'none'}. The columns are {listing(columns, 10)}."
            )
        return others[0]

    def _bin_rules(self) -> Any:
        rules = self.bins if isinstance(self.bins, Mapping) else {} if self.bins is None else {"*": self.bins}
        supervised = f"mdl:{self.target_}"
        return {
            name: supervised if isinstance(own, str) and own == "mdl" else own for name, own in rules.items()
        } or None

    def _fitted(self, table: Any, labels: list[str], reading: ReadOptions) -> Model:
        options: dict[str, Any] = {"prior": self.prior, "prior_size": self.prior_size, "seed": self.seed}
        kind = self._built_in()
        if kind is not None or as_structure(self.structure)[1] is None:
            reading["states"] = {self.target_: labels}
        if kind is None:
            return fit(table, self.structure, **options, **reading)
        data = as_dataset(table, **reading)
        if kind == "learned":
            return fit(data, max_parents=self.max_parents, **options)
        arcs = [(self.target_, name) for name in data.variables if name != self.target_]
        if kind == "naive":
            return fit(data, Graph(arcs, data.variables), **options)
        tree = feature_tree(data, data.schema.index(self.target_))
        return fit(data, LearnedGraph(arcs + tree, data.variables), fixed_graph=True, **options)


def _checked_weights(given: Any) -> Floats:
    weights = validation.check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise _InputError("sample_weight needs one weight for each row: none negative, and not all zero.")
    return weights


def _rows_of(table: Any, rows: Ints) -> Any:
    if isinstance(table, pl.DataFrame):  # column by column, as polars' own way would hang in a forked process
        return pl.DataFrame([series.gather(rows) for series in table])
    return nw.from_native(table, eager_only=True)[rows.tolist()].to_native()


def _unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _cells(column: Any) -> list[object]:
    """pandas' own blanks, which an array of objects may hold, become None."""
    pandas = nw.dependencies.get_pandas()
    cells = column.tolist()
    return (
        cells
        if pandas is None
        else [None if blank else cell for cell, blank in zip(cells, pandas.isna(column), strict=True)]
    )
