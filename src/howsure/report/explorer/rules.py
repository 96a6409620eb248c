"""The thresholds by which Python answers, warns and rounds, for the script to do the same."""

from statistics import NormalDist

from howsure.core import digits
from howsure.core.fit import Fit
from howsure.inference import ordering
from howsure.inference.worlds import drawing, elimination
from howsure.intervals import cautions, directions
from howsure.intervals.by_row import by_row_cautions
from howsure.intervals.settings import IntervalSettings
from howsure.questions import account, in_refits, monte_carlo, overlap
from howsure.questions.decisions import observing
from howsure.questions.identification import confounded_variables
from howsure.report import markup
from howsure.report.explorer.export import Fields
from howsure.report.explorer.wording import WORDING
from howsure.report.text.decisions import SETTLED
from howsure.report.wording import for_readers

_NOTICEABLE_NOISE = 0.005  # from sampling: it would then show in a whole percentage


def rule_fields(fit: Fit, settings: IntervalSettings) -> Fields:
    return {
        "inference": _inference(settings),
        "overlap": _overlap(fit) if overlap.is_overlap_checked(fit) else None,
        "intervals": {
            "byMoments": settings.few_worlds,
            "tails": settings.student_tails,
            "z": NormalDist().inv_cdf(settings.student_tails[1]),
        },
        "caveats": _caveats(fit),
        "digits": {
            "rare": markup._RARE,
            "kept": digits._DIGITS,
            "negligible": digits._NEGLIGIBLE,
            "plain": [digits._SMALLEST_PLAIN, digits._LARGEST_PLAIN],
        },
        "settled": SETTLED,
        "noBits": observing._NO_BITS,
        "wording": WORDING | {"level": markup.level_name(settings.level)},
    }


def _inference(settings: IntervalSettings) -> Fields:
    return {
        "seed": settings.seed % 2**32,
        "generator": drawing.GENERATOR.tolist(),
        "leastEffective": in_refits._LEAST_EFFECTIVE,
        "exactPreference": in_refits._EXACT_PREFERENCE,
        "mostSeparate": in_refits._MOST_SEPARATE,
        "cellCost": elimination._COST_OF_A_CELL,
        "productCost": elimination._COST_OF_A_PRODUCT,
        "worthFill": [ordering._WORTH_FILL, ordering._WORTH_WEIGHTED_FILL],
    }


def _overlap(fit: Fit) -> Fields:
    return {
        "rarer": overlap.RARER,
        "fewest": overlap.FEWEST_CASES / fit.rows,
        "negligible": overlap.NEGLIGIBLE,
        "worthSaying": overlap.WORTH_SAYING,
        "dimension": overlap._ARBITRARY_DIMENSION,
    }


def _caveats(fit: Fit) -> Fields:
    index = fit.schema.index
    return {
        "always": for_readers(fit.warnings) if fit.is_uncertain else (),
        "byTarget": [
            for_readers(cautions.one_state_cautions(fit, (at,)) + by_row_cautions(fit, (at,)))
            for at in range(len(fit.schema))
        ],
        "directions": None if fit.search is None else _directions(fit),
        "confounded": list(map(index, confounded_variables(fit))),
        "decisions": list(map(index, fit.influence.decisions)) if fit.influence else [],
        "parents": fit.layout.parents,
        "mending": [
            {"arc": list(map(index, arc)), "caution": " ".join(for_readers([text]))}
            for arc, text in cautions.mending_arcs(fit)
        ],
        "rows": fit.rows,
        "filled": account._filled_shares(fit).round(3).tolist(),
        "fewCases": cautions.FEW_CASES,
        "priorsApart": cautions._PRIORS_APART,
        "noticeable": cautions._NOTICEABLE,
        "manyLost": cautions._MANY_LOST,
        "fewEffective": monte_carlo._FEW_EFFECTIVE,
        "noticeableNoise": _NOTICEABLE_NOISE,
        "mostNamed": directions._MOST_NAMED,
    }


def _directions(fit: Fit) -> Fields:
    return {
        key: [list(map(fit.schema.index, neighbours(name))) for name in fit.schema.names]
        for key, neighbours in zip(("leading", "unsettled"), directions.doubts_about(fit), strict=True)
    }
