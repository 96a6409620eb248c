"""Bayesian networks learned from data, with an error bar on every parameter, arc and answer."""

import importlib
from typing import TYPE_CHECKING, Any

from howsure.core import display
from howsure.core.errors import HowsureError, HowsureWarning, ImpossibleEvidenceError, TooLargeError

if TYPE_CHECKING:
    from howsure.arcs import ArcConfidence
    from howsure.core.dataset import Dataset
    from howsure.core.estimate import Estimate
    from howsure.core.graph import Graph
    from howsure.core.ranges import between
    from howsure.diagnostics.risk_scores import PredictionCheck
    from howsure.front.adjustment import adjustment_sets
    from howsure.front.arcs import arc_confidence
    from howsure.front.checks import (
        check_agreement,
        check_coverage,
        check_gaussian,
        divergence,
        expected_bits,
        learning_curve,
    )
    from howsure.front.curves import plot_curve
    from howsure.front.decision_plots import plot_decision, plot_what_next, plot_why
    from howsure.front.fitting import fit
    from howsure.front.forecasts import plot_forecast
    from howsure.front.graphs import check_graph, cross_validate, d_separated, equivalence_class, hamming_distance
    from howsure.front.hypotheses import Hypotheses
    from howsure.front.loading import load
    from howsure.front.plots import plot_draws, plot_drivers, plot_intervals, plot_width
    from howsure.front.predictions import check_predictions, plot_calibration
    from howsure.front.search import description_length, learn_graph, score
    from howsure.front.survival import plot_survival
    from howsure.front.typed import network
    from howsure.io.tables import read_data
    from howsure.model import Model
    from howsure.questions.advice import Advice
    from howsure.questions.answers import Answer
    from howsure.questions.comparison import Comparison, EValue
    from howsure.questions.decisions.choice import Decision
    from howsure.questions.decisions.planning import Plan
    from howsure.questions.mediation import Mediation
    from howsure.questions.numeric import Mean

# Each name is imported on first use, so that `howsure --help` loads neither numba nor polars.
_HOMES = {
    "core.dataset": ["Dataset"],
    "core.estimate": ["Estimate"],
    "core.graph": ["Graph"],
    "core.ranges": ["between"],
    "front.adjustment": ["adjustment_sets"],
    "front.arcs": ["arc_confidence"],
    "front.checks": [
        "check_agreement",
        "check_coverage",
        "check_gaussian",
        "divergence",
        "expected_bits",
        "learning_curve",
    ],
    "front.curves": ["plot_curve"],
    "front.decision_plots": ["plot_decision", "plot_what_next", "plot_why"],
    "front.fitting": ["fit"],
    "front.forecasts": ["plot_forecast"],
    "front.graphs": ["check_graph", "cross_validate", "d_separated", "equivalence_class", "hamming_distance"],
    "front.hypotheses": ["Hypotheses"],
    "front.loading": ["load"],
    "front.plots": ["plot_draws", "plot_drivers", "plot_intervals", "plot_width"],
    "front.predictions": ["check_predictions", "plot_calibration"],
    "diagnostics.risk_scores": ["PredictionCheck"],
    "front.search": ["description_length", "learn_graph", "score"],
    "front.survival": ["plot_survival"],
    "front.typed": ["network"],
    "io.tables": ["read_data"],
    "model": ["Model"],
    "questions.advice": ["Advice"],
    "questions.answers": ["Answer"],
    "arcs": ["ArcConfidence"],
    "questions.numeric": ["Mean"],
    "questions.comparison": ["Comparison", "EValue"],
    "questions.mediation": ["Mediation"],
    "questions.decisions.choice": ["Decision"],
    "questions.decisions.planning": ["Plan"],
}

__all__ = [
    "Advice",
    "Answer",
    "ArcConfidence",
    "Comparison",
    "Dataset",
    "Decision",
    "EValue",
    "Estimate",
    "Graph",
    "HowsureError",
    "HowsureWarning",
    "Hypotheses",
    "ImpossibleEvidenceError",
    "Mean",
    "Mediation",
    "Model",
    "Plan",
    "PredictionCheck",
    "TooLargeError",
    "adjustment_sets",
    "arc_confidence",
    "between",
    "check_agreement",
    "check_coverage",
    "check_gaussian",
    "check_graph",
    "check_predictions",
    "cross_validate",
    "d_separated",
    "description_length",
    "divergence",
    "equivalence_class",
    "expected_bits",
    "fit",
    "hamming_distance",
    "learn_graph",
    "learning_curve",
    "load",
    "network",
    "plot_calibration",
    "plot_curve",
    "plot_decision",
    "plot_draws",
    "plot_drivers",
    "plot_forecast",
    "plot_intervals",
    "plot_survival",
    "plot_what_next",
    "plot_why",
    "plot_width",
    "read_data",
    "score",
]
__version__ = "0.3.0"

display.renderers.update(
    text=lambda result: importlib.import_module("howsure.report.text.terminal").as_text(result),
    html=lambda result: importlib.import_module("howsure.report.notebook").as_html(result),
)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"howsure.{module}"), name)
        raise AttributeError(f"module 'howsure' has no attribute {name!r}")
