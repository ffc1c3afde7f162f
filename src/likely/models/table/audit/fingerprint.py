"""How a model knows the rows that it was fitted to, without keeping any of them."""

from dataclasses import dataclass

import numpy as np

from likely.arrays import Floats
from likely.checks import finite
from likely.core.audit.repeats import Hashes, scrambled
from likely.registry import saveable

_BUCKETS = 64


def row_hashes(cells: Floats) -> Hashes:
    """In single precision, so that a copy in another format has the same."""
    hashes = np.zeros(len(cells), np.uint64)
    with np.errstate(over="ignore"):
        for at, x in enumerate(cells.T):
            bits = (np.fmax(x, -np.inf) + 0.0).astype(np.float32).view(np.uint32)
            hashes += scrambled(bits.astype(np.uint64), at)
    return hashes


@saveable
@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A count sketch: each row adds 1 or -1 to one of a few sums."""

    sums: Floats

    @classmethod
    def of(cls, hashes: Hashes) -> "Fingerprint":
        bits = (hashes >> np.uint64(8) & np.uint64(0xFFFF)).astype(np.intp)
        signs = bits // _BUCKETS % 2 * 2.0 - 1
        return cls(np.bincount(bits % _BUCKETS, signs, _BUCKETS).astype(float))

    def checks(self) -> dict[str, bool]:
        return {"sums": finite(self.sums, _BUCKETS)}

    def merge(self, other: "Fingerprint") -> "Fingerprint":
        return Fingerprint(self.sums + other.sums)

    def resembles(self, other: "Fingerprint") -> bool:
        """Whether the two tables have most of their rows in common.

        The cosine estimates the share that they have, with a standard error of at most 1/8.
        """
        sizes = np.linalg.norm(self.sums) * np.linalg.norm(other.sums)
        return bool(self.sums @ other.sums > sizes / 2)


NO_FINGERPRINT = Fingerprint(np.zeros(_BUCKETS))
