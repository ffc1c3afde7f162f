"""The findings for two sides, and which of them are alarms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from likely.api.comparing.column_drift import (
    Finding,
    Margins,
    clock_drift,
    identifier_drift,
    label_drift,
    number_drift,
)
from likely.api.comparing.evidence import Evidence, Layout
from likely.api.comparing.relations import relation_drift
from likely.arrays import Flags, Floats
from likely.summaries.ordered import Ordered
from likely.threads import ordered_map

JOINT = "(joint)"
_THREADED_VALUES = 20_000


def findings(a: Evidence, b: Evidence, layout: Layout) -> list[tuple[str, Finding]]:
    """One for each column, and then one for their relations, if there are several."""

    def paired(old: Ordered, new: Ordered) -> Margins:
        empty = np.zeros(2)
        if a.weight and b.weight:
            empty = np.array([a.weight - old.weight, b.weight - new.weight])
            empty[empty < 1e-6 * np.minimum([a.weight, b.weight], 1e3)] = 0  # what rounding left
        return Margins(old, new, empty)

    def finding(at: int) -> Finding:
        margins = paired(a.margins[at], b.margins[at])
        if not (margins.a.weight or margins.b.weight):
            return Finding(0.0, 1.0, ["empty on both sides"])
        if at in layout.identifiers:
            return identifier_drift(margins, at in layout.labels)
        if at in layout.labels:
            return label_drift(margins, layout.labels[at])
        if at not in layout.clocks:
            return number_drift(margins)
        found = clock_drift(margins, at in layout.dates)
        for span, old in a.spans.items():
            if span[0] == at and old.weight and (new := b.spans.get(span)) and new.weight:
                days = number_drift(Margins(old, new, np.zeros(2)))
                return _either(found, days, f"days after {layout.names[span[1]]}")
        return found

    many = max(len(margin.values) for margin in (*a.margins, *b.margins)) > _THREADED_VALUES
    run: Any = ordered_map if many else map
    found = list(zip(layout.names, run(finding, range(len(layout.names))), strict=True))
    return [*found, (JOINT, relation_drift(a, b, layout))] if len(found) > 1 else found


def verdicts(
    found: Sequence[tuple[str, Finding]], level: float, min_distance: float
) -> dict[str, Any]:
    """The columns of a comparison, for these findings in their order."""
    distances = np.array([finding.distance for _, finding in found], float)
    p_values = np.array([finding.p_value for _, finding in found], float)
    drift = _holm(p_values, level) & (distances >= min_distance)
    notes = [finding.note(bool(alarm)) for (_, finding), alarm in zip(found, drift, strict=True)]
    return {
        "column": np.array([name for name, _ in found], dtype=object),
        "distance": distances,
        "p_value": p_values,
        "drift": drift,
        "note": np.array(notes, dtype=object),
    }


def worst_first(table: dict[str, Any], periods: Any = 0) -> dict[str, Any]:
    """Within each period: alarms before the rest, and then by distance."""
    keys = table["p_value"], -table["distance"], ~table["drift"], periods
    order = np.lexsort(np.broadcast_arrays(*keys))
    return {name: values[order] for name, values in table.items()}


def _either(dates: Finding, days: Finding, words: str) -> Finding:
    """The surer of two findings for one column."""
    if dates.p_value < days.p_value:
        return dates._replace(p_value=min(2 * dates.p_value, 1))
    notes = [f"{words}: {'; '.join(days.notes)}"] if days.notes else []
    cause = f"{words}: {days.cause}" * (not notes)
    return Finding(days.distance, min(2 * days.p_value, 1), notes, cause)


def _holm(p_values: Floats, level: float) -> Flags:
    """Which tests are rejected, with at most `level` chance that any of them is so wrongly."""
    order, rejected = p_values.argsort(), np.empty(len(p_values), bool)
    rejected[order] = np.logical_and.accumulate(
        p_values[order] * np.arange(len(order), 0, -1) < level
    )
    return rejected
