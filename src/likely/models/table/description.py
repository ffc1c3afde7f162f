"""The table model's groups, in plain terms."""

from typing import Any

import numpy as np

_MOST_COLUMNS = 40


def described(fit: Any) -> list[list[str]]:
    """A row for each column, with how it was read and what is usual in each group."""
    best, grouping = fit.members[0], fit.grouping
    shares = [f"{weight:.0%}" for weight in best.weights[: best.count]]
    table = [["group", "", *map(str, range(best.count))], ["share of rows", "", *shares]]
    for at, (name, column) in enumerate(
        zip(fit.estimator.names[:_MOST_COLUMNS], fit.estimator.columns, strict=False)
    ):
        reading = "label" if column.labels else "number" if column.shift is None else "log scale"
        groups = (group.marginal(at) for group in grouping.components[: best.count])
        table.append([name, reading, *(_usual(group, column) for group in groups)])
    return table


def notes(fit: Any) -> tuple[str, ...]:
    best, hidden = fit.members[0], len(fit.estimator.names) - _MOST_COLUMNS
    junk = best.weights[best.count :].sum()
    return (
        *["Each range holds the middle 80% of its group."] * bool(best.kind.numbers),
        *[f"About {junk:.1%} of the rows fit no group."] * bool(junk * best.weight >= 0.5),
        *[f"{hidden:,} more columns are not shown."] * (hidden > 0),
    )


def _usual(variable: Any, column: Any) -> str:
    if column.labels:
        label, share = variable.mode, variable.pdf(variable.mode)
        return f"{label!s:.20} {share:.0%}"
    ends = np.array(variable.interval(0.8))
    low, high = np.clip(
        ends if column.shift is None else np.exp(ends) - column.shift, column.low, column.high
    )
    if not 1e-4 < high - low < 1e9:
        return f"{low:.3g} to {high:.3g}"
    decimals = 0 if column.whole else max(1 - int(np.floor(np.log10(high - low))), 0)
    return f"{low:z.{decimals}f} to {high:z.{decimals}f}"
