"""Growing one regression tree on binned features, best leaf first.

A tree is a list of splits. Split s moves the rows of one leaf whose bin of one feature is in a
mask to the new leaf s + 1. That is always the lighter side, so only its rows need summing: the
other side's histogram is what remains.

A row's gradient and weight are rounded to whole numbers and packed into one float, so a histogram
takes one addition for each cell, and its sums are exact on any processor.
"""

from likely.arrays import Bytes, Floats, Integers
from likely.kernels.compiling import inline, inner, variable
from likely.kernels.lanes import LANES, Lanes, load, repeat, store, where
from likely.kernels.row_sets import WORD, first_row, move_rows, row_count

BINS = 64  # of each feature. Bin 0 is for unknown cells
GROUP = 8  # features whose histograms lie side by side, and are scanned in lanes
LEAF, FEATURE, MASK = range(3)  # the columns of a list of splits
# Packed floats are gradient * WEIGHT_ROOM + weight, and these are the most that each adds up to.
WEIGHT_ROOM, GRADIENT_TOTAL, WEIGHT_TOTAL = 2.0**25, 2.0**26, 2.0**23
# The limits of `grow`. Only the last two are not in packed units.
LEAST_WEIGHT, RIDGE, NOISE, HURDLE, LEAST_ROWS, GAPPY = range(6)

_ROUNDER = 1.5 * 2.0**52 * WEIGHT_ROOM
_SPAN = BINS * GROUP
_GAIN, _SLOT, _CUT, _TOTAL, _ROWS = range(5)  # what is noted of each leaf and its best split
_BY_SIGN = -1.0  # the cut that takes every label whose gradient is on one side of the leaf's mean


@inline
def _unpacked(packed: Lanes) -> tuple[Lanes, Lanes]:
    gradient = (packed + _ROUNDER) - _ROUNDER
    return gradient, packed - gradient


@inline
def _gain(excess: Lanes, weight: Lanes, whole: float, least: float, ridge: float) -> Lanes:
    """The fall in squared error, if a side of this weight has this gradient above its share."""
    rest = whole - weight
    gain = excess * excess * (whole + 2 * ridge) / ((weight + ridge) * (rest + ridge))
    return where(where(weight < rest, weight, rest) < least, 0.0, gain)


@inline
def _list_rows(members: int, first: int, rows: Integers, count: int) -> int:
    """Append a set's rows. Writing four at a time, past its end, spares most mispredictions."""
    end = count + row_count(members)
    while True:
        for at in range(4):
            rows[(count + at) & 0xFFFFFFFF] = first + first_row(members)
            members &= members - 1
        count += 4
        if count >= end:
            return end


@inner
def _sum_rows(
    bins: Bytes, features: Integers, packed: Floats, rows: Integers, count: int, sums: Floats
) -> None:
    for at in range(0, len(features) * BINS, LANES):
        store(sums, (at,), repeat(0.0))
    for group in range(len(features) // GROUP):
        own, f = sums[group * _SPAN :], features[group * GROUP :]
        b0, b1, b2, b3 = bins[f[0]], bins[f[1]], bins[f[2]], bins[f[3]]
        b4, b5, b6, b7 = bins[f[4]], bins[f[5]], bins[f[6]], bins[f[7]]
        for at in range(count):
            row = rows[at] & 0xFFFFFFFF  # so that the compiler knows that it is not negative
            term = packed[row]
            own[b0[row] * GROUP] += term
            own[b1[row] * GROUP + 1] += term
            own[b2[row] * GROUP + 2] += term
            own[b3[row] * GROUP + 3] += term
            own[b4[row] * GROUP + 4] += term
            own[b5[row] * GROUP + 5] += term
            own[b6[row] * GROUP + 6] += term
            own[b7[row] * GROUP + 7] += term


@inner
def _find_split(sums: Floats, slots: Floats, limits: Floats, best: Floats) -> None:
    """Note a leaf's best split. `slots` has whether each feature is ordered, and its bin count.

    Numbers are cut at a bin, with unknown cells on either side. Labels give up one of them, or all
    that are above the mean, whose gain is docked by what chance alone would give.
    """
    gradient, whole = _unpacked(best[_TOTAL])
    mean, least, ridge = gradient / whole, limits[LEAST_WEIGHT], limits[RIDGE]
    best[_GAIN] = 0.0
    for slot in range(0, slots.shape[1] if whole >= 2 * least else 0, LANES):
        start, ordered = slot // GROUP * _SPAN + slot % GROUP, load(slots, (0, slot))
        top = cut = above = above_weight = present = repeat(0.0)
        size = int(slots[1, slot])
        for side in range(1 + int(limits[GAPPY])):
            excess = weight = repeat(0.0)
            for at in range(side, size):
                g, w = _unpacked(load(sums, (start + at * GROUP,)))
                g -= w * mean
                excess, weight = excess * ordered + g, weight * ordered + w
                gain = _gain(excess, weight, whole, least, ridge)
                cut, top = where(gain > top, at + side * BINS, cut), where(gain > top, gain, top)
                if side == 0:
                    above += where(g > 0.0, g, 0.0)
                    above_weight += where(g > 0.0, w, 0.0)
                    present += where(w > 0.0, 1.0, 0.0)
        gain = _gain(above, above_weight, whole, least, ridge) - (present - 2.0) * limits[NOISE]
        gain = where(ordered > 0.0, 0.0, gain)
        store(slots, (2, 0), where(gain > top, gain, top))
        store(slots, (3, 0), where(gain > top, _BY_SIGN, cut))
        for lane in range(LANES):
            if slots[2, lane] > best[_GAIN] * (1 + 1e-9):
                best[_GAIN], best[_SLOT], best[_CUT] = slots[2, lane], slot + lane, slots[3, lane]


@inner
def _lighter_side(sums: Floats, ordered: bool, best: Floats) -> tuple[int, float]:
    """The bins on the lighter side of a leaf's best split, and their packed total."""
    slot, cut = int(best[_SLOT]), int(best[_CUT])
    gradient, whole = _unpacked(best[_TOTAL])
    start, side, last = slot // GROUP * _SPAN + slot % GROUP, cut // BINS, cut % BINS
    mask, present, taken = 0, 0, 0.0
    for at in range(BINS):
        packed = sums[start + at * GROUP]
        g, w = _unpacked(packed)
        if cut < 0:
            inside = g - w * (gradient / whole) > 0.0
        else:
            inside = side <= at <= last if ordered else at == last
        mask, present = mask | (int(inside) << at), present | (int(w > 0.0) << at)
        taken += packed if inside else 0.0
    if ordered:  # cut halfway across any empty bins, which rows yet to come may fill
        gap = first_row(present >> last >> 1) % WORD
        mask |= ((1 << (gap // 2)) - 1) << last << 1
    if 2 * _unpacked(taken)[1] > whole:
        mask, taken = ~mask, best[_TOTAL] - taken
    return mask & (present | -2 if ordered else present), taken


@inner
def grow(
    bins: Bytes,
    features: Integers,
    slots: Floats,
    packed: Floats,
    bag: Integers,
    limits: Floats,
    sums: Floats,
    best: Floats,
    rows: Integers,
    leaves: Bytes,
    splits: Integers,
    gains: Floats,
) -> int:
    """Grow a tree on the rows in `bag`, and return its number of splits. Every row gets a leaf."""
    count, best[0, _TOTAL] = variable(0), 0.0
    for word in range(len(bag)):
        count = _list_rows(bag[word], word * WORD, rows, count)
    for row in range(len(leaves)):
        leaves[row] = 0
    _sum_rows(bins, features, packed, rows, count, sums[0])
    for at in range(BINS):
        best[0, _TOTAL] += sums[0, at * GROUP]
    _find_split(sums[0], slots, limits, best[0])
    new, best[0, _ROWS] = 1, count
    while new < len(sums):
        old = 0
        for leaf in range(1, new):
            old = leaf if best[leaf, _GAIN] > best[old, _GAIN] * (1 + 1e-9) else old
        if not best[old, _GAIN] > limits[HURDLE]:
            break
        slot = int(best[old, _SLOT])
        feature = features[slot]
        mask, taken = _lighter_side(sums[old], slots[0, slot] > 0.0, best[old])
        count, cells = variable(0), bins[feature]
        for word in range(len(bag)):
            moved = move_rows(leaves, cells, word * WORD, mask, old, new)
            count = _list_rows(moved & bag[word], word * WORD, rows, count)
        if min(count, best[old, _ROWS] - count) < limits[LEAST_ROWS]:  # a few heavy rows
            for word in range(len(bag)):
                move_rows(leaves, cells, word * WORD, mask, new, old)
            best[old, _GAIN] = 0.0
            continue
        splits[new - 1, LEAF], splits[new - 1, FEATURE], splits[new - 1, MASK] = old, feature, mask
        gains[new - 1] = best[old, _GAIN]
        _sum_rows(bins, features, packed, rows, count, sums[new])
        for at in range(0, len(features) * BINS, LANES):
            store(sums, (old, at), load(sums, (old, at)) - load(sums, (new, at)))
        best[new, _TOTAL], best[old, _TOTAL] = taken, best[old, _TOTAL] - taken
        best[new, _ROWS], best[old, _ROWS] = count, best[old, _ROWS] - count
        _find_split(sums[new], slots, limits, best[new])
        _find_split(sums[old], slots, limits, best[old])
        new += 1
    return new - 1
