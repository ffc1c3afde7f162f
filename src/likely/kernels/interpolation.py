"""Reading a table of rising knots, at many points in no order."""

from likely.kernels.compiling import OutVector, Vector, kernel
from likely.kernels.lanes import LANES, load, look_up, repeat, store, where
from likely.kernels.tails import decay
from likely.kernels.tiles import STEP


@kernel
def tabled_tails(knots: Vector, log_tails: Vector, levels: OutVector) -> None:
    """Replace each of the padded `levels` by its tail. Below the table, the log falls with it."""
    last = len(knots) - 1.0
    for i in range(0, len(levels) - STEP + 1, STEP):
        x, y = load(levels, (i,)), load(levels, (i + LANES,))
        left = right = repeat(0.0)
        remaining = len(knots)
        while remaining > 1:  # two searches side by side, since each waits on its own loads
            half = remaining // 2
            left = where(look_up(knots, left + half) > x, left, left + half)
            right = where(look_up(knots, right + half) > y, right, right + half)
            remaining -= half
        for side in range(2):
            level, at = (y, right) if side else (x, left)
            following = where(at < last, at + 1.0, at)
            gap, low = level - look_up(knots, at), look_up(log_tails, at)
            width = look_up(knots, following) - look_up(knots, at)
            rise = where(width > 0.0, (look_up(log_tails, following) - low) * gap / width, 0.0)
            store(levels, (i + side * LANES,), decay(0.0 - low - where(gap < 0.0, gap, rise)))
