"""Scoring counts under a sampled posterior."""

import numpy as np
import pytest
from scipy import stats

import likely as lk


def test_a_heavy_tailed_negative_binomial_is_scored_right_with_little_work(monkeypatch):
    counts = lk.NegativeBinomial(0.7, 300).sample(12, seed=0)
    prior = {"size": lk.Gamma(2, 1), "mean": lk.LogNormal(2, 4)}
    model, sizes = lk.fit(counts, lk.negative_binomial(), prior=prior), []
    log_mass = lk.NegativeBinomial._log_mass

    def counted(self, k):
        sizes.append(np.size(k))
        assert sum(sizes) < 5e6
        return log_mass(self, k)

    monkeypatch.setattr(lk.NegativeBinomial, "_log_mass", counted)
    far, mixed = np.array([1000, 3000, 10000]), model.distribution
    size, mean = np.array([(part.size, part.mean) for part in mixed.components]).T
    tails = stats.nbinom.sf(far[:, None] - 1, size, size / (size + mean)) @ mixed.weights
    assert model.score(far)["tail_probability"] == pytest.approx(tails, rel=0.02)
