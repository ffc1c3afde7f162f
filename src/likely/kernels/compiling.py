"""The decorators that compile kernels, and the array types that kernels take."""

import contextlib
import functools
import inspect
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import event

from likely import progress
from likely.arrays import Bytes, Floats, Integers
from likely.kernels import ahead
from likely.kernels.caching import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

Vector = Annotated[Floats, types.Array(types.float64, 1, "C", readonly=True)]
Matrix = Annotated[Floats, types.Array(types.float64, 2, "C", readonly=True)]
Matrices = Annotated[Floats, types.Array(types.float64, 3, "C", readonly=True)]
Strided = Annotated[Floats, types.Array(types.float64, 2, "A", readonly=True)]
StridedVector = Annotated[Floats, types.Array(types.float64, 1, "A", readonly=True)]
Indices = Annotated[Integers, types.Array(types.int64, 1, "C", readonly=True)]
IndexMatrix = Annotated[Integers, types.Array(types.int64, 2, "C", readonly=True)]
OutVector = Annotated[Floats, types.float64[::1]]
OutMatrix = Annotated[Floats, types.float64[:, ::1]]
OutMatrices = Annotated[Floats, types.float64[:, :, ::1]]
OutStrided = Annotated[Floats, types.float64[:, :]]
OutIndices = Annotated[Integers, types.int64[::1]]
OutIndexMatrix = Annotated[Integers, types.int64[:, ::1]]
ByteMatrix = Annotated[Bytes, types.Array(types.uint8, 2, "C", readonly=True)]
OutBytes = Annotated[Bytes, types.uint8[::1]]
OutByteMatrix = Annotated[Bytes, types.uint8[:, ::1]]

# Numba compiles a function afresh for each constant passed to it, unless it goes through this.
variable = cast(Callable[[int], int], np.int64)

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
# The whole of fastmath would delete NaN checks, and NaN is how an empty cell is held.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
_PACKAGE = __name__.rpartition(".")[0]


def summing(function: Function) -> Function:
    """As `inner`, but free to reorder a sum, so that a plain loop over one can be vectorised."""
    options = _OPTIONS | {"fastmath": {"contract", "reassoc"}}
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **options)(function)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call, and that makes no arrays.

    It counts no references to its arguments, which would take an atomic operation for each.
    """
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def allocating(function: Function) -> Function:
    """Compile a function that makes arrays for kernels."""
    return numba.njit(no_cpython_wrapper=True, _nrt=True, **_OPTIONS)(function)


def inline(function: Function) -> Function:
    """Compile a short function into the loops of the kernels that call it."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, _nrt=False, **_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, for its annotated types alone, and cache the result."""
    compiled: Any = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = _compile(function)
        return compiled(*arguments)

    vars(call)["compiled"] = functools.partial(_compile, function)  # for `ahead`
    return cast(Function, call)


@functools.cache
def _compile(function: Any) -> Any:
    signature = tuple(
        _SCALARS.get(parameter.annotation) or parameter.annotation.__metadata__[0]
        for parameter in inspect.signature(function).parameters.values()
    )
    # Numba's cache misses changes in other files, so their contents go into the cache's name.
    function.__qualname__ = f"{function.__name__}_{_fingerprint(function.__module__):08x}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder can be written to
        dispatcher._cache = KernelCache(function)  # as `cache=True` does with Numba's own
    with event.install_listener("numba:compile", _Announcer()):
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


@functools.cache
def _fingerprint(name: str) -> int:
    """A checksum of a kernel module's source, and of the kernel modules that it draws on."""
    module = sys.modules[name]
    origins = {getattr(value, "__module__", None) or "" for value in vars(module).values()}
    used = sorted(origin for origin in origins - {name} if origin.startswith(_PACKAGE))
    source = Path(inspect.getfile(module)).read_bytes()
    return zlib.crc32(source + repr([_fingerprint(origin) for origin in used]).encode())


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    _unsaid = threading.Lock()

    def on_start(self, _: object) -> None:
        if self._unsaid.acquire(blocking=False):
            progress.notice("likely is compiling for this machine. Later runs skip this step.")
            ahead.start()

    def on_end(self, _: object) -> None:
        """There is nothing more to say."""
