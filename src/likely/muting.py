"""Ignoring warnings in one thread, while the user's others go on hearing theirs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_muted: ContextVar[tuple[type[Warning], ...]] = ContextVar("muted", default=())


class _Muting(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return issubclass(category, _muted.get())


class _Muted(Warning, metaclass=_Muting):
    """To a filter, the base of whatever warnings the present thread has muted."""


@contextmanager
def quietly(category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore these warnings in this thread alone.

    `warnings.catch_warnings` mutes every thread, and where two overlap, mutes them for good.
    """
    if not warnings.filters or warnings.filters[0][2] is not _Muted:
        warnings.simplefilter("ignore", _Muted)
    token = _muted.set((*_muted.get(), category))
    try:
        yield
    finally:
        _muted.reset(token)
