"""Dask arrays and data frames as data, and their row-wise answers as lazy collections."""

import operator
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import cloudpickle
import dask
import numpy as np

from likely.data.cluster.partitions import Job, Partitions, as_source, run
from likely.data.sources.source import Source
from likely.errors import DataError


class Collection(Partitions):
    def __init__(self, data: Any) -> None:
        self._is_frame = _is_of(data, "dask.dataframe", "DataFrame", "Series", "Index")
        if self._is_frame:
            empty = data._meta
        elif _is_of(data, "dask.array", "Array") and not np.isnan(data.shape[1:]).any():
            empty = np.empty((0, *data.shape[1:]), data.dtype)
            data = data.reshape(1) if not data.ndim else data
            if any(count > 1 for count in data.numblocks[1:]):  # a partition has whole rows
                data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
        else:
            raise DataError(
                f"Cannot read a Dask {type(data).__name__}. Give a data frame, a series, or an"
                " array whose number of columns is known."
            )
        self._data, self._empty = data, as_source(empty)
        super().__init__(self._empty, [data])

    def _planned(self, collection: Any) -> Any:
        return collection.optimize() if self._is_frame else collection

    def mapped(self, job: Job, texts: Sequence[str], random: bool) -> Any:
        """The job's results for all the rows, as a collection that is not yet computed.

        A `random` job is seeded by its partition's position, so that must be fixed now. Dask's
        optimiser renumbers partitions when only some are computed.
        """
        like = job(self._empty, 0)
        if self._is_frame:
            types = {
                name: "string" for name in texts if name in like and like[name].dtype == object
            }
            if types:
                like, job = like.astype(types), partial(_typed, job, types)
            packed = cloudpickle.dumps(job)
            if random:
                from dask.dataframe import from_delayed

                fixed = self._data.optimize()
                results = _delayed(packed, fixed.to_delayed(optimize_graph=False))
                return from_delayed(results, like, fixed.divisions, verify_meta=False)
            return self._data.map_partitions(_of_frame, packed, meta=like, enforce_metadata=False)
        results = _delayed(cloudpickle.dumps(job), self._data.to_delayed().ravel())
        if not isinstance(like, dict):
            return self._stacked(results, like)
        picked = dask.delayed(operator.getitem)
        return {
            name: self._stacked([picked(result, name) for result in results], column)
            for name, column in like.items()
        }

    def _stacked(self, results: list[Any], like: Any) -> Any:
        from dask import array

        shapes = [(rows, *like.shape[1:]) for rows in self._data.chunks[0]]
        return array.concatenate(
            [
                array.from_delayed(result, shape, like.dtype)
                for result, shape in zip(results, shapes, strict=True)
            ]
        )


def _is_of(data: Any, module: str, *classes: str) -> bool:
    """Without importing the module, since dask.dataframe needs pandas."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(data, tuple(vars(loaded)[own] for own in classes))


def _delayed(packed: bytes, parts: Iterable[Any]) -> list[Any]:
    return [dask.delayed(partial(run, packed, at))(part) for at, part in enumerate(parts)]


def _typed(job: Job, types: dict[str, str], part: Source, index: int) -> Any:
    return job(part, index).astype(types)


def _of_frame(partition: Any, packed: bytes, partition_info: Any = None) -> Any:
    return run(packed, partition_info["number"], partition)
