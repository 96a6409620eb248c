"""How every kernel is compiled: serial, free of the GIL, and cached where a folder allows."""

import hashlib
import inspect
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import monotonic
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = "howsure."
_CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, numba.types.Type)


def kernel(function: Function) -> Function:
    return _compiled(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, so that they run as vector instructions. It allocates nothing."""
    return _compiled(function, fastmath=True, _nrt=False)


def _compiled(function: Function, **options: bool) -> Function:
    compiled = numba.njit(nogil=True, **_OPTIONS, **options)(_noted(function))
    with suppress(RuntimeError):  # no folder can hold the cache, so each process compiles anew
        compiled._cache = _PackageCache(function)
    return cast(Function, compiled)


def source_stamp(function: Callable[..., Any]) -> bytes:
    """A digest of all that is compiled into a kernel: the files of the functions it reaches, and their constants."""
    digest, seen, waiting = hashlib.sha256(_file_digest(__name__)), set[object](), list[Any]([function])
    while waiting:
        value = inspect.unwrap(waiting.pop())  # Numba wraps kernels and intrinsics
        if isinstance(value, _CONSTANTS):
            digest.update(repr(value).encode())
        elif isinstance(value, np.ndarray):
            digest.update(repr((value.dtype, value.shape)).encode() + value.tobytes())
        elif isinstance(value, tuple | list):
            waiting += [*value, len(value), type(value)]
        elif isinstance(value, FunctionType | type) and value not in seen:
            seen.add(value)
            digest.update(f"{value.__module__}.{value.__qualname__}".encode())
            if value.__module__.startswith(_PACKAGE):
                digest.update(_file_digest(value.__module__))
                waiting += _used_by(value) if isinstance(value, FunctionType) else []
    return digest.digest()


def _used_by(function: FunctionType) -> list[object]:
    """Its defaults, and what it names in its closure, its own module, and any of our modules that it imports whole."""
    names, codes = list[str](), [function.__code__]
    while codes:
        names += (code := codes.pop()).co_names
        codes += [own for own in code.co_consts if isinstance(own, CodeType)]
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [vars(own) for own in used if isinstance(own, ModuleType) and own.__name__.startswith(_PACKAGE)]
    used += [module[name] for module in modules for name in names if name in module]
    return [*used, *(function.__defaults__ or ()), *(cell.cell_contents for cell in function.__closure__ or ())]


@cache
def _file_digest(module: str) -> bytes:
    return hashlib.sha256(Path(sys.modules[module].__file__ or "").read_bytes()).digest()


def _noted(function: Function) -> Function:
    """Digest its file as it is imported, since the file may be edited before the first call."""
    if function.__module__.startswith(_PACKAGE):
        _file_digest(function.__module__)
    return function


class _CacheFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A file that a crash or a full disk has damaged counts as absent. Unpickling it may raise anything."""

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}

    def _load_data(self, name: str) -> Any:
        with suppress(Exception):
            return super()._load_data(name)


class _PackageCache(FunctionCache):  # type: ignore[misc]
    """Numba stamps a kernel with its own file alone, and its one public way to change that binds the whole process."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would ready its whole compiler before it loads machine code, which is a third of a short run."""
        rtsys.initialize(context)
        # Only now are all the names that the kernel uses defined. Numba always tries to load before it saves.
        stamp = self._impl.locator.get_source_stamp(), source_stamp(self._py_func)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, stamp)
        return super().load_overload(signature, _Unrefreshed(context))


class _Unrefreshed:
    def __init__(self, context: Any) -> None:
        self._context = context

    def refresh(self) -> None:
        """Compiling does this for itself."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def inner(function: Function) -> Function:
    """A part of a kernel. It allocates nothing, so it needs no reference counts, which are slow to run and compile."""
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(_noted(function)))


def inlined(function: Function) -> Function:
    """As `inner`, for a part so short that a call would cost more than its work."""
    return cast(Function, register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(_noted(function)))


@intrinsic
def keep_small(typing_context: Any) -> Any:
    """Stop LLVM from unrolling the calling function's loops, which are too short to gain from it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return numba.types.void(), generate


class _CompileNotice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and str(started.data["dispatcher"].py_func.__module__).startswith(_PACKAGE):
            self.given = True
            logging.getLogger("howsure").warning(
                "howsure is compiling its kernels on first use, which takes some seconds. Later runs skip this."
            )

    def on_end(self, ended: Any) -> None:
        """The notice is given at the start."""


event.register("numba:compile", _CompileNotice())


class _CompileClock(event.Listener):  # type: ignore[misc]
    """Numba's own timer says nothing until a compilation ends, and progress is shown from another thread meanwhile."""

    def __init__(self) -> None:
        self._starts: list[float] = []
        self._spent = 0.0

    def on_start(self, started: Any) -> None:
        self._starts.append(monotonic())

    def on_end(self, ended: Any) -> None:
        if len(self._starts) == 1:
            self._spent += monotonic() - self._starts[0]
        del self._starts[-1:]

    def outside(self) -> float:
        return min(self._starts[:1], default=monotonic()) - self._spent


_compiling = _CompileClock()  # Numba holds this lock while it compiles a kernel or loads one from its cache
event.register("numba:compiler_lock", _compiling)


def working_time() -> float:
    """A clock in seconds that stands still while kernels compile."""
    return _compiling.outside()
