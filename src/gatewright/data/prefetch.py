"""Requesting memory early, where the processor cannot predict which events are read next."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from gatewright.data.arrays import kernel

_CACHE_LINE_BYTES = 64


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_line(context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        builder.call(hint, [builder.inttoptr(arguments[0], byte), flag(0), flag(3), flag(1)])

    return numba.void(numba.int64), emit


@kernel
def prefetch(address: int, length: int) -> None:
    """Request so many bytes. It is only a hint, so they need not be readable."""
    for line in range(address & -_CACHE_LINE_BYTES, address + length, _CACHE_LINE_BYTES):
        _prefetch_line(line)
