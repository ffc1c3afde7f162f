"""The small languages in which options are typed: lists, pairs and calls."""

import ast
from collections.abc import Collection, Iterable
from typing import Any

import likely
from likely.core.commands import number_in
from likely.errors import DataError, unknown
from likely.muting import quietly


def names_in(text: str | None, known: tuple[str, ...] = ()) -> list[str] | None:
    """The names in "a,b", unless that is itself one of the `known` names."""
    if text is None:
        return None
    return [text] if text in known else [name.strip() for name in text.split(",")]


def pairs_in(given: list[str], option: str, known: Collection[str] = ()) -> dict[str, str]:
    """The pairs in ["column=value", ...]. A `known` column may have "=" in its name."""
    pairs: dict[str, str] = {}
    for pair in given:
        if "=" not in pair:
            raise DataError(f"Write {option} as column=value, not {pair!r}.")
        named = (name for name in known if pair.startswith(f"{name}="))
        column = max(named, key=len, default=pair.partition("=")[0])
        if column in pairs:
            raise DataError(f"{option} names {column!r} twice. Give it once.")
        pairs[column] = pair[len(column) + 1 :]
    return pairs


def given_in(given: list[str] | None, model: "likely.Model") -> dict[Any, Any]:
    """The values in ["column=value", ...], in the types that the model has for them."""
    return model._commands.given(pairs_in(given or [], "--given", model.columns))


def noise_in(given: list[str] | None) -> Any:
    """One number for every column, or {column: a number or a column's name}."""
    if not given or (len(given) == 1 and "=" not in given[0]):
        return number_in(given[0]) if given else None
    return {column: number_in(value) for column, value in pairs_in(given, "--noise").items()}


def constructed(text: str, what: str) -> Any:
    """The object that `text`, such as "Beta(2, 2)", spells. It is parsed, and never evaluated."""
    try:
        if len(text) > 100_000:
            raise ValueError("it is too long")
        with quietly():  # of Python's own style
            tree = ast.parse(text.strip(), mode="eval")
        return _built(tree.body)
    except DataError:
        raise
    except (
        SyntaxError,
        ValueError,
        TypeError,
        OverflowError,
        RecursionError,
        MemoryError,
    ) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise DataError(f"Cannot read the {what} {text!r:.80}: {cause}.") from None


def constructor(name: str) -> Any:
    """The family or distribution of this name. Nothing else can be called from a command line."""
    if name not in (*likely.FAMILIES, *likely.DISTRIBUTIONS):
        kind = "distribution" if name[:1].isupper() else "family"
        raise unknown(kind, name, likely.DISTRIBUTIONS if name[:1].isupper() else likely.FAMILIES)
    return getattr(likely, name)


def _keyed(keys: list[Any], values: Iterable[ast.expr]) -> dict[Any, Any]:
    if len(set(keys)) < len(keys):
        raise ValueError("a name is given twice")
    return dict(zip(keys, map(_built, values), strict=True))


def _built(node: ast.expr | None) -> Any:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("lk"), name), arguments, keywords):
            named = _keyed([own.arg for own in keywords], (own.value for own in keywords))
            return constructor(name)(*map(_built, arguments), **named)
        case ast.List(items) | ast.Tuple(items):
            return tuple(map(_built, items))
        case ast.Dict(keys, values):
            return _keyed([_built(key) for key in keys], values)
        case ast.Name("inf"):
            return float("inf")
        case ast.Constant(str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(ast.UAdd(), operand):
            return +_built(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return -_built(operand)
    raise ValueError(
        "it may hold only numbers, quoted text, lists, dicts and calls like Beta(2, 2)"
    )
