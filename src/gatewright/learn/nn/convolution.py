"""A convolution that keeps its sums in the processor's vector registers.

It is over twice as fast as a matrix product of copied patches, at the networks' small sizes. Numba
has no vector type, so three operations on one are defined here.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, register_model

from gatewright.data.arrays import Floats, kernel

# Four cells of this many channels make eight vectors, which keeps two multipliers busy.
LANES = 32 if "+avx512f" in (config.CPU_FEATURES or codegen.get_host_cpu_features()) else 16
_ZERO = np.float32(0)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(numba.types.Type):  # type: ignore[misc]
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _load(context: Any, values: Any, start: Any) -> Any:
    def emit(*call: Any) -> Any:
        return call[1].load(_address(*call), align=4)

    return _lanes(values, start), emit


@intrinsic  # type: ignore[untyped-decorator]
def _store(context: Any, values: Any, start: Any, lanes: Any) -> Any:
    def emit(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=4)

    return numba.void(values, start, lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_add(context: Any, sums: Any, factor: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[1], cgutils.int32_t(0))
        each = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
        product = builder.fmul(each, arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return _lanes(sums, numba.float32, lanes), emit


def pack_weights(taps: Floats, bias: Floats) -> Floats:
    """Rearrange weights by y, x, input and output into the groups that `conv_relu` reads."""
    rows = np.vstack([bias, taps.reshape(-1, len(bias))])
    rows = np.pad(rows, ((0, 0), (0, -len(bias) % LANES)))
    return np.ascontiguousarray(rows.reshape(len(rows), -1, LANES).swapaxes(0, 1), np.float32)


@kernel
def conv_relu(maps: Floats, weights: Floats, outputs: int, size: int, stride: int) -> Floats:
    """A zero-padded convolution and a ReLU. The output's side must be a multiple of four."""
    count, bins, _, inputs = maps.shape
    margin, cells, step = (size - 1) // 2, bins // stride, np.uint64(stride * inputs)
    padded = np.zeros((bins + 2 * margin, (bins + 2 * margin) * inputs), np.float32)
    result = np.empty((count, cells, cells, outputs), np.float32)
    lines, sums = maps.reshape(count, bins, bins * inputs), np.empty((4, LANES), np.float32)
    for image in range(count):
        for y in range(bins):
            for place in range(np.uint64(bins * inputs)):
                padded[y + margin, np.uint64(margin * inputs) + place] = lines[image, y, place]
        for group in range(len(weights)):
            for y in range(cells):
                for x in range(0, cells, 4):
                    tap = group * weights.shape[1] * LANES
                    a = b = c = d = _load(weights, tap)
                    left = np.uint64(x) * step
                    for line in range(y * stride, y * stride + size):
                        for at in range(left, left + np.uint64(size * inputs)):
                            tap += LANES
                            lanes = _load(weights, tap)
                            a = _multiply_add(a, padded[line, at], lanes)
                            b = _multiply_add(b, padded[line, at + step], lanes)
                            c = _multiply_add(c, padded[line, at + step + step], lanes)
                            d = _multiply_add(d, padded[line, at + step + step + step], lanes)
                    for cell, lanes in enumerate((a, b, c, d)):
                        _store(sums, cell * LANES, lanes)
                        first = np.uint64(group * LANES)
                        for lane in range(np.uint64(min(LANES, outputs - group * LANES))):
                            result[image, y, x + cell, first + lane] = max(sums[cell, lane], _ZERO)
    return result
