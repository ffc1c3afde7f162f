"""The package's own thread pool. Kernels are serial and release the GIL."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

import numpy as np

from likely.errors import DataError

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_NAME = "likely-worker"
_QUEUED_PER_THREAD = 4  # with more, the arrays in flight outgrow the recycled memory
_PATIENCE_SECONDS = 0.05
_RECYCLED_BYTES = 31 * 2**20  # glibc takes no notice of more than 32 MB


def thread_count() -> int:
    """`LIKELY_THREADS`, or else the number of cores that this process may use."""
    setting = os.environ.get("LIKELY_THREADS", "").strip()
    if not setting:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise DataError(f"LIKELY_THREADS must be a whole number of 1 or more, not {setting!r}.")
    return int(setting)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    # Once glibc has seen an array this large freed, it reuses each block's arrays, and does not
    # hand them back to the system to be faulted in again.
    np.empty(_RECYCLED_BYTES, np.uint8)
    return ThreadPoolExecutor(threads, thread_name_prefix=_THREAD_NAME)


if hasattr(os, "register_at_fork"):  # a forked child has the pool but none of its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on the pool. Results keep their order, and only a few items are in flight."""
    remaining = iter(items)
    first = list(itertools.islice(remaining, 2))
    every = itertools.chain(first, remaining)
    # A worker that waited for other workers could deadlock, so nested calls run inline.
    if (
        len(first) < 2
        or (threads := thread_count()) == 1
        or threading.current_thread().name.startswith(_THREAD_NAME)
    ):
        yield from map(function, every)
        return
    pending: deque[tuple[Future[Result], Item]] = deque()
    try:
        for item in every:
            pending.append((_pool(threads).submit(function, item), item))
            if len(pending) >= _QUEUED_PER_THREAD * threads:
                # Waking for every result would take a core from the workers each time.
                _wait(function, pending, len(pending) // 2)
                while pending and pending[0][0].done():
                    yield pending.popleft()[0].result()
        if pending:
            _wait(function, pending, -1)
        while pending:
            yield pending.popleft()[0].result()
    finally:
        for future, _ in pending:
            future.cancel()


def _wait(
    function: Callable[[Item], Result], pending: deque[tuple[Future[Result], Item]], at: int
) -> None:
    """Return when `pending[at]` is done.

    Every worker may be busy for another of the user's threads, and waiting for a lock that this
    one holds. So a caller that gets no worker does its own work.
    """
    while True:
        with suppress(TimeoutError):
            pending[at][0].exception(_PATIENCE_SECONDS)
            return
        for place, (future, item) in enumerate(list(pending)):
            if future.running():
                break
            if future.cancel():
                pending[place] = (own := Future[Result]()), item
                try:
                    own.set_result(function(item))
                except Exception as error:  # it is raised in its turn
                    own.set_exception(error)
