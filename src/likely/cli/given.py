"""The values of --given, in the types that a model has for them."""

import contextlib
import math
from typing import Any

from likely.cli.parsing import number_in, pairs_in
from likely.errors import DataError


def given_values(given: list[str] | None, model: Any) -> dict[str, Any]:
    """The values in ["column=value", ...], as numbers where the model's column is one."""
    if model.family.reads == "shapes":
        return _given_points(given, model)
    values: dict[str, Any] = {}
    for column, text in pairs_in(given or [], "--given", model.columns).items():
        at = model._schema.position(column)
        if (name := model.columns[at]) in values:
            raise DataError(f"--given names {name!r} twice. Give it once.")
        if at in model._fit.labels:  # a date or an interval is typed as it is printed
            values[name] = {str(label): label for label in model._fit.labels[at]}.get(text, text)
        else:
            values[name] = _finite_in(text, name)
    return values


def _finite_in(text: str, column: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise DataError(f"Column {column!r} holds numbers, and {text!r:.80} is not one.")


def _given_points(given: list[str] | None, model: Any) -> dict[Any, Any]:
    """The values in ["3=1.5,2", "sex=f", ...]."""
    own, values = model.distribution, dict[Any, Any]()
    landmarks = {str(name): name for name in own._names}
    for key, text in pairs_in(given or [], "--given").items():
        if key not in own.attributes:
            values[landmarks.get(key, key)] = [number_in(x) for x in text.split(",")]
        elif labels := own.attributes[key].labels:
            values[key] = {str(label): label for label in labels}.get(text, text)
        else:
            values[key] = number_in(text)
    return values
