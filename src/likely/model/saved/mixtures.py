"""The rules for saved mixtures and table models."""

import math
from typing import Any

import numpy as np

from likely.model.saved.rules import (
    Verdicts,
    are_amounts,
    are_labels,
    are_names,
    finite,
    is_a,
    is_amount,
    rule,
    shaped,
)


@rule("Scales")
def _scales(own: Any) -> Verdicts:
    width = len(own.mean)
    spreads = {
        name: are_amounts(getattr(own, name), width) for name in ("variance", "local", "floor")
    }
    return {"mean": width and finite(own.mean, width)} | spreads


@rule("DiagonalComponents FullComponents")
def _gaussians(own: Any) -> Verdicts:
    return {"names": are_names(own.names, len(own.scales.mean))}


@rule("NormalBeliefs")
def _normal_beliefs(own: Any) -> Verdicts:
    width = len(own.scales.mean)
    return _gaussians(own) | {
        "centre": finite(own.centre, width),
        "worth": is_amount(own.worth),
        "spread": finite(own.spread, width, width),
        "strength": is_amount(own.strength),
        "blur": are_amounts(own.blur, width),
    }


@rule("LabelComponents")
def _label_components(own: Any) -> Verdicts:
    return {
        "names": own.names and are_names(own.names, len(own.labels)),
        "labels": all(labels and are_labels(labels) for labels in own.labels),
    }


@rule("NumberComponents")
def _number_components(own: Any) -> Verdicts:
    return {
        "scales": len(own.scales.mean) == 1,
        "fallback": shaped(own.fallback, len(own.family.free)),
    }


@rule("RateComponents")
def _rate_components(own: Any) -> Verdicts:
    family, width = own.family, own.width
    shape = (width, 1 + family.shares) if family.one_column else (1, width)
    return {
        "names": are_names(own.names, width),
        "overall": are_amounts(own.overall, *shape),
        "sizes": len(own.sizes) == shape[0] and is_amount(*own.sizes),
    }


@rule("TableBeliefs")
def _table_beliefs(own: Any) -> Verdicts:
    size = own.labels.size if own.labels else 0
    return {name: are_amounts(getattr(own, name), size) for name in ("overall", "worths", "filled")}


def _has_covariances(kind: Any, parameters: Any) -> bool:
    """Whether the Gaussians among these components, if any, have positive definite ones."""
    for holder in ("numbers", "gaussians"):
        kind = getattr(kind, holder, kind)
    if not is_a(kind, "FullComponents"):
        return True
    width = kind.width
    matrices = parameters[:, width : kind.size].reshape(-1, width, width)
    try:
        np.linalg.cholesky(matrices * (1 + 1e-9 * np.eye(width)))
    except np.linalg.LinAlgError:
        return False
    return True


@rule("Member")
def _member(own: Any) -> Verdicts:
    if not is_a(own.kind, "Components"):
        return {"kind": False}
    count = len(own.table)
    return {
        "table": shaped(own.table, count, 1 + own.kind.size) and not np.isnan(own.table).any(),
        "kind": _has_covariances(own.kind, own.table[:, 1:]),
        "weight": is_amount(own.weight),
        "junk": own.junk < count,
    }


@rule("MixtureFit")
def _mixture_fit(own: Any) -> Verdicts:
    size = own.member.kind.width**2
    return {
        "information": own.information is None or finite(own.information, size + 1, size),
        "family": is_a(own.family, "Lone" if own.lone else "mixture")
        and getattr(own.family.family, "declared", ()) == getattr(own.member.kind, "labels", ()),
        "member": not own.lone or len(own.member.table) == 1,
    }


@rule("Column")
def _column(own: Any) -> Verdicts:
    return {
        "labels": are_labels(own.labels),
        "shift": own.shift is None or (math.isfinite(own.shift) and not own.labels),
        "low": -math.inf < own.low <= own.high < math.inf,
        "novelty": is_amount(own.novelty),
        "zeros": is_amount(own.zeros),
    }


@rule("ReadTable")
def _read_table(own: Any) -> Verdicts:
    return {"names": are_names(own.names, len(own.columns))}


@rule("TableFit")
def _table_fit(own: Any) -> Verdicts:
    columns = own.family.columns
    labels = tuple(column.labels for column in columns if column.labels)
    return {
        "members": own.members
        and all(
            is_a(kind, "TableBeliefs")
            and kind.width == len(columns)
            and labels == (kind.labels.labels if kind.labels else ())
            for kind in (member.kind for member in own.members)
        )
    }
