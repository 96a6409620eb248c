"""The flags for an interval, shared by every command that gives one."""

import functools
from collections.abc import Callable, Collection
from typing import Any

from howsure.cli.flags import SCHEDULER_HELP, Command, Options, executor_at, flag, flag_group
from howsure.cli.reading import FROM_THE_MODEL, READING_FLAGS, reading_options

_PANEL = "The interval"
_INTERVAL_FLAGS = {
    "method": flag(str | None, "--method", "NAME", "posterior (default), bootstrap, delta or three-network.", _PANEL),
    "level": flag(float | None, "--level", "LEVEL", "The interval's level; 0.95 by default.", _PANEL),
    "draws": flag(int | None, "--draws", "N", "Posterior draws or bootstrap replicates.", _PANEL),
    "seed": flag(int | None, "--seed", "N", "The seed of the draws; the model's own by default.", _PANEL),
    "fixed_graph": flag(bool | None, "--fixed-graph", None, "Take a learned graph as known.", _PANEL),
    "data": flag(str | None, "--data", "FILE", "The table that was fitted, which the bootstrap needs.", _PANEL),
    "threads": flag(int | None, "--threads", "N", "The threads to use; all by default.", _PANEL),
    "scheduler": flag(str | None, "--scheduler", "ADDRESS", SCHEDULER_HELP, _PANEL),
}


def interval_flags(*, without: Collection[str] = (), reads_data: bool = True) -> Callable[[Command], Command]:
    """In place of the parameter `interval`, which gets keywords for a Model's methods.

    They include those for reading `--data`, unless the command has such flags for a table of its own.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def on_cluster(*arguments: Any, interval: Options, **given: Any) -> None:
            with executor_at(interval.pop("scheduler", None)) as executor:
                command(*arguments, interval=interval | {"executor": executor}, **given)

        flags = _INTERVAL_FLAGS | (READING_FLAGS if reads_data else {})
        return flag_group("interval", flags, reading_options, (*without, *FROM_THE_MODEL))(on_cluster)

    return decorate
