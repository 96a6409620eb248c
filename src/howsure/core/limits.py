"""The stated limits. Input past one is refused before memory is taken."""

MAX_STATES = 10_000
MAX_VARIABLES = 20_000
MAX_CASES = 10**15  # whole numbers are exact up to here
MAX_TABLE_CELLS = 2**24
MAX_NETWORK_CELLS = 2**26
MAX_INFERENCE_BYTES = 2**30
MAX_MODEL_BYTES = 2**31
MAX_AMOUNT = 1e100  # of a payoff, so that squares stay finite
MAX_DRAWS = 1_000_000
MAX_RESULT_CELLS = 2**27


def readable_bytes(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} PiB"
