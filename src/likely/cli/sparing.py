"""Refusing, before any work, an output that would destroy one of the command's inputs."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from likely.errors import DataError

Input = str | Path | None


def spare(output: Path | None, *inputs: Input) -> None:
    """Refuse an output that is a file which the `inputs` name, by whatever link or pattern."""
    if output is None or not (target := output.expanduser()).exists():
        return
    if not (target.is_file() or target.is_dir()):  # writing to a device or a pipe replaces nothing
        return
    for given in filter(None, inputs):
        if any(os.path.samestat(target.stat(), file) for file in _files(str(given))):
            name = "standard input" if given == "-" else given
            raise DataError(
                f"Writing {output} would replace an input ({name}) with something else."
                " Give -o another name."
            )


def spare_unless_copied(output: Path | None, data: str) -> None:
    """As `spare`, for an output that has all of the input in it, and so may take its place."""
    from likely.data.sources.formats import matching

    files = matching(data)  # those of a pattern would all end up in one of them
    if output is None or len(files) != 1 or not _is_written_as(Path(files[0]), output):
        spare(output, data)


def _is_written_as(file: Path, output: Path) -> bool:
    """Whether output has the file's format, which a link's name may hide. Meshes lose colours."""
    from likely.data.sources.formats import is_table_name

    ends = {_ending(path) for path in (file.resolve(), output)}
    return len(ends) == 1 and (is_table_name(output) or ends == {".tps"})


def _ending(path: Path) -> str:
    return "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :]).lower()


def _files(given: str) -> list[os.stat_result]:
    from likely.data.sources.formats import matching
    from likely.models.shapes.data.files import meshes_in

    if given == "-":
        with suppress(OSError):
            return [os.fstat(sys.stdin.fileno())]
        return []
    files = [*map(Path, matching(given)), *meshes_in(Path(given).expanduser())]
    return [file.stat() for file in files]
