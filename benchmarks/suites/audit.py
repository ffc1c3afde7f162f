"""Auditing a dirty table, fit included, beside out-of-fold LightGBM on the same cores."""

import os

import numpy as np
import pandas as pd

from benchmarks import public_tables
from benchmarks.audit_quality import our_findings, peers_findings, share_found, spoiled
from benchmarks.timing import Row, timed


def mixed_table(rows):
    """Fourteen numbers and six labels, which depend on five hidden causes, and not in lines."""
    rng = np.random.default_rng(0)
    causes, columns = rng.standard_normal((5, rows)), {}
    for at in range(20):
        a, b, c = causes[rng.choice(5, 3, replace=False)]
        x = a + np.tanh(2 * b) + 0.3 * a * c + 0.3 * rng.standard_normal(rows)
        if at < 14:
            columns[f"x{at}"] = (np.exp(x / 2) * 100 if at % 2 else 50 + 5 * x).round(2)
        else:
            columns[f"x{at}"] = pd.qcut(x, at - 12, labels=list("abcdefg"[: at - 12]))
    return pd.DataFrame(columns)


def rows():
    public_tables.BOOST["num_threads"] = len(os.sched_getaffinity(0))
    dirty, cells = spoiled(mixed_table(100_000))
    our_findings(dirty[:3000])  # compiles
    seconds, ours = timed(lambda: our_findings(dirty), 0, warm_up=False)
    peer, theirs = timed(lambda: peers_findings(dirty), 0, warm_up=False)
    shares = f"{share_found(cells, ours):.0%} found, against {share_found(cells, theirs):.0%}"
    yield Row(f"audit 100,000 × 20, fit included ({shares})", seconds, {"LightGBM": peer}, 2)
