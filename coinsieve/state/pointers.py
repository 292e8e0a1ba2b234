"""What compiled code may do with a bare address. Nothing here is checked."""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_BYTES = ir.IntType(8).as_pointer()
WORD = ir.IntType(64)


@intrinsic  # type: ignore[untyped-decorator]
def call(_: Any, function: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[0], ir.FunctionType(ir.VoidType(), [WORD] * 3).as_pointer())
        builder.call(pointer, values[1:])

    return types.none(*[types.int64] * 4), generate


@intrinsic  # type: ignore[untyped-decorator]
def copy(_: Any, target: Any, source: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = (builder.inttoptr(value, _BYTES) for value in values[:2])
        numba.core.cgutils.raw_memcpy(builder, *pointers, values[2], 1)

    return types.none(*[types.int64] * 3), generate


@intrinsic  # type: ignore[untyped-decorator]
def put_word(_: Any, target: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[1], builder.inttoptr(values[0], WORD.as_pointer()), align=1)

    return types.none(types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def pointer(_: Any, address: Any) -> Any:
    """For `numba.carray`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], _BYTES)

    return types.voidptr(types.int64), generate
