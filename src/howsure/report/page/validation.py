"""A check of predictions, as a report's finding."""

from howsure.core.estimate import Estimate
from howsure.diagnostics.risk_scores import PredictionCheck
from howsure.report.markup import chance_with_interval
from howsure.report.page.charts import Line, chart
from howsure.report.page.finding import Finding
from howsure.report.text.predictions import check_heading, check_lines


def of_check(check: PredictionCheck) -> Finding:
    points = [(100 * predicted, observed) for _, predicted, observed in check._groups]
    ends = 0.0, max(predicted for predicted, _ in points)
    lines = [
        Line([[point] for point in points], "rows of similar risk"),
        Line([[(end, Estimate(end / 100)) for end in ends]], "perfect predictions"),
    ]
    title, calibration = f"The share that had {check.event}, by its predicted chance", _calibration(check)
    return Finding(
        f"How well {check.event} is predicted",
        f"On rows that the fit had not seen, a case with {check.event} is given a higher chance than one without "
        f"{chance_with_interval(check.auc)} of the time. That is the AUC, and guessing gives 50%. {calibration}",
        remarks=[f"{check_heading(check)}."],
        warnings=check.warnings,
        measures=check_lines(check),
        charts=[chart(title, "Predicted chance, in %", calibration, lines, chances=True)],
    )


def _calibration(check: PredictionCheck) -> str:
    slope, level = check.calibration_slope, check.calibration_intercept
    if slope.low is None or slope.high is None or level.low is None or level.high is None:
        return ""
    faults = {
        "too extreme": slope.high < 1,
        "too cautious": slope.low > 1,
        "too low": level.low > 0,
        "too high": level.high < 0,
    }
    if found := [fault for fault, shows in faults.items() if shows]:
        return f"The predicted chances are {' and '.join(found)}."
    return "The data shows no bias in the predicted chances."
