"""A file's bytes, which can be read any number of times even if they came down a pipe."""

import gzip
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any

from likely.errors import DataError


class Origin:
    """A file, or standard input for "-".

    Attributes:
        name: what messages call it.
        path: a regular file with its bytes.
        suffix: its extension in lower case, without any ".gz".
    """

    def __init__(self, name: str) -> None:
        self.name = "standard input" if name == "-" else name
        self.path = Path(name).absolute()
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        self.gzipped = False
        self._version = _version(self.path)
        if name == "-":
            self._copy(sys.stdin.buffer)
        elif not self.path.is_file():
            with self.binary() as pipe:
                self._copy(pipe)
        with self.binary() as file:
            self.gzipped = file.read(2) == b"\x1f\x8b"

    def _copy(self, stream: IO[bytes]) -> None:
        with tempfile.NamedTemporaryFile(prefix="likely-", delete=False) as copy:
            weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)
        self.path = Path(copy.name)
        self._version = _version(self.path)

    def __getstate__(self) -> dict[str, Any]:
        """On another machine, the same file may have another inode."""
        return self.__dict__ | {"_version": self._version[:2]}

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Fail unless the file is the one that was opened, before the block and after it.

        A file is read several times, and each reading must be of the same rows.
        """
        self._require_unchanged()
        try:
            yield
        except Exception:
            self._require_unchanged()  # which is then the true cause
            raise
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        if _version(self.path)[: len(self._version)] != self._version:
            raise DataError(
                f"{self.name} changed after it was opened. Read it again once it is complete, or"
                " read a copy."
            )

    def unzipped(self) -> Path:
        """The path, for formats that need to seek."""
        if self.gzipped:
            with self.binary() as file:
                self._copy(file)
            self.gzipped = False
        return self.path

    @contextmanager
    def binary(self) -> Iterator[Any]:
        try:
            with self.unchanged(), (gzip.open if self.gzipped else open)(self.path, "rb") as file:
                yield file
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(f"{self.name} is damaged: {error}. Copy it again.") from None
        except PermissionError as error:
            raise DataError(f"Cannot read {self.name}: {error.strerror}.") from None

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[IO[str]]:
        with self.binary() as file:
            try:
                text = TextIOWrapper(file, encoding or "utf-8-sig", newline="")
            except LookupError:
                raise DataError(f"There is no encoding {encoding!r}. Try 'cp1252'.") from None
            try:
                with text:
                    yield text
            except UnicodeError:
                raise DataError(
                    f"{self.name} is not {encoding or 'UTF-8'} text{self._bad_line(encoding)}."
                    " Give the option encoding, such as 'cp1252' or 'utf-16', or save it as UTF-8."
                ) from None

    def _bad_line(self, encoding: str | None) -> str:
        with self.binary() as file, TextIOWrapper(file, encoding or "utf-8", "replace") as text:
            try:
                return next((f" in line {n}" for n, line in enumerate(text, 1) if "�" in line), "")
            except UnicodeError:  # UTF-16 with no byte-order mark
                return ""


def _version(path: Path) -> tuple[int, ...]:
    """What changes when a file is written to or replaced. A pipe has none, and is read once."""
    if not path.is_file():
        return ()
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ino
