"""Limited-memory BFGS with the EM step as its first guess, for several runs at once."""

import numpy as np

from likely.arrays import Floats
from likely.kernels.compiling import Matrix, OutMatrices, OutMatrix, Vector, inner, kernel, summing

MEMORY = 6
# A run's vectors: its best point, the step and gradient there, then three for each earlier move.
POINT, STEP, GRADIENT, HISTORY = range(4)
VECTORS = HISTORY + 3 * MEMORY
# A run's numbers. TRUST is how much of the extrapolation beyond the plain step is taken.
OBJECTIVE, REMAINING, TRUST, MOVES, FAILURES, ACCEPTED = range(6)
NUMBERS = 6


@summing
def _dot(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@inner
def _add(target: Floats, base: Floats, factor: float, addend: Floats) -> None:
    for i in range(len(target)):
        target[i] = base[i] + factor * addend[i]


@inner
def _copy(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inner
def _shift(target: Floats, factor: float, addend: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * addend[i]


@kernel
def advance(
    trials: OutMatrix,
    objectives: Vector,
    steps: Matrix,
    gradients: Matrix,
    slack: float,
    extrapolate: bool,
    vectors: OutMatrices,
    numbers: OutMatrix,
) -> None:
    """Accept each trial that is no worse than its run's best, and replace it with the next.

    `steps` are the plain steps from the trials. A fall of less than `slack` is taken as rounding.
    """
    size = trials.shape[1]
    residual, direction, factors = np.empty(size), np.empty(size), np.empty((2, MEMORY))
    for run in range(len(trials)):
        own, state, trial = vectors[run], numbers[run], trials[run]
        best, curved = state[OBJECTIVE], True
        state[ACCEPTED] = objectives[run] >= best - slack - 1e-14 * abs(best)
        if state[ACCEPTED]:
            at = HISTORY + 3 * (int(state[MOVES]) % MEMORY)
            _add(direction, trial, -1.0, own[POINT])
            _add(residual, own[GRADIENT], -1.0, gradients[run])
            curved = best == -np.inf or _dot(direction, residual) > 0.0
            remember = curved and best > -np.inf
            if remember:
                _copy(own[at], direction)
                _copy(own[at + 1], residual)
                _add(own[at + 2], own[STEP], -1.0, steps[run])
            _copy(own[POINT], trial)
            _copy(own[STEP], steps[run])
            _copy(own[GRADIENT], gradients[run])
            state[OBJECTIVE], state[FAILURES] = objectives[run], 0.0
            state[MOVES] += remember
            state[TRUST] = min(1.0, max(2.0 * state[TRUST], 0.1)) if extrapolate else 0.0
        else:
            state[FAILURES] += 1.0
            state[TRUST] *= 0.25
            if state[FAILURES] > 1.0:
                state[TRUST] = state[MOVES] = 0.0
        if curved:
            moves = int(state[MOVES])
            kept = min(moves, MEMORY)
            _copy(residual, own[GRADIENT])
            _copy(direction, own[STEP])
            for age in range(kept):
                at = HISTORY + 3 * ((moves - 1 - age) % MEMORY)
                factors[0, age] = _dot(own[at], own[at + 1])
                factors[1, age] = _dot(own[at], residual) / factors[0, age]
                _shift(residual, -factors[1, age], own[at + 1])
                _shift(direction, -factors[1, age], own[at + 2])
            for age in range(kept - 1, -1, -1):
                at = HISTORY + 3 * ((moves - 1 - age) % MEMORY)
                overlap = _dot(own[at + 1], direction) / factors[0, age]
                _shift(direction, factors[1, age] - overlap, own[at])
        else:  # the slope grew along the last move, as when leaving a saddle: go further that way
            _add(direction, own[STEP], 2.0, direction)
        plain, gain = _dot(own[GRADIENT], own[STEP]), _dot(own[GRADIENT], direction)
        if not gain > 0.0:
            state[TRUST] = state[MOVES] = gain = 0.0
        state[REMAINING] = max(plain, gain)
        # A plain step that is only approximate may itself overshoot, so it is shortened in turn.
        length = 0.25 ** max(state[FAILURES] - 2.0, 0.0)
        _add(trial, own[POINT], length * (1.0 - state[TRUST]), own[STEP])
        if state[TRUST] > 0.0:
            _shift(trial, state[TRUST], direction)
