"""Sets of 64 rows as the bits of a word, and the one step of a tree over all of them at once.

A row's leaf and each of its bins are bytes, so a split sends 64 rows on their way in a few vector
instructions, with no branch to mispredict and no list of rows to keep in order.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from likely.kernels.lanes import address

WORD = 64

_BYTE, _WORD, _PLACE = ir.IntType(8), ir.IntType(WORD), ir.IntType(32)
_BYTES = ir.VectorType(_BYTE, WORD)

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def _repeated(builder: Any, value: Any) -> Any:
    """The low byte of `value`, 64 times."""
    one = builder.insert_element(_BYTES(ir.Undefined), builder.trunc(value, _BYTE), _PLACE(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_PLACE, WORD)([0] * WORD))


def _bytes_address(context: Any, builder: Any, kind: Any, array: Any, first: Any) -> Any:
    last = [builder.add(first, _WORD(WORD - 1))]
    address(context, builder, kind, array, last)  # for its bounds check
    return builder.bitcast(address(context, builder, kind, array, [first]), _BYTES.as_pointer())


def _members(builder: Any, bins: Any, mask: Any) -> Any:
    """Whether each bin is in `mask`. Its high bits pick a byte, and its low ones a bit."""

    def picked(choices: list[Any], bit: int) -> Any:
        while len(choices) > 1:
            flags = builder.icmp_unsigned(
                "!=", builder.and_(bins, _BYTES([bit] * WORD)), _BYTES([0] * WORD)
            )
            pairs = zip(choices[::2], choices[1::2], strict=True)
            choices, bit = [builder.select(flags, odd, even) for even, odd in pairs], 2 * bit
        return choices[0]

    byte = picked([_repeated(builder, builder.lshr(mask, _WORD(8 * at))) for at in range(8)], 8)
    bit = picked([_BYTES([1 << at] * WORD) for at in range(8)], 1)
    return builder.icmp_unsigned("!=", builder.and_(byte, bit), _BYTES([0] * WORD))


@_intrinsic
def move_rows(
    typing: Any, leaves: Any, bins: Any, first: Any, mask: Any, old: Any, new: Any
) -> Any:
    """Of 64 rows from `first`, move those in leaf `old` whose bin is in `mask` to leaf `new`.

    It returns the set of those that moved.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _bytes_address(context, builder, leaves, values[0], values[2])
        cells = builder.load(_bytes_address(context, builder, bins, values[1], values[2]), align=1)
        before = builder.load(place, align=1)
        inside = builder.icmp_unsigned("==", before, _repeated(builder, values[4]))
        moved = builder.and_(inside, _members(builder, cells, values[3]))
        builder.store(builder.select(moved, _repeated(builder, values[5]), before), place, align=1)
        return builder.bitcast(moved, _WORD)

    return types.int64(leaves, bins, *[types.int64] * 4), lower


def _counter(name: str, *flags: Any) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_WORD, *(flag.type for flag in flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.i64")
        return builder.call(function, [values[0], *flags])

    return lower


@_intrinsic
def first_row(typing: Any, rows: Any) -> Any:
    """The lowest member of a set, or 64 if it has none."""
    return types.int64(types.int64), _counter("cttz", ir.IntType(1)(0))


@_intrinsic
def row_count(typing: Any, rows: Any) -> Any:
    return types.int64(types.int64), _counter("ctpop")
