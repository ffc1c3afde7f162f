"""Files larger than memory, and Dask. It needs 15 GB of temporary disk and about 15 minutes.

Each command runs once, in a process of its own, so its time includes starting Python.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import likely as lk
from benchmarks.timing import Row, shown, timed

_GIGABYTE_ROWS = 10_300_000
_WRITE = """
import sys, duckdb
noise = "sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())"
cells = (f"round((hash(i) % 4)::INT * {j + 1} % 5 * 3 + {noise}, 9) AS x{j}" for j in range(8))
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql(f"COPY (SELECT {', '.join(cells)} FROM range({sys.argv[2]}) t(i)) TO '{sys.argv[1]}'")
"""
_PEER = """
import sys, pandas, sklearn.mixture
mixture = sklearn.mixture.GaussianMixture(4, random_state=0).fit(pandas.read_csv(sys.argv[1]))
print(mixture.lower_bound_)
"""
_MIXTURE = "--family", "mixture", "--components", 4


def _run(*words):
    """The seconds, peak gigabytes and output of a Python process."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{words} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - began, usage.ru_maxrss * unit / 1e9, output


def _bounded(job, *words):
    seconds, peak, _ = _run("-m", "likely", *words)
    return f"| {job} | {shown(seconds)} | | {peak:.2f} GB | 1.5 GB{' (over)' * (peak >= 1.5)} |"


def gigabyte(folder):
    text, model = folder / "part0.csv", folder / "model.likely"
    ours, _, _ = _run("-m", "likely", "fit", text, *_MIXTURE, "-o", model)
    theirs, _, bound = _run("-c", _PEER, text)
    if lk.load(model).log_likelihood / _GIGABYTE_ROWS < float(bound) - 1e-3:
        raise SystemExit("The mixture of the 1 GB file is worse than scikit-learn's.")
    yield Row("fit a mixture, 1 GB CSV", ours, {"pandas and scikit-learn": theirs}, 4)


def memory(folder):
    """Five names for the 1 GB file make five times its rows, which shows how time grows."""
    for copy in range(1, 5):
        os.link(folder / "part0.csv", folder / f"part{copy}.csv")
    _run("-c", _WRITE, packed := folder / "rows.parquet", 50_000_000)
    for name, options in (("mixture", _MIXTURE), ("table model", ())):
        model, scores = folder / "model.likely", folder / "scores.parquet"
        fit = "fit", folder / "part*.csv", *options, "-o", model
        yield _bounded(f"fit the {name}, 51,500,000 × 8 CSV", *fit)
        yield _bounded(
            "score with it, 50,000,000 × 8 Parquet", "score", model, packed, "-o", scores
        )
        scores.unlink()


def cluster():
    import dask.array
    import distributed

    start = lk.Mixture([1 / 8] * 8, [lk.MultivariateNormal(m, np.eye(8)) for m in np.eye(8)])

    def one_pass(data):
        """The cost of five more steps leaves out the first look at the data."""
        (short, _), (long, model) = (
            timed(
                lambda steps=steps: lk.fit(
                    data, lk.mixture(components=8), start=start, max_iterations=steps, tolerance=0
                ),
                0,
            )
            for steps in (1, 6)
        )
        return (long - short) / 5, model.log_likelihood

    cells = dask.array.random.default_rng(0).normal(size=(20_000_000, 8), chunks=(2_500_000, 8))
    threaded, expected = one_pass(cells.compute())
    with distributed.Client(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None
    ):
        spread, found = one_pass(cells.persist())
        few, many = (one_pass(cells[:25_600].rechunk(n).persist())[0] for n in (12_800, 400))
    if not np.isclose(found, expected, rtol=1e-9):
        raise SystemExit(f"The cluster's fit is {found}, and the threads' is {expected}.")
    yield Row("a pass on two workers, 20,000,000 × 8", spread, {"threads": threaded}, 1 / 1.5)
    yield f"| a pass over 2 nearly empty partitions | {shown(few)} | | | |"
    yield f"| each further partition | {shown((many - few) / 62)} | | | |"


def rows():
    with tempfile.TemporaryDirectory() as name:
        _run("-c", _WRITE, Path(name, "part0.csv"), _GIGABYTE_ROWS)
        yield from gigabyte(Path(name))
        yield from memory(Path(name))
    yield from cluster()
