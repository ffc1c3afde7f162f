"""How time and memory grow with the rows, and how near the kernels come to the machine's limits."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import likely as lk
from benchmarks.suites.mixtures import PASSES, ours, spelled
from benchmarks.tables import clusters, with_gaps
from benchmarks.timing import Row, timed
from likely.threads import thread_count

LARGE = 10**7


def rows():
    yield from growth()
    yield from arithmetic()
    yield from bandwidth()


def growth():
    cells = clusters(LARGE, 3, 5, seed=6)[0]
    gappy, family = with_gaps(cells, 0.5), lk.mixture(components=5)
    model = lk.fit(cells[:10_000], family)
    jobs = {
        "fit a normal": lambda n: lk.fit(cells[:n], lk.normal()),
        "fit a mixture": lambda n: lk.fit(cells[:n], family),
        "fit the table model": lambda n: lk.fit(cells[:n]),
        "fit a line": lambda n: lk.fit(cells[:n], lk.regression("x0")),
        "fit a robust normal": lambda n: lk.fit(cells[:n], lk.robust()),
        "update": lambda n: model.update(cells[:n]),
        "score": lambda n: model.score(cells[:n]),
        "predict": lambda n: model.predict(cells[:n], 0),
        "impute": lambda n: model.impute(gappy[:n]),
        "sample": lambda n: model.sample(n, seed=0),
    }
    for name, job in jobs.items():
        small, large = (timed(lambda n=n, job=job: job(n), 0.3)[0] for n in (LARGE // 10, LARGE))
        tracemalloc.start()
        job(LARGE)
        peak = tracemalloc.get_traced_memory()[1] / cells.nbytes
        tracemalloc.stop()
        name = f"{name}, {LARGE:,} × 3, in {peak:.2f}× the data's memory"
        yield Row(name, large, {"ten times a tenth": 10 * small}, 0.75)


def arithmetic():
    """A pass takes d(d + 1) multiplies and as many adds, for each row and component."""
    square = np.random.default_rng(0).random((2000, 2000))
    rate = 2 * len(square) ** 3 / timed(lambda: square @ square)[0]
    for size, width, count in ((500_000, 8, 4), (100_000, 32, 4), (30_000, 128, 4)):
        # Components that overlap, so that no row is skipped for its small share.
        cells = np.random.default_rng(0).normal(size=(size, width))
        means = np.random.default_rng(1).normal(0, 0.1 / width**0.5, (count, width))
        seconds = (ours(cells, means, 1 + PASSES)[0] - ours(cells, means, 1)[0]) / PASSES
        same = 2 * size * count * width * (width + 1) / rate
        peer = {f"its arithmetic at BLAS's {rate / 1e9:.0f} GFLOP/s": same}
        yield Row(f"one EM pass, {spelled((size, width, count))}", seconds, peer, 0)


def bandwidth():
    values = np.random.default_rng(0).random(10 * LARGE)
    parts = np.array_split(values, thread_count())
    with ThreadPoolExecutor(len(parts)) as pool:
        reading = timed(lambda: list(pool.map(np.max, parts)))[0]
    peer = {f"reading them at {values.nbytes / reading / 1e9:.0f} GB/s": reading}
    for width in (1, 4):
        seconds = timed(lambda width=width: lk.fit(values.reshape(-1, width), lk.normal()))[0]
        yield Row(f"fit a normal, {len(values) // width:,} × {width}", seconds, peer, 0)
