"""Independent tasks on threads or on a user's executor.

How work is cut into tasks, and each task's seed, never depend on who runs them. That keeps results identical.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np

from howsure.core import checks
from howsure.core.blas import one_blas_thread
from howsure.core.errors import HowsureError

Item = TypeVar("Item")
Result = TypeVar("Result")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_executor: ContextVar[Any] = ContextVar("executor", default=None)
_inside_task = threading.local()
_REMOTE_BACKLOG = 256


def generator(seed: int, *key: int) -> np.random.Generator:
    """The random stream of one task. Streams with different keys are independent."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


@contextmanager
def workers(threads: int | None = None, executor: Any = None) -> Iterator[None]:
    """Set, at the front door, who runs the tasks of the calls within."""
    if executor is not None and not hasattr(executor, "submit"):
        raise HowsureError(f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}.")
    count = _threads.get() if threads is None else checks.whole_number("threads", threads, 1, 1024)
    thread_token = _threads.set(count)
    executor_token = _executor.set(_executor.get() if executor is None else executor)
    try:
        with one_blas_thread():
            yield
    finally:
        _threads.reset(thread_token)
        _executor.reset(executor_token)


def thread_count() -> int:
    if getattr(_inside_task, "active", False):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _threads.get() or cores or 1


def on_threads(task: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None) -> Iterator[Result]:
    """Results in the order of `items`. Tasks that start tasks run them in line."""
    count = threads or thread_count()
    if count == 1 or (isinstance(items, list | range) and len(items) < 2):
        return map(task, items)
    return _in_order(_pool(count, os.getpid()), task, items, backlog=2 * count)


def on_workers(task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `on_threads`, but on the user's executor if there is one. The task and the items must pickle."""
    executor = _executor.get()
    if executor is None:
        return on_threads(task, items)
    if hasattr(executor, "get_executor"):  # a Dask client
        executor = executor.get_executor(pure=False)
    return _in_order(executor, task, items, backlog=_REMOTE_BACKLOG)


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(count, thread_name_prefix="howsure")


def _run(task: Callable[[Item], Result], item: Item) -> Result:
    before = getattr(_inside_task, "active", False)
    _inside_task.active = True
    try:
        with one_blas_thread():  # the task may be in another process
            return task(item)
    finally:
        _inside_task.active = before


def _in_order(executor: Any, task: Callable[[Item], Result], items: Iterable[Item], backlog: int) -> Iterator[Result]:
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(executor.submit(_run, task, item))
            if len(pending) >= backlog:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
