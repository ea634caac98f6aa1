"""Compile a PyMC model for nutpie once, for data of any size.

nutpie's own compiler fixes the number of parameters, so each new cohort would cost seconds. Here
the sizes stay symbolic: all `pm.Data` travel in one vector, which starts with its own length, the
length of each dimension and the shape of each array.
"""

from dataclasses import dataclass
from math import prod
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.graph import rewrite_graph
from pytensor.graph.replace import graph_replace

from core.arrays import Floats

type Shapes = dict[str, tuple[int, ...]]

DOUBLES = types.CPointer(types.double)
START_SPREAD = 1.0  # chains start apart, within this of zero, so that R-hat can see trouble


@dataclass(frozen=True)
class AnySizeModel:
    """A compiled model that is waiting for its data."""

    data_names: list[str]
    free_dims: list[tuple[str, ...]]
    reported_dims: dict[str, tuple[str, ...]]
    density: Any
    report: Any

    def with_data(self, data: dict[str, Any], sizes: dict[str, int]) -> CompiledPyMCModel:
        """`data` has a value for each pm.Data, and `sizes` the length of each dimension."""
        arrays = [np.asarray(data[name], dtype=float) for name in self.data_names]
        body = np.concatenate(
            [[sizes[dim] for dim in sorted(sizes)]]
            + [array.shape for array in arrays]
            + [array.ravel() for array in arrays]
        )
        free = sum(prod(sizes[dim] for dim in dims) for dims in self.free_dims)
        shapes = {
            name: tuple(sizes[dim] for dim in dims) for name, dims in self.reported_dims.items()
        }

        def start(seed: int) -> Floats:
            return np.random.default_rng(seed).uniform(-START_SPREAD, START_SPREAD, free)

        return CompiledPyMCModel(
            compiled_logp_func=self.density,
            compiled_expand_func=self.report,
            initial_point_func=start,
            user_data=np.concatenate([[len(body)], body]),
            _n_dim=free,
            n_expanded=sum(prod(shape) for shape in shapes.values()),
            shape_info=(list(shapes), None, list(shapes.values())),
            _shapes=shapes,
            dims=self.reported_dims,
            _coords={
                dim: list(map(str, range(sizes[dim])))
                for dims in self.reported_dims.values()
                for dim in dims
            },
            shared_data={},
            shared_var_keys={},
            logp_func=None,
            expand_func=None,
        )


def compile_any_size(model: pm.Model, reported: list[str]) -> AnySizeModel:
    """Compile `model`, whose vectors all have named dims, to record the `reported` variables."""
    point, packed = pt.dvector("point"), pt.dvector("packed")
    free_dims = [tuple(model.named_vars_to_dims.get(rv.name, ())) for rv in model.free_RVs]

    header = _Reader(packed)
    sizes = {dim: header.size() for dim in sorted(model.dim_lengths)}
    shapes = [[header.size() for _ in range(data.ndim)] for data in model.data_vars]
    inputs = {model.dim_lengths[dim]: size for dim, size in sizes.items()}
    inputs |= {
        data: header.array(shape) for data, shape in zip(model.data_vars, shapes, strict=True)
    }
    values = _Reader(point)
    for value, dims in zip(model.value_vars, free_dims, strict=True):
        inputs[value] = values.array([sizes[dim] for dim in dims])

    def jit(outputs: list[Any]) -> Any:
        outputs = graph_replace(outputs, inputs, strict=False)
        function = pytensor.function(
            [point, packed], outputs, mode="NUMBA", on_unused_input="ignore"
        )
        return function.vm.jit_fn

    rewrites = ["canonicalize", "stabilize", "local_remove_check_parameter"]
    logp = rewrite_graph(model.logp(), include=rewrites)
    recorded = model.replace_rvs_by_values([model[name] for name in reported])
    return AnySizeModel(
        data_names=[data.name for data in model.data_vars],
        free_dims=free_dims,
        reported_dims={name: tuple(model.named_vars_to_dims.get(name, ())) for name in reported},
        density=_density_callback(jit([logp, _joined(pt.grad(logp, model.value_vars))])),
        report=_report_callback(jit([_joined(recorded)])),
    )


class _Reader:
    """Takes symbolic arrays off the front of a symbolic vector."""

    def __init__(self, vector: Any) -> None:
        self.vector = vector
        self.position: Any = 0

    def array(self, shape: list[Any]) -> Any:
        start, self.position = self.position, self.position + prod(shape)
        if not shape:
            return self.vector[start]
        flat = self.vector[start : self.position]
        return flat if len(shape) == 1 else flat.reshape(shape)

    def size(self) -> Any:
        return self.array([]).astype("int64")


def _joined(tensors: list[Any]) -> Any:
    return pt.concatenate([tensor.ravel() for tensor in tensors])


@numba.njit(inline="always")
def _unpack(user_data: Any) -> Floats:
    length = int(numba.carray(user_data, 1)[0])
    return numba.carray(user_data, length + 1)[1:]


def _density_callback(function: Any) -> Any:
    @numba.cfunc(types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, DOUBLES))
    def density(size: int, point: Any, gradient: Any, logp: Any, user_data: Any) -> int:
        # A positive code tells nutpie that this step diverged, and that it may carry on.
        try:
            value, slopes = function(numba.carray(point, size), _unpack(user_data))
        except Exception:
            return 1
        logp[0] = value.item()
        for i in range(len(slopes)):
            gradient[i] = slopes[i]
        return 0 if np.isfinite(logp[0] + _total(slopes)) else 1

    return density


@numba.njit(fastmath={"reassoc"}, cache=True)
def _total(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


def _report_callback(function: Any) -> Any:
    @numba.cfunc(types.int64(types.uint64, types.uint64, DOUBLES, DOUBLES, DOUBLES))
    def report(size: int, reported: int, point: Any, out: Any, user_data: Any) -> int:
        (values,) = function(numba.carray(point, size), _unpack(user_data))
        for i in range(len(values)):
            out[i] = values[i]
        return 0

    return report
