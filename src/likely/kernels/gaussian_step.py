"""From a pass's sums to the next full-covariance Gaussians."""

from likely.kernels.compiling import Matrices, OutMatrices, OutStrided, Strided, kernel, variable
from likely.kernels.factors import combine
from likely.kernels.tiles import SLACK, aligned, padded


@kernel
def recentre(sums: OutMatrices, counts: Strided) -> None:
    """Turn `gaussian_sums` into the whole scatter about the rows' own mean, then that mean's shift.

    `counts` holds each component's weight, in reading order.
    """
    width = sums.shape[2]
    for k in range(len(sums)):
        count = counts[k // counts.shape[1], k % counts.shape[1]]
        for a in range(width - 1, -1, -1):
            shift = sums[k, width, a] / count if count > 0.0 else 0.0
            for b in range(a + 1):
                sums[k, a, b] = sums[k, b, a] = sums[k, a, b] - shift * sums[k, width, b]
            sums[k, width, a] = shift


@kernel
def gaussian_step(
    moments: Matrices,
    counts: Strided,
    shared: bool,
    covariances: Strided,
    precisions: Matrices,
    step: OutStrided,
    gradient: OutStrided,
) -> None:
    """The move of each mean and flattened covariance, and the slope of the likelihood.

    With precision P and moves m and C, the slopes are count * P m and count * P (C + m m') P / 2.
    """
    width, group = moments.shape[2], counts.shape[1]
    room = padded(width) + SLACK
    move, precision, half = aligned(width, room), aligned(width, room), aligned(width, room)
    for k in range(len(moments)):
        mixture = k // group
        count, pooled = counts[mixture, k % group], 0.0
        first, stop = (mixture * group, (mixture + 1) * group) if shared else (k, k + 1)
        for other in range(first, stop):
            pooled += counts[mixture, other % group]
        for a in range(width):
            pull = 0.0
            for b in range(width):
                scatter = 0.0
                for other in range(first, stop):
                    scatter += moments[other, a, b]
                change = scatter / pooled - covariances[k, a * width + b] if pooled > 0.0 else 0.0
                step[k, width + a * width + b] = change
                move[a, b] = change + moments[k, width, a] * moments[k, width, b]
                precision[a, b] = precisions[k, a, b]
                pull += precisions[k, a, b] * moments[k, width, b]
            step[k, a], gradient[k, a] = moments[k, width, a], count * pull
        for a in range(width):
            combine(move, a, variable(0), width, precision, half)
        for a in range(width):
            combine(precision, a, variable(0), width, half, move)
            for b in range(width):
                gradient[k, width + a * width + b] = count / 2 * move[a, b]
