"""One question of a report, with its answer in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

from howsure.core.estimate import Estimate
from howsure.questions.advice import Advice
from howsure.report.outcome import Outcome
from howsure.report.page.charts import Chart
from howsure.report.text.decisions import Figures
from howsure.report.text.plans import Rules


@dataclass(frozen=True)
class Finding:
    """The `headline` opens the report, and the rest is the question's own section. One past a limit has no lines."""

    title: str
    headline: str
    header: Sequence[str] = ()
    lines: Sequence[tuple[Sequence[str], Estimate]] = ()
    more: int = 0
    remarks: Sequence[str] = ()
    warnings: Sequence[str] = ()
    advice: Advice | None = None
    amounts: Sequence[tuple[str, Figures]] = ()  # tables of payoffs and the like, each with its caption
    outcome: Outcome | None = None  # which the explorer could pin
    rules: Rules | None = None
    defence: Sequence[str] = ()  # of an effect: what it was adjusted for, the overlap and the E-value
    causes: Sequence[int] = ()  # that an effect sets
    measures: Sequence[Sequence[str]] = ()  # a header and lines of plain text
    charts: Sequence[Chart] = ()
