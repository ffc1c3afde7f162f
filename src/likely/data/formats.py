"""Opening a path as the source that its format needs."""

import os

from likely.data.delimited import DelimitedSource
from likely.data.options import Options
from likely.data.origin import Origin
from likely.data.source import Source
from likely.errors import DataError


def open_path(path: str | os.PathLike[str], options: Options | None = None) -> Source:
    name = os.path.expanduser(path)
    if name != "-" and not os.path.exists(name):
        raise DataError(f"There is no file {name}. Check the path.")
    return DelimitedSource(Origin(name), options or Options())
