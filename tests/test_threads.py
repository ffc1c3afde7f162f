import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import likely as lk
from likely.threads import ordered_map


def fitted_weights(_=None):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(140_000, 2)) + 5 * rng.integers(2, size=(140_000, 1))
    return lk.fit(rows, lk.mixture(components=2)).distribution.weights.tolist()


def test_results_keep_their_order_and_nested_calls_finish(monkeypatch):
    monkeypatch.setenv("LIKELY_THREADS", "3")
    sums = ordered_map(lambda n: sum(ordered_map(abs, range(n))), range(100))
    assert list(sums) == [n * (n - 1) // 2 for n in range(100)]


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("LIKELY_THREADS", "many")
    with pytest.raises(lk.DataError, match="LIKELY_THREADS"):
        list(ordered_map(abs, range(3)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_in_threads_and_after_a_fork_give_the_usual_answer():
    usual = fitted_weights()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fitted_weights, range(3))) == [usual] * 3
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(fitted_weights()))
    child.start()
    assert answers.get(timeout=60) == usual
    child.join()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, likely; likely.Normal(0, 1).pdf(0); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numba", "duckdb", "narwhals", "typer", "scipy.stats", "pandas"}


def test_every_public_name_loads():
    assert [getattr(lk, name).__name__ for name in dir(lk)] == dir(lk)
