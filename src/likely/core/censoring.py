"""The log-likelihood of each row that is known only to lie between bounds."""

import numpy as np

from likely.arrays import Flags, Floats
from likely.data.block import Block
from likely.data.censored import limits
from likely.distributions.univariate import Univariate


def row_log_likelihoods(at: Univariate, block: Block) -> Floats:
    """(parameter sets, rows), for a distribution whose parameters are columns, or of that shape."""
    lower, upper, entry, exit_ = limits(block)
    logs = np.zeros((*at._shape[:1], len(block)))
    with np.errstate(all="ignore"):
        exact = lower == upper
        logs[..., exact] = _of_rows(at, exact).logpdf(lower[exact])
        low, high = np.maximum(lower, entry), np.minimum(upper, exit_)
        logs[..., ~exact] = _log_between(_of_rows(at, ~exact), low[~exact], high[~exact])
        return logs - _log_between(at, entry, exit_)


def bounded(block: Block) -> Block:
    """Without the rows that have neither bound."""
    return block.take(known_targets(block))


def known_targets(block: Block) -> Flags:
    """Which rows have a value or a bound in their first column."""
    lower, upper, _, _ = limits(block)
    return np.isfinite(lower) | np.isfinite(upper)


def _log_between(at: Univariate, low: Floats, high: Floats) -> Floats:
    logs = np.zeros((*at._shape[:1], len(low)))
    has_low, has_high = np.isfinite(low), np.isfinite(high)
    if (only := has_low & ~has_high).any():
        logs[..., only] = _of_rows(at, only).logsf(low[only])
    if (only := has_high & ~has_low).any():
        logs[..., only] = _of_rows(at, only).logcdf(high[only])
    if (both := has_low & has_high).any():
        logs[..., both] = _of_rows(at, both)._log_between(low[None, both], high[None, both])
    return logs


def _of_rows(at: Univariate, rows: Flags) -> Univariate:
    return at._take((..., rows)) if at._shape[1:] == rows.shape else at
