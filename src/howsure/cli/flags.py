"""Arguments and flags that several commands share."""

import csv
import functools
import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any, NamedTuple, TypeAlias

import typer

import howsure as hs
from howsure.core.errors import HowsureError, import_extra

Command: TypeAlias = Callable[..., None]
Options: TypeAlias = dict[str, Any]

_CONNECT_SECONDS = 10
SCHEDULER_HELP = "Run replicates on a Dask cluster; 'local' starts one."


def flag(kind: Any, name: str, metavar: str | None, text: str, panel: str | None = None) -> Any:
    return Annotated[kind, typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel)]


def items(text: str) -> list[str]:
    """Split at commas. An item that holds one goes in double quotes."""
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))


def flag_group(
    parameter: str, flags: Mapping[str, Any], convert: Callable[[Options], Any] = dict, without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command these flags in place of its `parameter`, which gets `convert` of those that the user set."""
    kept = {name: own for name, own in flags.items() if name not in without}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(*arguments: Any, **given: Any) -> None:
            chosen = {name: value for name in kept if (value := given.pop(name, None)) is not None and value != []}
            return command(*arguments, **{parameter: convert(chosen)}, **given)

        signature = inspect.signature(command, eval_str=True)
        parameters = [own for name, own in signature.parameters.items() if name != parameter]
        for name, own in kept.items():
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=own))
        with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {own.name: own.annotation for own in parameters if own.annotation is not own.empty}
        return with_flags

    return decorate


DataPath = Annotated[str, typer.Argument(metavar="DATA", help="A table's file, such as CSV or Excel, a glob, or -.")]
ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A .howsure model or a network file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int | None, typer.Option("--seed", metavar="N", help="The seed of whatever is random.")]
Threads = Annotated[int | None, typer.Option("--threads", metavar="N", help="The threads to use; all by default.")]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help=SCHEDULER_HELP),
]
Experience = Annotated[
    float | None,
    typer.Option("--experience", metavar="CASES", help="The cases that each table row of a network file is worth."),
]
CutsFlag = Annotated[
    str | None,
    typer.Option("--cuts", metavar="A,B,...", help="For a number: the ranges between these, in place of its bins."),
]


class Case(NamedTuple):
    """What the flags say of a case, and of the model's file."""

    given: list[str] | None = None
    soft: list[str] | None = None
    do: list[str] | None = None
    experience: float | None = None

    def loaded(self, path: str) -> tuple["hs.Model", Options, Options]:
        """The model, the evidence and the interventions."""
        model = hs.load(path, experience=self.experience)
        return model, assignments(model, self.given, self.soft), assignments(model, self.do)


def case_flags(*without: str) -> Callable[[Command], Command]:
    """In place of the parameter `case`."""
    many = functools.partial(flag, list[str] | None)
    flags = {
        "given": many("--given", "NAME=STATE", "Evidence: Smoker=yes, Age=72 or '25<=Age<=40'. Repeatable."),
        "soft": many("--soft", "NAME=STATE:LIKELIHOOD", "Soft evidence, a flag per state; the rest get 0."),
        "do": many("--do", "NAME=STATE", "An intervention, as for --given; or NAME=STATE:SHARE for each state."),
        "experience": Experience,
    }
    return flag_group("case", flags, lambda chosen: Case(**chosen), without)


def cut_points(text: str | None) -> Any:
    return None if text is None else text.split(",")


def sampling_flags() -> Callable[[Command], Command]:
    """In place of the parameter `sampling`."""
    ways = "auto (exact within the memory limit), exact, gibbs or likelihood-weighting."
    flags = {
        "inference": flag(str | None, "--inference", "NAME", ways, "Sampling"),
        "samples": flag(int | None, "--samples", "N", "The samples that a sampler takes.", "Sampling"),
    }
    return flag_group("sampling", flags)


def assignments(model: "hs.Model", texts: Sequence[str] | None, soft: Sequence[str] | None = None) -> Options:
    """NAME=STATE flags, ranges such as Age>30, and NAME=STATE:LIKELIHOOD flags, as evidence."""
    from howsure.cli.ranges import overlap
    from howsure.core.ranges import Between

    model = model._reaching([name for text in (*(texts or ()), *(soft or ())) for name in _stepped_names(model, text)])
    given: Options = {}
    weighted = [text for text in texts or () if _has_weight(model, text)]
    for text in (own for own in texts or () if own not in weighted):
        name, state = _finding(model, text)
        if isinstance(state, Between) and isinstance(given.get(name), Between):
            given[name] = overlap(name, given[name], state)
        elif given.setdefault(name, state) != state:
            both = (own.describe(name) if isinstance(own, Between) else repr(own) for own in (given[name], state))
            raise HowsureError(f"{name!r} is given as both {' and '.join(both)}. Keep one, or use --soft.")
    for text in (*weighted, *(soft or ())):
        setting, colon, likelihood = text.rpartition(":")
        if not colon:
            raise HowsureError(f"Write --soft as NAME=STATE:LIKELIHOOD, as in Test=positive:0.8, not {text!r}.")
        name, state = _assignment(model, setting)
        if not isinstance(given.setdefault(name, {}), dict) or state in given[name]:
            raise HowsureError(f"{name}={state} has evidence twice. Keep one.")
        given[name][state] = likelihood
    return given


def _stepped_names(model: "hs.Model", text: str) -> list[str]:
    series = model._fit.steps.series if model._fit.steps else ()
    return [found for name in series for found in re.findall(rf"{re.escape(name)}@[0-9]+", text)]


def _has_weight(model: "hs.Model", text: str) -> bool:
    """Whether it is NAME=STATE:WEIGHT, and not a state with a colon in it."""

    def names_a_state(setting: str) -> bool:
        name, state = _assignment(model, setting) if "=" in setting else ("", "")
        return name in model.variables and model._schema[name].find(state) is not None

    return names_a_state(text.rpartition(":")[0]) and not names_a_state(text)


def _finding(model: "hs.Model", text: str) -> tuple[str, Any]:
    """What names a variable before an "=" is no range, and nor is Age>60 where >60 is a state but Age no number."""
    from howsure.cli.ranges import typed_range

    if "=" in text and (found := _assignment(model, text))[0] in model.variables:
        return found
    for variable in model._schema:
        if variable.cuts is None and text.strip().startswith(variable.name):
            rest = "".join(text.strip().removeprefix(variable.name).split())
            for state in variable.states:
                if rest[:1] in ("<", ">") and rest == "".join(state.split()):
                    return variable.name, state
    return typed_range(text, model.variables) or _assignment(model, text)


def _assignment(model: "hs.Model", text: str) -> tuple[str, str]:
    """Names and states may hold "=" themselves, so the longest name that the model knows decides."""
    splits = [(text[:at].strip(), text[at + 1 :].strip()) for at, character in enumerate(text) if character == "="]
    if not splits:
        raise HowsureError(f"Write NAME=STATE or a range, as in Smoker=yes or 'Age>30', not {text!r}.")
    return next((split for split in reversed(splits) if split[0] in model.variables), splits[0])


@contextmanager
def executor_at(scheduler: str | None) -> Iterator[Any]:
    """A Dask client for --scheduler, or None without the flag."""
    if scheduler is None:
        yield None
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    with ExitStack() as stack:
        try:
            address: Any = scheduler
            if scheduler == "local":
                address = stack.enter_context(distributed.LocalCluster(host="127.0.0.1", dashboard_address=None))
            client = stack.enter_context(distributed.Client(address, timeout=_CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise HowsureError(f"Can't reach a Dask scheduler at {scheduler}: {error}. Check the address.") from error
        yield client
