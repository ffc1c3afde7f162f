"""Timing a job beside its peers."""

import os
import time
from typing import NamedTuple


class Row(NamedTuple):
    """Seconds for one job. The ratio is to the fastest peer, and `target` is the least wanted."""

    job: str
    ours: float
    peers: dict[str, float]
    target: float

    def __str__(self):
        ratio = min(self.peers.values()) / self.ours
        peers = ", ".join(f"{name} {shown(seconds)}" for name, seconds in self.peers.items())
        verdict = "" if ratio >= self.target else " (short)"
        cells = (
            self.job,
            shown(self.ours),
            peers,
            f"{ratio:.3g}×",
            f"{self.target:.3g}×{verdict}" * bool(self.target),
        )
        return f"| {' | '.join(cells)} |"


HEAVY_SECONDS = 0.01
HEADER = "| job | likely | peers | ratio | target |\n| --- | --- | --- | --- | --- |"


def shown(seconds):
    unit, size = next(
        (u, s)
        for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0))
        if seconds >= 0.9995 * s
    )
    return f"{seconds / (size or 1e-9):.3g} {unit}"


def timed(job, budget=1.0, warm_up=True):
    """The least time of `job()` over about `budget` seconds, and its result.

    A first run warms up. Without `warm_up`, as for peers, which compile nothing, a long one counts.
    """
    time.sleep(min(budget, 0.2))  # BLAS and OpenMP threads spin for a while after their last job
    began = time.perf_counter()
    result = job()
    if (first := time.perf_counter() - began) > 5 and not warm_up:
        return first, result
    times, began = [], time.perf_counter()
    # The second run is the first to find memory that the system has already handed over.
    while len(times) < 1 + (first < 2) or time.perf_counter() - began < budget:
        before = time.perf_counter()
        job()
        times.append(time.perf_counter() - before)
    return min(times), result


def wanted(job):
    """Whether the job's name has every word of `JOBS`, if that is set."""
    return all(word in job for word in os.environ.get("JOBS", "").split())


def quick_race(job, ours, peers, agree, target=None):
    """One of many races, if it is `wanted`. A heavy job must be twice as fast, and others level."""
    if wanted(job):
        row = race(job, ours, peers, 1, agree, 0.15)
        heavy = min(row.peers.values()) > HEAVY_SECONDS
        yield row._replace(target=target or 1 + heavy)


def race(job, ours, peers, target, agree, budget=1.0):
    """Time ours and each peer, and stop if `agree(our result, the peer's)` is false."""
    seconds, result = timed(ours, budget)
    theirs = {}
    for name, peer in peers.items():
        theirs[name], answer = timed(peer, budget, warm_up=False)
        if not agree(result, answer):
            raise SystemExit(f"{job}: the answers disagree.\nlikely: {result}\n{name}: {answer}")
    return Row(job, seconds, theirs, target)
