import numpy as np
import pytest
from scipy import special

from likely.kernels.choices import NOISE_BITS, draw_choices

COUNT = 60_000
NOISE = special.logit((np.arange(2**NOISE_BITS) + 0.5) / 2**NOISE_BITS)
COUNTS = np.array([1.0, 3, 2, 2])


@pytest.mark.parametrize("likelihoods", [None, [0.5, 0, 1, 0.2]])
def test_draws_have_the_probabilities_of_the_hierarchy(likelihoods):
    """Classes 2 and 3 against 0 and 1, by a line and one split; then 3 against 2."""
    earlier = (np.arange(COUNT) % 2).astype(np.uint16)[None]
    nodes, splits = np.array([[0, 2, 4, 0, 1], [2, 3, 4, 0, 0]]), np.array([[0, 0, 0b10]])
    slopes, intercepts, index = np.array([1.0, -2]), np.array([0.3, -1, 0.5]), np.array([0.2, 1.5])
    upper, last = special.expit(intercepts[:2] + index), special.expit(0.5 - 2 * index)
    expected = np.c_[(1 - upper) / 4, 3 * (1 - upper) / 4, upper * (1 - last), upper * last]
    tilt = np.ones(4) if likelihoods is None else np.array(likelihoods)
    weights = np.full(0 if likelihoods is None else COUNT, COUNTS @ tilt / COUNTS.sum())
    cumulative = [np.r_[0, own.cumsum()] for own in (COUNTS, COUNTS * tilt)]
    drawn, lines = np.empty(COUNT, np.uint16), (np.array([[0, 0]]), index[None])
    choices = nodes, slopes, splits, intercepts
    draw_choices(
        earlier.astype(np.uint8), earlier, *lines, *choices, *cumulative, NOISE, 7, weights, drawn
    )
    masses = np.bincount(4 * earlier[0] + drawn, weights if len(weights) else None, 8)
    assert masses.reshape(2, 4) / (COUNT / 2) == pytest.approx(expected * tilt, abs=0.01)
