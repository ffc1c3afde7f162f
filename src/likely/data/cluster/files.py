"""Files that a cluster's workers read for themselves."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from likely.data.cluster.pieces import pieces
from likely.data.sources.parsed import Parsed
from likely.data.sources.parts import FilesSource
from likely.data.sources.source import Source
from likely.data.table import Table
from likely.errors import DataError, optional


@contextmanager
def on_cluster(table: Table, address: str) -> Iterator[Table]:
    """The table with each file, or piece of one, parsed once and held by a worker."""
    distributed = optional("distributed", "dask", "--scheduler")
    from likely.data.cluster.partitions import Partitions

    source = table.source
    if source.in_memory:
        raise DataError("--scheduler is for text, Parquet or xlsx files, not for an npy file.")
    files = source.files if isinstance(source, FilesSource) else [source]
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # a failure is reported once
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    with client:
        if not client.nthreads():
            raise DataError(f"The scheduler at {address} has no workers. Start some first.")
        try:
            yield Table(Partitions(source, _loading(client, files, source.names)))
        except distributed.KilledWorker:
            raise DataError(
                "Workers kept dying on one file. Split it, or give them more memory."
            ) from None


def _loading(client: Any, files: Any, names: tuple[str, ...]) -> list[Any]:
    import dask

    files = [piece for file in files for piece in pieces(file)]
    # Tasks, unlike scattered data, are run again if their worker is lost.
    return client.persist([dask.delayed(partial(_loaded, file, names))() for file in files])


def _loaded(file: Source, names: tuple[str, ...]) -> Source:
    ordered = FilesSource([file], [file.name])
    ordered.names = names
    return Parsed(ordered, whole=True)
