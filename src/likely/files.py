"""Writing a file so that it is either complete or untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from likely.errors import DataError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary file beside `path`, renamed over it on success and removed on any failure."""
    given = Path(path).expanduser()
    if given.is_dir():
        raise DataError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if given.exists() and not given.is_file():  # a rename would replace the pipe or device itself
        yield given
        return
    target = Path(os.path.realpath(given))
    if not target.parent.is_dir():
        raise DataError(
            f"Cannot write {path}: there is no folder {target.parent}. Create it first."
        )
    # The extension is kept for writers that choose their format by it.
    temporary = target.with_name(f".likely-{os.urandom(6).hex()}{target.suffix}")
    try:
        try:
            temporary.touch(exist_ok=False)
        except OSError as error:
            raise DataError(f"Cannot write {path}: {error.strerror}. Choose another.") from None
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
