"""The rules for saved fits, other than mixtures."""

from typing import Any, get_type_hints

import numpy as np

from likely.model.saved.rules import (
    Verdicts,
    are_amounts,
    are_cells,
    are_codes,
    are_labels,
    are_names,
    distinct,
    finite,
    is_a,
    is_amount,
    rule,
    same,
    shaped,
    spans,
)


@rule("Record")
def _record(own: Any) -> Verdicts:
    return {"weight": is_amount(own.weight)}


@rule("Schema")
def _schema(own: Any) -> Verdicts:
    names = own.names
    return {"names": names and distinct(names), "by": own.by in (None, *names[-1:])}


@rule("LabelCounts")
def _label_counts(own: Any) -> Verdicts:
    declared = all(labels is None or are_labels(labels) for labels in own.declared)
    return {"declared": declared and are_names(own.names, len(own.declared))}


@rule("BinCounts")
def _bin_counts(own: Any) -> Verdicts:
    from likely.families.empirical.histogram import histogram

    for bins in own.bins:
        histogram(bins)
    return {"names": are_names(own.names, len(own.bins)), "count": is_amount(own.count)}


@rule("ExactFit ConjugateFit HistogramFit HistogramBelief")
def _exact_fit(own: Any) -> Verdicts:
    family, seen, width = own.family, own.seen, len(own.columns)
    if not is_a(family, "Exact"):
        return {"family": False}
    if getattr(own, "prior", None) is not None:
        family.given(own.prior)
    if is_a(family, "LabelCounts"):
        columns = zip(zip(*seen.counts, strict=True), family.declared, strict=bool(seen.counts))
        agrees = all(not known or {None, *known} >= set(met) for met, known in columns)
    elif is_a(family, "BinCounts"):
        agrees = len(seen.edges) == width == len(family.bins)
    elif is_a(seen, "Events"):
        rates = 1 + getattr(family, "shares", 0) if family.one_column else width
        agrees = len(seen.counts) == rates
    elif is_a(seen, "Scatter RowsOfColumns"):
        agrees = width == len(seen.mean if is_a(seen, "Scatter") else seen.columns.each)
    else:
        agrees = True
    return {"columns": spans(family, width), "seen": agrees}


@rule("ParabolaFit")
def _parabola_fit(own: Any) -> Verdicts:
    return {
        "distribution": type(own.distribution) is own.family.kind and not own.distribution._shape,
        "parabola": len(own.parabola.gradient) == len(own.family.free),
    }


@rule("ClosestFit")
def _closest_fit(own: Any) -> Verdicts:
    return {
        "distribution": not own.distribution._shape
        and own.family.links.keys() <= own.distribution.parameters.keys(),
        "information": shaped(own.information, *[len(own.family.links)] * 2),
    }


@rule("Smoothing")
def _smoothing(own: Any) -> Verdicts:
    from likely.families.empirical.kernel_density import kernel_density

    kernel_density(own.bandwidth)
    return {"limits": shaped(own.limits, len(own.names), 2)}


@rule("KernelFit")
def _kernel_fit(own: Any) -> Verdicts:
    rows = len(own.cells)
    return {
        "cells": are_cells(own.cells, rows, len(own.family.names)),
        "weights": are_amounts(own.weights, rows),
    }


@rule("RobustFit")
def _robust_fit(own: Any) -> Verdicts:
    width = len(own.mean)
    return {
        "mean": finite(own.mean, width),
        "root": finite(own.root, width, width) and (width == 1 or own.root.any()),
        "names": are_names(own.names, width),
    }


@rule("GroupedFit")
def _grouped_fit(own: Any) -> Verdicts:
    fits, width = own.groups.values(), len(own.names) - 1
    alike = same(frozenset(fit.labels) for fit in fits)
    return {
        "names": are_names(getattr(own.family.family, "names", None), width),
        "groups": fits and alike and all(fit.width == width for fit in fits),
    }


@rule("NumberPriors RatePriors VectorPriors")
def _wrapping(own: Any) -> Verdicts:
    return {"inner": is_a(own.inner, "OneNumber Rates NormalVector NormalColumns")}


@rule("NoisyPriors")
def _noisy_priors(own: Any) -> Verdicts:
    return {"inner": is_a(own.inner, "NumberPriors VectorPriors")}


@rule("LaplaceFit")
def _laplace_fit(own: Any) -> Verdicts:
    return {"distribution": not own.distribution._shape}


@rule("LogDensityRanks")
def _log_density_ranks(own: Any) -> Verdicts:
    count = len(own.knots)
    return {
        "knots": count and finite(own.knots, count) and (np.diff(own.knots) > 0).all(),
        "weights": are_amounts(own.weights, count),
    }


@rule("RowDigest")
def _row_digest(own: Any) -> Verdicts:
    return {"total_weight": is_amount(own.total_weight), "probe": len(own.probe) <= 1}


def _suits(summary: Any, family: Any, width: int) -> bool:
    """Whether a family with general priors could have made this summary."""
    if is_a(family, "LinePriors"):
        return is_a(summary, "Triangle") and summary.keys == family.terms.keys()
    if is_a(family, "RatePriors"):
        counts = 1 + family.inner.shares
        return is_a(summary, "Events") and len(summary.counts) == counts and summary.weight > 0
    if summary is None:
        return True
    if is_a(family, "VectorPriors"):
        return is_a(summary, "Scatter") and len(summary.mean) == width
    if not (is_a(family, "NumberPriors") and is_a(family.inner, "Exact")):
        return False
    return type(summary) is get_type_hints(family.inner.summarise)["return"]


@rule("PeakFit SampledFit")
def _held_fit(own: Any) -> Verdicts:
    from likely.families.general.digest import layout_of
    from likely.inference.general.space import Space

    space, family, held = Space(own.prior), own.family, layout_of(own.held)
    has_rows = held is own.held
    weights, root = getattr(own, "weights", np.ones(1)), getattr(own, "root", None)
    family.reported(own.values)  # every parameter is either fixed or has values
    usual = space.values(space.draw(1, np.random.default_rng(0)))
    width = held.cells.shape[1]
    if is_a(family, "NoisyPriors"):
        if has_rows and set(held.side) != {f"noise {at}" for at in range(width)}:
            return {"held": False}
        family = family.inner
    names = getattr(getattr(family, "inner", family), "names", None)
    if is_a(family, "LinePriors"):
        names = family.terms.columns
    elif is_a(family, "NumberPriors RatePriors ScipyFamily"):
        names = ("",)
    return {
        "held": len(own.held)
        and (has_rows or _suits(own.held.summary, own.family, width))
        and are_names(names, width)
        and set(getattr(family, "labelled", held.labels)) == set(held.labels),
        "values": own.values.keys() == usual.keys()
        and all(own.values[n].shape == (len(weights), *one.shape[1:]) for n, one in usual.items())
        and all(
            are_codes(own.values[n], len(labels))
            for n, labels in space.labels.items()
            if usual[n].ndim == 1
        ),
        "weights": are_amounts(weights, len(weights)) and abs(weights.sum() - 1) < 1e-8,
        "root": root is None or shaped(root, len(root), space.size),
    }


@rule("ShapeAttribute")
def _shape_attribute(own: Any) -> Verdicts:
    count = max(len(own.labels) - 1, 1)
    logs = finite(own.log_weights, len(own.labels)) if own.labels else own.log_weights is None
    return {
        "mean": finite(own.mean, count),
        "root": finite(own.root, len(own.root), count),
        "labels": are_labels(own.labels),
        "log_weights": logs,
    }


@rule("ShapeMeasure")
def _shape_measure(own: Any) -> Verdicts:
    coded = not own.labels or (are_labels(own.labels) and are_codes(own.cells, len(own.labels)))
    return {"cells": are_cells(own.cells, len(own.cells)), "labels": coded}


@rule("ShapesFit")
def _shapes_fit(own: Any) -> Verdicts:
    whole, count, faces = own.distribution, len(own.weights), own.faces
    return {
        "distribution": whole.explained_variance.ndim == 1
        and all(
            is_a(attribute, "ShapeAttribute") and len(attribute.root) == len(whole.root)
            for attribute in whole.attributes.values()
        ),
        "deviations": are_cells(own.deviations, count, *whole.mean.shape),
        "factors": are_amounts(own.factors, count),
        "weights": are_amounts(own.weights, count),
        "measures": own.measures.keys() == whole.attributes.keys()
        and all(len(measure.cells) == count for measure in own.measures.values()),
        "faces": faces is None or (faces.ndim == 2 and are_codes(faces, len(whole.mean))),
    }


@rule("Terms")
def _terms(own: Any) -> Verdicts:
    places = own.target, *own.predictors
    return {
        "predictors": same(map(type, places)) and sorted(places) == list(range(len(own.columns))),
        "labels": own.labels.keys() <= set(own.predictors)
        and all(map(are_labels, own.labels.values())),
    }


@rule("SquaresFit")
def _squares_fit(own: Any) -> Verdicts:
    terms, keys = own.family.terms, own.seen.keys
    return {
        "family": is_a(own.family, "LeastSquares"),
        "seen": set(terms.among(keys).keys(baseline=True)) == set(keys),
    }


@rule("ReweightedFit")
def _reweighted_fit(own: Any) -> Verdicts:
    from likely.families.regression.reweighted import _TABLED

    count, errors = len(own.family.terms.names), own.errors
    tabled = own.family.options.loss == "own" and own.scale
    return {
        "origin": finite(own.origin, count + 1),
        "coefficients": finite(own.coefficients, count),
        "scale": is_amount(own.scale),
        "df": own.df is None or own.df > 0,
        "usual": finite(own.usual, count, count),
        "errors": shaped(errors.moves, len(errors.moves), count)
        and shaped(errors.noise, len(errors.noise), 1 + (own.df is not None)),
        "table": shaped(own.table, len(_TABLED)) if tabled else own.table is None,
    }
