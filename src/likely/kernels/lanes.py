"""`Lanes`: as many floats as one of the processor's vector registers holds, for use in kernels.

Automatic vectorisation cannot keep a tile of sums in registers across an inner loop, which is what
brings a loop near the machine's matrix-multiply rate. With this type a kernel says so itself.
Arithmetic and comparisons work lane by lane, and a plain number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils

Lanes: TypeAlias = Any

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
LANES = 8 if "+avx512f" in _FEATURES else 4

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_LANE = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    """Numba's view of a register of floats, or of the flags from comparing two."""


_lanes, _flags = _LanesType("Lanes"), _LanesType("LaneFlags")


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        held = _FLOATS if kind == _lanes else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, kind, held)


def _assembled(builder: Any, values: list[Any]) -> Any:
    vector = ir.Constant(_FLOATS, ir.Undefined)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, _LANE(lane))
    return vector


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_LANE, LANES), order))


def _repeated(builder: Any, value: Any) -> Any:
    return _shuffled(builder, _assembled(builder, [value]), [0] * LANES)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation for `emit(builder, *vectors)`, with plain numbers repeated into vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value
            if isinstance(kind, _LanesType)
            else _repeated(builder, context.cast(builder, value, kind, types.float64))
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _define_operator(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    @extending.type_callable(function)  # type: ignore[untyped-decorator]
    def typing(context: Any) -> Any:
        return lambda a, b: result if _lanes in (a, b) else None

    for pair in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        extending.lower_builtin(function, *pair)(_lowering(emit))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_operator(getattr(operator, _name), _lanes, _arithmetic(_instruction))
    _define_operator(getattr(operator, f"i{_name}"), _lanes, _arithmetic(_instruction))
for _name, _symbol in ("lt", "<"), ("gt", ">"), ("eq", "=="):
    _define_operator(getattr(operator, _name), _flags, _comparison(_symbol))

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def address(context: Any, builder: Any, kind: Any, array: Any, place: list[Any]) -> Any:
    held = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(
        context, builder, kind, held, place, boundscheck=context.enable_boundscheck
    )


def _lanes_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = cgutils.unpack_tuple(builder, values[1])
    last = [*place[:-1], builder.add(place[-1], place[-1].type(LANES - 1))]
    address(context, builder, signature.args[0], values[0], last)  # for its bounds check
    first = address(context, builder, signature.args[0], values[0], place)
    return builder.bitcast(first, _FLOATS.as_pointer())


def _place(array: Any) -> Any:
    return types.UniTuple(types.int64, array.ndim)


@_intrinsic
def load(typing: Any, array: Any, place: Any) -> Any:
    """The numbers from `array[place]` onward, along the last axis, which must be contiguous."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_lanes_address(context, builder, signature, values), align=8)

    return (_lanes(array, _place(array)), lower) if array.layout == "C" else None


@_intrinsic
def store(typing: Any, array: Any, place: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _lanes_address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return (types.none(array, _place(array), _lanes), lower) if array.layout == "C" else None


@_intrinsic
def spread(typing: Any, array: Any, place: Any) -> Any:
    """`array[place]` in every lane, without the cost of allowing a negative index."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        index = cgutils.unpack_tuple(builder, values[1])
        return _repeated(builder, builder.load(address(context, builder, array, values[0], index)))

    return _lanes(array, _place(array)), lower


@_intrinsic
def gather(typing: Any, cells: Any, picks: Any, first: Any, column: Any) -> Any:
    """`cells[picks[first : first + LANES], column]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        found = []
        for lane in range(LANES):
            position = builder.add(values[2], values[2].type(lane))
            row = builder.load(address(context, builder, picks, values[1], [position]))
            found.append(
                builder.load(address(context, builder, cells, values[0], [row, values[3]]))
            )
        return _assembled(builder, found)

    return _lanes(cells, picks, types.int64, types.int64), lower


def _flat_addresses(context: Any, builder: Any, kind: Any, array: Any, offsets: Any) -> list[Any]:
    held = context.make_array(kind)(context, builder, array)
    whole = builder.fptosi(offsets, _BITS)
    places = [builder.extract_element(whole, _LANE(lane)) for lane in range(LANES)]
    for place in places if context.enable_boundscheck else ():
        cgutils.do_boundscheck(context, builder, place, held.nitems)
    return [builder.gep(held.data, [place]) for place in places]


@_intrinsic
def look_up(typing: Any, array: Any, offsets: Any) -> Any:
    """`array.flat[offsets]`, for whole numbers in the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _flat_addresses(context, builder, array, *values)
        return _assembled(builder, [builder.load(address) for address in addresses])

    return (_lanes(array, _lanes), lower) if array.layout == "C" else None


@_intrinsic
def add_at(typing: Any, array: Any, offsets: Any, lanes: Any) -> Any:
    """Add to `array.flat[offsets]`, one lane after another, so that offsets may repeat."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for lane, address in enumerate(_flat_addresses(context, builder, array, *values[:2])):
            term = builder.extract_element(values[2], _LANE(lane))
            builder.store(builder.fadd(builder.load(address), term), address)
        return context.get_dummy_value()

    return (types.none(array, _lanes, _lanes), lower) if array.layout == "C" else None


@_intrinsic
def prefetch(typing: Any, cells: Any, row: Any, column: Any) -> Any:
    """Start bringing `cells[row, column]` into the cache. It need not be within bounds."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        held = context.make_array(cells)(context, builder, values[0])
        address = cgutils.get_item_pointer(context, builder, cells, held, values[1:])
        address = builder.bitcast(address, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, _LANE, _LANE, _LANE])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _LANE(0), _LANE(2), _LANE(1)])
        return context.get_dummy_value()

    return types.none(cells, types.int64, types.int64), lower


@_intrinsic
def rolled(typing: Any) -> Any:
    """Keep the loop around this from being unrolled, which slows one of only a few turns."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=["convergent", "nounwind"])
        return context.get_dummy_value()

    return types.none(), lower


@_intrinsic
def repeat(typing: Any, number: Any) -> Any:
    """`number` in every lane."""
    return _lanes(number), _lowering(lambda builder, vector: vector)


@_intrinsic
def counting(typing: Any, first: Any) -> Any:
    """`first`, `first + 1`, and so on."""
    steps = ir.Constant(_FLOATS, [float(lane) for lane in range(LANES)])
    return _lanes(first), _lowering(lambda builder, vector: builder.fadd(vector, steps))


@_intrinsic
def where(typing: Any, flags: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes that are flagged, and `b` in the others."""
    return _lanes(_flags, a, b), _lowering(lambda builder, *vectors: builder.select(*vectors))


@_intrinsic
def root(typing: Any, lanes: Any) -> Any:
    """The square roots."""

    def emit(builder: Any, vector: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f64")
        return builder.call(function, [vector])

    return _lanes(_lanes), _lowering(emit)


def _across(join: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation that joins all the lanes of a vector into one number."""

    def emit(builder: Any, vector: Any) -> Any:
        half = LANES // 2
        while half:
            partner = _shuffled(builder, vector, [lane ^ half for lane in range(LANES)])
            vector, half = join(builder, vector, partner), half // 2
        return builder.extract_element(vector, _LANE(0))

    return _lowering(emit)


@_intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    return types.float64(_lanes), _across(lambda builder, a, b: builder.fadd(a, b))


@_intrinsic
def greatest(typing: Any, lanes: Any) -> Any:
    """The greatest of the lanes, of which none is NaN."""
    return types.float64(_lanes), _across(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
    )


@_intrinsic
def shift_bits(typing: Any, lanes: Any, left: Any) -> Any:
    """Each float's bits moved `left` places, or to the right if that is negative."""
    if not isinstance(left, types.IntegerLiteral):
        return None
    places = ir.Constant(_BITS, [abs(left.literal_value)] * LANES)

    def emit(builder: Any, vector: Any, _: Any) -> Any:
        move = builder.shl if left.literal_value > 0 else builder.lshr
        return builder.bitcast(move(builder.bitcast(vector, _BITS), places), _FLOATS)

    return _lanes(_lanes, left), _lowering(emit)


@_intrinsic
def join_bits(typing: Any, a: Any, b: Any) -> Any:
    """The floats whose bits are those of `a` or of `b`."""

    def emit(builder: Any, *vectors: Any) -> Any:
        joined = builder.or_(*(builder.bitcast(vector, _BITS) for vector in vectors))
        return builder.bitcast(joined, _FLOATS)

    return _lanes(a, b), _lowering(emit)
