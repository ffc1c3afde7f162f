import numpy as np
import pytest

from likely.data.sources.grids import delimited
from likely.data.table import open_table


@pytest.fixture
def contents():
    """Reads data into a list for each number and label column, with None for empty cells."""

    def read(data):
        table = open_table(data)
        kinds = {name: kind for name, kind in table.kinds().items() if kind in ("number", "label")}
        rows = table.rows(list(kinds), labels={n: () for n in kinds if kinds[n] == "label"})
        cells = np.concatenate([block.cells for block in rows.blocks(1000)])
        labels = rows.labels
        return {
            name: [None if c != c else labels[at][int(c)] if at in labels else c for c in column]
            for at, (name, column) in enumerate(zip(kinds, cells.T.tolist(), strict=True))
        }

    return read


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """Runs a test through the reader for small text files, then through the one for large."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
