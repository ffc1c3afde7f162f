"""The log-likelihood of each row that is known only to lie between bounds."""

import numpy as np

from likely.arrays import Floats
from likely.data.block import Block
from likely.data.censored import limits
from likely.distributions.univariate import Univariate


def row_log_likelihoods(at: Univariate, block: Block) -> Floats:
    """(parameter sets, rows), for a distribution whose parameters are columns."""
    lower, upper, entry, exit_ = limits(block)
    logs = np.zeros((*at._shape[:1], len(block)))
    with np.errstate(all="ignore"):
        exact = lower == upper
        logs[..., exact] = at.logpdf(lower[exact])
        low, high = np.maximum(lower, entry), np.minimum(upper, exit_)
        logs[..., ~exact] = _log_between(at, low[~exact], high[~exact])
        return logs - _log_between(at, entry, exit_)


def bounded(block: Block) -> Block:
    """Without the rows that have neither bound."""
    lower, upper, _, _ = limits(block)
    return block.take(np.isfinite(lower) | np.isfinite(upper))


def _log_between(at: Univariate, low: Floats, high: Floats) -> Floats:
    logs = np.zeros((*at._shape[:1], len(low)))
    has_low, has_high = np.isfinite(low), np.isfinite(high)
    if (only := has_low & ~has_high).any():
        logs[..., only] = at.logsf(low[only])
    if (only := has_high & ~has_low).any():
        logs[..., only] = at.logcdf(high[only])
    if (both := has_low & has_high).any():
        logs[..., both] = at._log_between(low[None, both], high[None, both])
    return logs
