"""Bringing the JSON of an earlier format up to date, before anything is built from it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Node = dict[str, Any]


class Migration(NamedTuple):
    """From one version to the next. Every key is a name that the earlier version used.

    Attributes:
        kinds: the new name of each kind that was renamed.
        fields: for a kind, the new name of each field that was renamed.
        rebuilt: for a kind, a change to its node, made once its own names and parts are new.
    """

    kinds: Mapping[str, str]
    fields: Mapping[str, Mapping[str, str]]
    rebuilt: Mapping[str, Callable[[Node], Node]] = {}

    def applied(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.applied(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "kind" not in node:  # a user's keys and labels are in lists, so none is taken for a name
            return {tag: self.applied(content) for tag, content in node.items()}
        kind, names = node["kind"], self.fields.get(node["kind"], {})
        fields = {names.get(name, name): self.applied(v) for name, v in node["fields"].items()}
        node = {"kind": self.kinds.get(kind, kind), "fields": fields}
        return self.rebuilt[kind](node) if kind in self.rebuilt else node


def _node(kind: str, /, **fields: Any) -> Node:
    return {"kind": kind, "fields": fields}


def _as_component(family: Node) -> Node:
    """The estimator for a family that version 1 mixed as the user gave it."""
    if family["kind"] != "normal":
        return family
    given = family["fields"]
    if (given["mean"], given["std"]) != (None, None):
        return _node("NormalNumber", mean=given["mean"], std=given["std"])
    if given["covariance"] == "full":
        return _node("NormalVector", names=None)
    return _node("NormalColumns", names=None, isotropic=given["covariance"] == "isotropic")


def _as_estimator(family: Node) -> Node:
    """In version 1 a mixture was its own estimator."""
    if family["kind"] != "mixture":
        return family
    given = dict(family["fields"])
    inner, count = _as_component(given.pop("family")), given.pop("components")
    return _node("MixtureEstimator", inner=inner, count=count, **given)


def _lone(node: Node) -> Node:
    family = node["fields"]["family"]
    kind = "NoisyNormal" if family["kind"] == "normal" else "StudentVector"
    return _node(kind, inner=_as_component(family))


def _mixture_fit(node: Node) -> Node:
    fields = dict(node["fields"])
    estimator = fields["estimator"] = _as_estimator(fields["estimator"])
    kind = estimator["kind"] + "Fit" if fields.pop("lone", False) else "MixtureFit"
    if kind != "NoisyNormalFit":
        fields.pop("information", None)
    return _node(kind, **fields)


def _table_column(node: Node) -> Node:
    """A version 1 column had no piles or pooled labels, and its bound at 0 was never firm."""
    old = node["fields"]
    if count := len(old["labels"]):
        fields = {"weights": [1.0] * count, "pooling": list(range(count))}
        return _node("Labels", labels=old["labels"], novelty=old["novelty"], **fields)
    transform = _node("Transform")
    if old["shift"] is not None:
        transform = _node("Transform", kind="log", origin=-old["shift"])
    body = {name: old[name] for name in ("low", "high", "novelty")}
    if old["whole"]:
        body["step"] = _node("Step", units=1)
    if old["low"] >= 0:
        body["lower"] = _node("Bound", value=0.0)
    return _node("Number", body=_node("Continuous", transform=transform, **body))


def _table_fit(node: Node) -> Node:
    """Version 1 gave its mixtures equal weights, and kept no counts of labels."""
    fields = dict(node["fields"])
    members, weight = fields.pop("members"), fields["record"]["fields"]["weight"]
    for column in fields["estimator"]["fields"]["columns"]:
        if count := len(column["fields"].get("labels", ())):
            column["fields"]["weights"] = [weight / count] * count
    ensemble = _node("Ensemble", members=members, weights=[1.0] * len(members))
    return _node("TableFit", ensemble=ensemble, **fields)


_FITS_OF_VERSION_1 = (
    "ClosestFit ConjugateFit ExactFit GroupedFit HistogramBelief HistogramFit KernelFit MixtureFit "
    "PeakFit ReweightedFit RobustFit SampledFit ShapesFit SquaresFit TableFit"
)
_TO_VERSION_2 = Migration(
    kinds={
        "Closest": "MinimumDistance",
        "ClosestFit": "MinimumDistanceFit",
        "HistogramBelief": "DirichletHistogramFit",
        "Member": "FittedMixture",
        "Settings": "Request",
        "Slopes": "Derivatives",
        "ParabolaFit": "QuadraticFit",
        "Tally": "Frequencies",
    },
    fields={
        **{kind: {"family": "estimator"} for kind in _FITS_OF_VERSION_1.split()},
        "GroupedFit": {"family": "estimator", "settings": "request"},
        "ParabolaFit": {"family": "estimator", "parabola": "quadratic"},
        "ByGroup": {"family": "inner"},
        "Closest": {"family": "inner"},
        "Member": {"junk": "backgrounds"},
        "MixtureFit": {"family": "estimator", "member": "fitted"},
        "NumberComponents": {"family": "estimator"},
        "RateComponents": {"family": "estimator"},
    },
    rebuilt={
        "ByGroup": lambda node: _node("ByGroup", inner=_as_estimator(node["fields"]["inner"])),
        "Column": _table_column,
        "Lone": _lone,
        "MixtureFit": _mixture_fit,
        "TableFit": _table_fit,
    },
)


# The first is from version 1 to version 2, and so on.
MIGRATIONS = [_TO_VERSION_2]
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrated(node: Any, version: int) -> Any:
    """A part of a file of this version, as the present version would have written it."""
    for migration in MIGRATIONS[version - 1 :]:
        node = migration.applied(node)
    return node
