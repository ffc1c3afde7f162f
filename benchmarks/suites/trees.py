"""The whole default fit and its predictions, against one LightGBM model for each column."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.public_tables import error_left, fitted, is_label, lightgbm_trees, split
from benchmarks.timing import Row, shown, timed
from likely.threads import thread_count

_SIZES = (1000, 10), (1000, 70), (10_000, 10), (10_000, 70), (200_000, 10), (200_000, 70)
_PUBLIC = "ggplot2/diamonds", "modeldata/credit_data", "modeldata/wa_churn", "DAAG/nassCDS"
_PEER_CELLS = 500_000  # in a larger table, the peer is timed on one column of each kind
_KINDS = 5


def made_up(count, width, seed=0):
    """Columns of five kinds in turn, each a noisy function of three of six hidden causes."""
    rng, plan, columns = np.random.default_rng(seed), np.random.default_rng(width), {}
    causes = rng.normal(size=(6, count))
    for at in range(width):
        a, b, c = causes[plan.permutation(6)[:3]]
        x = a + np.sin(2 * b) + (a > 0) * c / 2 + rng.normal(0, 0.3, count)
        kinds = (
            x,
            np.exp(x / 2).round(2),
            np.maximum(2 * x, 0).round(),
            pd.Categorical(np.where(x > 0.3, "yes", "no")),
            pd.Categorical.from_codes(np.digitize(x, [-1.5, -0.5, 0.5, 1.5]), list("daebc")),
        )
        columns[f"c{at}"] = kinds[at % _KINDS]
    return pd.DataFrame(columns)


def once(job):
    began = time.perf_counter()
    result = job()
    return time.perf_counter() - began, result


def fit_race(job, train, test):
    """Both are timed once. The errors are those of the columns that the peer fits."""
    names = list(train)[: _KINDS if train.size > _PEER_CELLS else None]
    ours, model = once(lambda: fitted(train))
    theirs, peers = once(
        lambda: [lightgbm_trees(train, n, num_threads=thread_count()) for n in names]
    )
    errors = [
        [
            error_left(test[name], guess, train[name])
            for guess in (
                model.predict(test, name)["prediction"],
                peer.predict(test.drop(columns=name)),
            )
        ]
        for name, peer in zip(names, peers, strict=True)
        if not is_label(train[name])
    ]
    ratio = np.divide(*np.mean(errors, axis=0))
    peer = {"LightGBM": theirs * train.shape[1] / len(names)}
    return Row(f"fit, {job} (error of numbers {ratio:.2f} of the peer's)", ours, peer, 2)


def predictions():
    train, many = made_up(10_000, 30), made_up(100_000, 30, 1)
    model = fitted(train)
    for name, kind in (
        ("c0", "a number, with its interval"),
        ("c3", "yes or no"),
        ("c4", "5 labels"),
    ):
        peer, others = lightgbm_trees(train, name), many.drop(columns=name)
        ours = timed(lambda name=name: model.predict(many, name), 0.5)[0]
        theirs = once(lambda peer=peer, x=others: peer.predict(x, num_threads=thread_count()))[0]
        yield Row(f"predict {kind}, 100,000 × 30", ours, {"LightGBM": theirs}, 2)
    row = many[:1].to_dict("list")
    seconds = timed(lambda: model.predict(row, "c0"), 0.3)[0]
    yield f"| predict one row of 30 | {shown(seconds)} | | | 2 ms{' (over)' * (seconds > 2e-3)} |"
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model")
        size = path.stat().st_size / 1e6
    yield f"| the file, 10,000 × 30 | {size:.1f} MB | | | 10 MB{' (over)' * (size > 10)} |"


def rows():
    fitted(made_up(2000, 10).mask(np.eye(2000, 10, dtype=bool)))  # so that all is compiled
    for count, width in _SIZES:
        yield fit_race(f"{count:,} × {width}", made_up(count, width), made_up(2000, width, 1))
    for name in _PUBLIC:
        yield fit_race(name.partition("/")[2], *split(name))
    yield from predictions()
