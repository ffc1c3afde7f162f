"""`records`: a table in the types of JSON."""

import datetime
import sys
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from likely.data.cells.columns import as_list
from likely.data.cells.spelling import is_null
from likely.data.table import open_table
from likely.errors import DataError


def records(table: Any) -> list[dict[str, Any]]:
    """A dict for each row, which `json.dumps` takes even with `allow_nan=False`.

    An empty cell is None, and a date or a time is ISO text. JSON has no infinity, so that becomes
    the largest float, which still compares as it should.

    Args:
        table: the answer to any question, as a dict of arrays or a data frame.

    >>> from likely import fit
    >>> model = fit("examples/penguins.csv")
    >>> (answer,) = records(model.predict({"flipper_length_mm": 230}, "species"))
    >>> answer["prediction"]
    'Gentoo'
    """
    source = open_table(table).source
    if source.remote:
        raise DataError("A Dask table has no rows yet. Give records its .compute().")
    every, rows = range(len(source.names)), []
    for chunk in source.chunks(every, every):
        columns = (one if isinstance(one, np.ndarray) else as_list(one) for one in chunk.columns)
        for cells in zip(*columns, strict=True):
            rows.append(dict(zip(source.names, map(_plain, cells), strict=True)))
    return rows


def _plain(cell: Any) -> Any:
    if is_null(cell):
        return None
    if isinstance(cell, Mapping):
        return {str(key): _plain(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple | np.ndarray):
        return list(map(_plain, cell))
    if isinstance(cell, np.datetime64 | np.timedelta64):  # in nanoseconds, `item` gives an int
        finer = np.datetime_data(cell.dtype)[0] in ("ns", "ps", "fs", "as")
        cell = cell.astype(f"{cell.dtype.kind}8[us]") if finer else cell
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, float | Decimal | np.floating):
        return max(-sys.float_info.max, min(float(cell), sys.float_info.max))
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return cell if isinstance(cell, str | int) else str(cell)
