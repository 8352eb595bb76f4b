"""Several numbers side by side, as one Numba value.

The kernels run events, pairs of events or particles in the lanes of a vector. Saying so
outright keeps their sums in registers, which the auto-vectoriser does not manage. LLVM maps the
type to whatever the processor has: AVX-512, AVX2 or NEON.

`load` and `store` take an offset into the memory of a contiguous array, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

# A kernel holds about a dozen vectors at once. Sixteen lanes of each fit in the registers
# of AVX-512, but elsewhere spill to memory and take up to twice as long as eight.
_FEATURES = getattr(config, "CPU_FEATURES", None)
_FEATURES = binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype}, {LANES})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        scalar = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(scalar, LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: Lanes) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, arguments[0]).data
    vector = context.get_value_type(lanes)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if given == wanted:
        return value
    vector, index = context.get_value_type(wanted), ir.IntType(32)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(vector(ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))


def _call(builder: Any, name: str, returns: Any, vector: Any) -> Any:
    suffix = f"v{vector.type.count}{vector.type.element.intrinsic_name}"
    kind = ir.FunctionType(returns, [vector.type])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, [vector])


@intrinsic
def _load(_: Any, array: Any, offset: Any) -> Any:
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, lanes), align=4)

    return lanes(array, types.intp), generate


@intrinsic
def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, signature.args[2])
        builder.store(arguments[2], address, align=4)

    if not isinstance(value, Lanes):
        return None
    return types.none(array, types.intp, Lanes(array.dtype)), generate


@intrinsic
def _splat(_: Any, array: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[1], value, signature.return_type)

    return Lanes(array.dtype)(array, value), generate


def _lanewise(emit: Callable[..., Any], returns: Any = None) -> Any:
    """An intrinsic on a tuple of vectors of one type, among which a scalar fills every lane."""

    @intrinsic
    def apply(_: Any, operands: Any) -> Any:
        lanes = next(operand for operand in operands if isinstance(operand, Lanes))

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = zip(cgutils.unpack_tuple(builder, arguments[0]), operands, strict=True)
            return emit(builder, *(_as_lanes(context, builder, *value, lanes) for value in values))

        return (returns or lanes)(operands), generate

    return apply


def _define(instruction: str, *operators: Any) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def choose(a: Any, b: Any) -> Any:
        if isinstance(a, Lanes) or isinstance(b, Lanes):
            return lambda a, b: apply((a, b))
        return None

    for each in operators:
        overload(each, strict=False)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


@intrinsic
def _largest(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", arguments[0].type.element, arguments[0])

    return vector.dtype(vector), generate


def _any_greater(builder: Any, a: Any, b: Any) -> Any:
    greater = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(a.type.count))
    return builder.icmp_unsigned("!=", greater, greater.type(0))


load: Any = _load  # load(array, offset)
store: Any = _store  # store(array, offset, vector)
splat: Any = _splat  # splat(array, number): the number in every lane, as the array's type
largest: Any = _largest  # largest(vector): a number
# These take one tuple: sqrt((a,)); if_greater((a, b, c, d)) for c if a > b else d; and
# any_greater((a, b)), which is true if a > b in any lane.
sqrt = _lanewise(lambda builder, a: _call(builder, "sqrt", a.type, a))
if_greater = _lanewise(
    lambda b, x, y, then, other: b.select(b.fcmp_ordered(">", x, y), then, other)
)
any_greater = _lanewise(_any_greater, types.boolean)
