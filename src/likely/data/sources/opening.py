"""Choosing the source for data that is on this machine."""

import os
from collections.abc import Collection, Iterator, Mapping
from numbers import Number
from typing import Any

import numpy as np

from likely.data.sources.memory import ArraySource, DictSource, open_array, open_sequence
from likely.data.sources.source import Source
from likely.errors import DataError


def open_source(data: Any) -> Source:
    if isinstance(data, np.ndarray):
        return open_array(data)
    if isinstance(data, list | tuple | range):
        return open_sequence(data)
    if isinstance(data, Number | np.bool_):
        return ArraySource(np.array(data))
    if isinstance(data, str | os.PathLike):
        from likely.data.sources.formats import open_path

        return open_path(data)
    if isinstance(data, Mapping):
        return DictSource(data)
    if isinstance(data, Iterator) or callable(data):
        raise DataError(
            f"A {type(data).__name__} cannot be read as data, which may take several passes. Give"
            " a list, a path, or lk.batches(f), where f() starts a new iterator of batches."
        )
    from likely.data.sources.frames import open_frame

    if frame := open_frame(data):
        return frame
    if hasattr(data, "__array__"):
        return open_array(np.asarray(data))
    if isinstance(data, Collection) and not isinstance(data, set | frozenset | bytes):
        return open_sequence(list(data))
    raise DataError(
        f"Cannot read data of type {type(data).__name__}. Give a list, an array, a dict of"
        " columns, a data frame, a path or lk.batches(f)."
    )
