"""Compile a PyMC model for nutpie once, for data of any size.

nutpie's own compiler fixes the number of parameters, so each new cohort would cost seconds. Here
the sizes stay symbolic: all `pm.Data` travel in one vector, which starts with its own length, the
length of each dimension and the shape of each array. The machine code is kept on disk.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba import types
from numba.extending import overload
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.graph import rewrite_graph
from pytensor.graph.replace import graph_replace

from core.arrays import Floats

DOUBLES = types.CPointer(types.double)
START_SPREAD = 1.0  # chains start apart, within this of zero, so that R-hat can see trouble


_SOURCES = ("flexible/*.py", "paper/*.py", "*.py")
_GRAPHS: dict[str, Callable[[], Any]] = {}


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


def compile_any_size(name: str, model: pm.Model, reported: list[str]) -> AnySizeModel:
    """Compile `model`, whose vectors all have named dims, to record the `reported` variables."""

    def logp_and_gradient() -> list[Any]:
        rewrites = ["canonicalize", "stabilize", "local_remove_check_parameter"]
        logp = rewrite_graph(model.logp(), include=rewrites)
        return [logp, _joined(pt.grad(logp, model.value_vars))]

    def recorded() -> list[Any]:
        return [_joined(model.replace_rvs_by_values([model[own] for own in reported]))]

    _GRAPHS[f"{name}_density"] = cache(lambda: _jitted(model, logp_and_gradient()))
    _GRAPHS[f"{name}_report"] = cache(lambda: _jitted(model, recorded()))
    return AnySizeModel(
        data_names=[data.name for data in model.data_vars],
        free_dims=[_dims(model, rv.name) for rv in model.free_RVs],
        reported_dims={own: _dims(model, own) for own in reported},
        density=_density_callback(f"{name}_density"),
        report=_report_callback(f"{name}_report"),
    )


def _dims(model: pm.Model, name: str) -> tuple[str, ...]:
    return tuple(model.named_vars_to_dims.get(name, ()))


def _jitted(model: pm.Model, outputs: list[Any]) -> Any:
    """A numba function of the free parameters and the data, each as one vector."""
    point, packed = pt.dvector("point"), pt.dvector("packed")
    header = _Reader(packed)
    sizes = {dim: header.size() for dim in sorted(model.dim_lengths)}
    shapes = [[header.size() for _ in range(data.ndim)] for data in model.data_vars]
    inputs = {model.dim_lengths[dim]: size for dim, size in sizes.items()}
    inputs |= {
        data: header.array(shape) for data, shape in zip(model.data_vars, shapes, strict=True)
    }
    values = _Reader(point)
    for value, rv in zip(model.value_vars, model.free_RVs, strict=True):
        inputs[value] = values.array([sizes[dim] for dim in _dims(model, rv.name)])
    outputs = graph_replace(outputs, inputs, strict=False)
    function = pytensor.function([point, packed], outputs, mode="NUMBA", on_unused_input="ignore")
    return function.vm.jit_fn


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


def _evaluate(graph: str, point: Floats, data: Floats) -> Any:
    """Stands in compiled code for one of the `_GRAPHS`."""


@overload(_evaluate, prefer_literal=True)
def _build(graph: Any, point: Any, data: Any) -> Any:
    """numba asks for this only when it finds no machine code on disk."""
    function = _GRAPHS[graph.literal_value]()

    def evaluate(graph: Any, point: Any, data: Any) -> Any:
        return function(point, data)

    return evaluate


def _kept(graph: str, *arguments: Any) -> Callable[[Any], Any]:
    """Compile a callback, or load it. Its name tells numba all that it depends on."""

    def compiled(callback: Any) -> Any:
        folder = Path(__file__).parent
        sources = (path.read_bytes() for own in _SOURCES for path in sorted(folder.glob(own)))
        stamp = sha256(b"".join([*sources, f"{pm.__version__} {pytensor.__version__}".encode()]))
        callback.__qualname__ = f"{graph}_{stamp.hexdigest()[:16]}"
        return numba.cfunc(types.int64(*arguments), cache=True)(callback)

    return compiled


def _density_callback(graph: str) -> Any:
    @_kept(graph, types.uint64, DOUBLES, DOUBLES, DOUBLES, DOUBLES)
    def density(size: int, point: Any, gradient: Any, logp: Any, user_data: Any) -> int:
        # A positive code tells nutpie that this step diverged, and that it may carry on.
        try:
            value, slopes = _evaluate(graph, numba.carray(point, size), _unpack(user_data))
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


def _report_callback(graph: str) -> Any:
    @_kept(graph, types.uint64, types.uint64, DOUBLES, DOUBLES, DOUBLES)
    def report(size: int, reported: int, point: Any, out: Any, user_data: Any) -> int:
        (values,) = _evaluate(graph, numba.carray(point, size), _unpack(user_data))
        for i in range(len(values)):
            out[i] = values[i]
        return 0

    return report
