"""Sources whose partitions are Dask tasks, and running a job beside each."""

import os
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import cloudpickle
import dask.base

from likely import progress
from likely.data.cells.columns import Kind
from likely.data.cluster.rows import ClusterRows
from likely.data.sources.opening import open_source
from likely.data.sources.parts import PartsSource
from likely.data.sources.source import Source
from likely.errors import DataError

# A job takes a partition and its position.
Job = Callable[[Source, int], Any]

_MERGED = 16  # results, by each task of the tree


class Partitions(PartsSource):
    """Partitions with the columns of `like`, which are the keys of some Dask collections."""

    remote = True

    def __init__(self, like: Source, collections: Sequence[Any]) -> None:
        super().__init__(like)
        self.lone, self._collections = like.lone, collections
        self._graph: dict[Any, Any] = {}
        self._keys: list[Any] = []
        self._fetched = False

    def reader(self) -> type[ClusterRows]:
        return ClusterRows

    def reduced(self, job: Job, merge: Callable[[Sequence[Any]], Any]) -> Any:
        """The job's results, merged on the workers in a fixed tree, so a retry changes nothing."""
        name, packed = f"likely-{os.urandom(8).hex()}", cloudpickle.dumps(job)
        tasks: dict[Any, Any] = {
            (name, index): (partial(run, packed, index), key)
            for index, key in enumerate(self._partition_keys())
        }
        level: list[Any] = list(tasks)
        while len(level) > 1:
            groups = [level[at : at + _MERGED] for at in range(0, len(level), _MERGED)]
            level = [(f"merge-{name}", len(tasks) + at) for at in range(len(groups))]
            tasks |= {key: (merge, group) for key, group in zip(level, groups, strict=True)}
        return self._computed(tasks, level[0])

    def gathered(self, job: Job) -> list[Any]:
        """The job's result for each partition, in order."""
        return self.reduced(lambda part, index: [job(part, index)], _chained)

    def first(self, job: Job) -> Any:
        """The job's result for the first partition for which it is not None."""
        name, packed = f"likely-{os.urandom(8).hex()}", cloudpickle.dumps(job)
        for index, key in enumerate(self._partition_keys()):
            task = {(name, index): (partial(run, packed, index), key)}
            if (found := self._computed(task, (name, index))) is not None:
                return found
        return None

    def _planned(self, collection: Any) -> Any:
        """The collection with the keys under which it will be computed."""
        return collection

    def _partition_keys(self) -> list[Any]:
        if not self._keys:
            for collection in map(self._planned, self._collections):
                self._graph |= dict(collection.__dask_graph__())
                self._keys += _flat(collection.__dask_keys__())
        return self._keys

    def _computed(self, tasks: dict[Any, Any], key: Any) -> Any:
        get = dask.base.get_scheduler(collections=self._collections[:1])
        return get(self._graph | tasks, key)

    def kinds(self) -> list[Kind]:
        kinds: list[Kind] = []
        for found in zip(*self.gathered(lambda part, _: part.kinds()), strict=True):
            votes = Counter(kind for kind in found if kind != "empty")
            # Numbers win a tie, so that odd cells among them are reported and not fitted.
            kinds.append(max(votes, key=lambda k: (votes[k], k == "number"), default="empty"))
        return kinds

    def first_cells(self, columns: Sequence[int], count: int) -> list[Counter[Any]]:
        def job(part: Source, _: int) -> list[Counter[Any]] | None:
            found = part.first_cells(columns, count)
            return found if any(found) else None

        return self.first(job) or [Counter() for _ in columns]

    def parts(self) -> Iterator[Source]:
        for index, key in enumerate(self._partition_keys()):
            if index == 1 and not self._fetched:
                self._fetched = True
                progress.notice("This step reads rows in order, so each partition is fetched.")
            yield as_source(self._computed({}, key))

    def part_name(self, index: int) -> str:
        return f"partition {index}"

    def place(self, row: int) -> str:
        index, within = self.located(row)
        return f"row {within} of partition {index}"


def run(packed: bytes, index: int, partition: Any) -> Any:
    """One task. The job comes as bytes, which Dask passes on without searching them."""
    try:
        return _unpacked(packed)(as_source(partition), index)
    except DataError as error:
        raise DataError(f"In partition {index}: {error}") from None


@lru_cache(maxsize=2)
def _unpacked(packed: bytes) -> Job:
    """A worker's tasks share one job, and with it whatever the model works out on first use."""
    return pickle.loads(packed)


def as_source(partition: Any) -> Source:
    return partition if isinstance(partition, Source) else open_source(partition)


def _flat(keys: list[Any]) -> list[Any]:
    return [key for own in keys for key in (_flat(own) if isinstance(own, list) else [own])]


def _chained(lists: Sequence[list[Any]]) -> list[Any]:
    return [item for items in lists for item in items]
