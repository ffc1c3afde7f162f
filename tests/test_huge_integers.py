"""An integer too large for a float is refused as any other impossible value is."""

import numpy as np
import pytest

import likely as lk

HUGE = 10**400
CELLS = np.random.default_rng(0).normal(size=(40, 2))


@pytest.mark.parametrize(
    ("named", "use"),
    [
        ("tolerance", lambda _: lk.fit(CELLS, lk.mixture(components=2), tolerance=HUGE)),
        ("level", lambda model: model.score(CELLS, level=HUGE)),
        ("level", lambda model: model.intervals(HUGE)),
        ("number of draws", lambda model: model.sample(HUGE)),
        ("min_distance", lambda model: lk.compare(model, CELLS, min_distance=HUGE)),
        ("Expected a number", lambda _: lk.Normal(0, 1).cdf(HUGE)),
        ("skip", lambda _: lk.read(__file__, skip=HUGE)),
    ],
)
def test_a_huge_integer_is_refused(named, use):
    with pytest.raises(lk.DataError, match=named):
        use(lk.fit(CELLS, lk.normal()))
