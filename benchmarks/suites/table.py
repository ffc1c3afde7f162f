"""The table model's speed. `benchmarks.quality` measures its answers on real tables."""

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.mixture import GaussianMixture

import likely as lk
from benchmarks.tables import clusters, with_gaps
from benchmarks.timing import race


def rows():
    whole, _ = clusters(100_000, 8, 6)
    gappy = with_gaps(whole, 0.2)
    yield race(
        "fit and fill, 100,000 × 8",
        lambda: lk.fit(gappy).impute(gappy),
        {"IterativeImputer": lambda: IterativeImputer().fit_transform(gappy)},
        2,
        lambda ours, theirs: np.mean((ours - whole) ** 2) <= np.mean((theirs - whole) ** 2),
    )
    numbers, _ = clusters(10**6, 7, 8)
    names = list("abcdefg")
    mixed = pd.DataFrame(numbers, columns=names).assign(
        side=np.where(numbers[:, 0] > 0, "left", "right"),
        code=np.random.default_rng(0).integers(4, size=10**6),
        band=np.array(["low", "middle", "high"])[np.digitize(numbers[:, 1], [-1, 1])],
    )

    def comparable(model, peer):
        ours = model.distribution.marginal(names).logpdf(numbers[:20_000]).mean()
        return ours >= peer.score(numbers[:20_000]) - 0.05

    peers = {
        "scikit-learn, 16 components": lambda: GaussianMixture(16, random_state=0).fit(numbers)
    }
    yield race("fit, 1,000,000 × 10 mixed", lambda: lk.fit(mixed), peers, 1, comparable)
