"""Replaying a costly iterator: from memory up to a budget, and then from a temporary file."""

import itertools
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, Generic, TypeVar

BYTES_PER_TEXT = 80  # a Python string and the pointer to it
Item = TypeVar("Item")

MEMORY_BUDGET = 384 * 2**20


class Spool(Generic[Item]):
    """The items of `start()`, each made once however many passes, whole or partial, are made."""

    def __init__(self, start: Callable[[], Iterator[Item]], size: Callable[[Item], int]) -> None:
        self._start, self._size = start, size
        self._fresh: Iterator[Item] | None = None
        self._held: list[Item] = []
        self._held_bytes = 0
        self._file: IO[bytes] | None = None
        self._bounds = [0]
        self._lock = threading.Lock()

    def __getstate__(self) -> tuple[Any, ...]:
        """A copy in another process makes the items afresh."""
        return self._start, self._size

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Spool.__init__(self, *state)

    def __iter__(self) -> Iterator[Item]:
        for index in itertools.count():
            with self._lock:
                item = self._item(index)
            if item is None:
                return
            yield item

    def _item(self, index: int) -> Item | None:
        spilled = index - len(self._held)
        if spilled < 0:
            return self._held[index]
        if self._file and spilled < len(self._bounds) - 1:
            self._file.seek(self._bounds[spilled])
            return pickle.load(self._file)  # the file has no name: only this object wrote to it
        # An error or Ctrl-C ends a generator, and must not pass for the end of the data.
        fresh, self._fresh = self._fresh or itertools.islice(self._start(), index, None), None
        item = next(fresh, None)
        if item is not None:
            self._keep(item)
        self._fresh = fresh
        return item

    def _keep(self, item: Item) -> None:
        self._held_bytes += self._size(item)
        if self._held_bytes <= MEMORY_BUDGET:
            self._held.append(item)
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
            self._file.seek(self._bounds[-1])
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                f"{error.strerror} in {tempfile.gettempdir()}, where the parsed rows are kept."
                " Set TMPDIR to a folder with room for 8 bytes a cell",
            ) from None
        self._bounds.append(self._file.tell())


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries a failed write again
        file.close()
