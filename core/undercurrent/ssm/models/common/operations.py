"""numba functions as PyTensor operations, so that PyMC models can hold them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify
from pytensor.scalar import float64

from undercurrent.arrays import Floats
from undercurrent.jit import compiled, compiled_sums


class Call(Op):
    """A compiled function of contiguous arrays and numbers. `ranks` gives each output's axes."""

    __props__ = ("function", "ranks")

    def __init__(self, function: Any, *ranks: int) -> None:
        self.function, self.ranks = function, ranks

    def __call__(self, *inputs: Any) -> Any:
        """A tensor with no axes goes in, and comes out, as a plain number."""
        tensors = (pt.as_tensor(value, dtype="float64") for value in inputs)
        node = self.make_node(*(x if x.ndim else pt.scalar_from_tensor(x) for x in tensors))
        return pt.as_tensor(node.outputs[0])

    def make_node(self, *inputs: Any) -> Apply:
        outputs = [pt.tensor(shape=(None,) * rank) if rank else float64() for rank in self.ranks]
        return Apply(self, inputs, outputs)

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        results = self.function(*(np.ascontiguousarray(x) if np.ndim(x) else x for x in inputs))
        for output, value in zip(outputs, results if outputs[1:] else [results], strict=True):
            output[0] = value


@numba_funcify.register(Call)
def _for_numba(op: Call, **_: Any) -> Any:
    return op.function


class LogDensity(Call):
    """The function returns a log density, and then its gradient in each of the first inputs."""

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        free = len(self.ranks) - 1
        return [[index < free] + [False] * free for index in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        weight, data = pt.as_tensor(cotangents[0]), inputs[len(outputs) - 1 :]
        slopes = [weight * pt.as_tensor(gradient) for gradient in outputs[1:]]
        free = [slope if slope.ndim else pt.scalar_from_tensor(slope) for slope in slopes]
        return free + [DisconnectedType()() for _ in data]


@compiled_sums
def _times(matrix: Floats, vector: Floats) -> Floats:
    product = np.empty(len(matrix))
    for i in range(len(matrix)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total
    return product


@compiled
def _transposed_times(matrix: Floats, vector: Floats) -> Floats:
    product = np.zeros(matrix.shape[1])
    for i in range(len(matrix)):
        for j in range(len(product)):
            product[j] += matrix[i, j] * vector[i]
    return product


class _Product(Call):
    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False], [True]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [DisconnectedType()(), Call(_transposed_times, 1)(inputs[0], cotangents[0])]


times = _Product(_times, 1)  # data by a vector: so small that BLAS would cost more than it saves


class _Columns(Call):
    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [Call(_column, 1)(cotangents[0], i) for i in range(len(inputs))]


@compiled
def _columns(*vectors: Floats) -> Floats:
    matrix = np.empty((len(vectors[0]), len(vectors)))
    for j, vector in enumerate(vectors):
        for i in range(len(vector)):
            matrix[i, j] = vector[i]
    return matrix


@compiled
def _column(matrix: Floats, j: float) -> Floats:
    vector = np.empty(len(matrix))
    for i in range(len(vector)):
        vector[i] = matrix[i, int(j)]
    return vector


# PyTensor's stack, with its gradient, takes seconds longer to compile.
side_by_side = _Columns(_columns, 2)
