"""Timing a job beside its peers."""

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
        cells = self.job, shown(self.ours), peers, f"{ratio:.3g}×", f"{self.target:.3g}×{verdict}"
        return f"| {' | '.join(cells)} |"


HEADER = "| job | likely | peers | ratio | target |\n| --- | --- | --- | --- | --- |"


def shown(seconds):
    unit, size = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= s
    )
    return f"{seconds / (size or 1e-9):.3g} {unit}"


def timed(job, budget=1.0):
    """The least time of `job()` over about `budget` seconds, after a warm-up, and its result."""
    time.sleep(0.2)  # BLAS and OpenMP threads spin for a while after their last job
    result, times, began = job(), [], time.perf_counter()
    while not times or time.perf_counter() - began < budget:
        before = time.perf_counter()
        job()
        times.append(time.perf_counter() - before)
    return min(times), result


def race(job, ours, peers, target, agree):
    """Time ours and each peer, and stop if `agree(our result, the peer's)` is false."""
    seconds, result = timed(ours)
    theirs = {}
    for name, peer in peers.items():
        theirs[name], answer = timed(peer)
        if not agree(result, answer):
            raise SystemExit(f"{job}: the answers disagree.\nlikely: {result}\n{name}: {answer}")
    return Row(job, seconds, theirs, target)
