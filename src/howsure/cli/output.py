"""Results go to standard output, and everything else to standard error."""

import json
import math
import sys
from dataclasses import asdict
from typing import Any

import howsure as hs
from howsure.core.terminal import printable


def print_json(document: Any) -> None:
    print(json.dumps(_finite(document), indent=2))


def _finite(value: Any) -> Any:
    """JSON has no infinity, so that is null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def estimate_json(estimate: "hs.Estimate") -> dict[str, float | None]:
    return {"value": estimate.value, "sd": estimate.sd, "low": estimate.low, "high": estimate.high}


def how_found(result: "hs.Answer | hs.Comparison | hs.Mean", estimate: "hs.Estimate") -> dict[str, Any]:
    sampling = None if result.sampling is None else asdict(result.sampling)
    return {"level": estimate.level, "method": estimate.method, "sampling": sampling, "warnings": result.warnings}


def tell(message: object) -> None:
    """A line for the person at the terminal, which is no part of the result."""
    print(printable(message, keep="\n"), file=sys.stderr)
