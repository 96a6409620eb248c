"""A check of predictions in words."""

import math

from howsure.diagnostics.risk_scores import PredictionCheck
from howsure.report.text.plain import printable, table


def check_heading(check: PredictionCheck) -> str:
    return f"Predicting {check.event}, which {check.events:,.0f} of {check.rows:,.0f} rows had, in {check.folds} folds"


def check_lines(check: PredictionCheck) -> list[tuple[str, ...]]:
    """A header, and then each measure with its value, its interval and what to hold it against."""
    rate = check.rate
    entropy = -rate * math.log(rate) - (1 - rate) * math.log1p(-rate)
    measures = (
        ("AUC", check.auc, "0.5 by chance"),
        ("Brier score", check.brier, f"{check.brier.format(rate * (1 - rate))} from the overall rate"),
        ("Log-loss", check.log_loss, f"{check.log_loss.format(entropy)} from the overall rate"),
        ("Calibration slope", check.calibration_slope, "1 at best"),
        ("Calibration intercept", check.calibration_intercept, "0 at best"),
    )
    lines: list[tuple[str, ...]] = [("Measure", "Value", f"{100 * check.auc.level:g}% interval", "Beside")]
    for name, found, beside in measures:
        ends = " to ".join(found.format(end) for end in (found.low, found.high) if end is not None)
        lines.append((name, "none" if math.isnan(found.value) else found.format(found.value), ends, beside))
    return lines


def check_text(check: PredictionCheck) -> str:
    header, *lines = check_lines(check)
    return f"{printable(check_heading(check))}\n{table(header, lines, right=(1, 2))}"
