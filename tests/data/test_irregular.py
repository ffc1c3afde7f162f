import numpy as np
import pytest

from likely.data.sources.grids.irregular import irregularities
from likely.data.sources.origin import Origin


@pytest.mark.parametrize("seed", range(20))
def test_one_open_quote_is_found_wherever_it_is(saved, seed):
    rng = np.random.default_rng(seed)
    lines = [",".join(['"' + "x" * rng.integers(70) + '"'] * rng.integers(1, 4)) for _ in range(30)]
    assert not irregularities(Origin(str(saved("\n".join(lines)))), ",", 0).open_quotes
    for at in rng.choice(30, 2, replace=False):  # two, so that the file's own count is even
        lines[at] += '"'
    assert irregularities(Origin(str(saved("\n".join(lines)))), ",", 0).open_quotes
