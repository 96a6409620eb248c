"""Holds BLAS to one thread while howsure works. Its threads would start under each of ours, and spin when idle."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Limit:
    """BLAS has one setting for the whole process, so the first call in sets it and the last one out restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.before: list[tuple[Any, int]] = []

    def renew_lock(self) -> None:
        self.lock = threading.Lock()


_limit = _Limit()
if hasattr(os, "register_at_fork"):  # another thread may hold the lock as the process forks
    os.register_at_fork(after_in_child=_limit.renew_lock)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _limit.lock:
        if not _limit.holders:
            _limit.before = [(library, library.num_threads) for library in _libraries("scipy.linalg" in sys.modules)]
            for library, _ in _limit.before:
                _set(library, 1)
        _limit.holders += 1
    try:
        yield
    finally:
        with _limit.lock:
            _limit.holders -= 1
            if not _limit.holders:
                for library, threads in _limit.before:
                    _set(library, threads)


def start_with_one_blas_thread() -> None:
    """For a process of howsure's own, before numpy loads: BLAS then starts no threads, and needn't be looked for."""
    if "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
        _limit.holders += 1


def _set(library: Any, threads: int) -> None:
    library.set_num_threads(threads)
    # Or threadpoolctl would let only this thread set OpenBLAS again, and the last call out may be on another.
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()


@lru_cache(maxsize=1)
def _libraries(with_scipy: bool) -> list[Any]:
    """Finding them takes milliseconds, so it is done again only once SciPy has brought a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
