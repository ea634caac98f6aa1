"""Compile a PyMC model for nutpie once, for data of any size.

nutpie's compiler fixes the number of parameters, so each new cohort would cost seconds. Here the
sizes stay symbolic: all `pm.Data` travel in one vector, whose header says where each array lies.
The machine code is kept on disk.

This is the one module that leans on what nutpie and PyTensor do not document: the fields of
`CompiledPyMCModel`, and a compiled function's `vm.jit_fn`. So both libraries are capped.
"""

from collections.abc import Callable
from ctypes import POINTER, c_double
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from math import isfinite, prod
from threading import Lock
from types import ModuleType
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

from undercurrent.arrays import Floats
from undercurrent.fingerprint import fingerprint
from undercurrent.jit import compiled, compiled_sums
from undercurrent.ssm.models.common.operations import Call

DOUBLES = types.CPointer(types.double)
START_SPREAD = 1.0  # chains start apart, within this of zero, so that R-hat can see trouble
SLOT = 3  # numbers in the header for each array: where it starts and ends, and its columns

_GRAPH: Any = ModuleType("graph")  # stands for the graph in a callback that is being compiled
_COMPILING = Lock()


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
        arrays += [np.array(float(sizes[dim])) for dim in sorted(sizes)]
        lengths = [prod(sizes[dim] for dim in dims) for dims in self.free_dims]
        free, first = sum(lengths), 1 + SLOT * (len(lengths) + len(arrays))
        ends = first + np.cumsum([array.size for array in arrays])
        header = [
            (end - size, end, size) for size, end in zip(lengths, np.cumsum(lengths), strict=True)
        ]
        header += [
            (end - x.size, end, np.atleast_1d(x).shape[-1])
            for x, end in zip(arrays, ends, strict=True)
        ]
        shapes = {
            name: tuple(sizes[dim] for dim in dims) for name, dims in self.reported_dims.items()
        }

        def start(seed: int) -> Floats:
            return np.random.default_rng(seed).uniform(-START_SPREAD, START_SPREAD, free)

        return CompiledPyMCModel(
            compiled_logp_func=self.density,
            compiled_expand_func=self.report,
            initial_point_func=start,
            user_data=np.concatenate([ends[-1:], *np.array(header), *map(np.ravel, arrays), [0]]),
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


def in_coordinates(model: CompiledPyMCModel, centre: Floats, axes: Floats) -> CompiledPyMCModel:
    """The sampler's point is added to `centre`, after its first few numbers are turned by `axes`.

    These travel after the data: the number of axes, or 0 for none, and then the two arrays.
    """
    data = model.user_data[: int(model.user_data[0])]
    return replace(model, user_data=np.concatenate([data, [len(axes)], centre, axes.ravel()]))


def log_density(model: CompiledPyMCModel, point: Floats) -> tuple[float, Floats]:
    """As the sampler sees it, with its gradient."""
    gradient, logp = np.empty(len(point)), np.empty(1)
    arrays = (np.ascontiguousarray(point), gradient, logp, model.user_data)
    pointers = (array.ctypes.data_as(POINTER(c_double)) for array in arrays)
    failed = model.compiled_logp_func.ctypes(len(point), *pointers)
    return (-np.inf, np.zeros_like(point)) if failed else (logp[0], gradient)


def compiled_model(
    build: Callable[..., pm.Model], reported: tuple[str, ...], *options: bool
) -> AnySizeModel:
    """Compile `build(*options)`, whose vectors all have named dims, to record those variables."""
    with _COMPILING:  # or each of a validation's threads would compile it
        return _compiled_model(build, reported, *options)


@cache
def _compiled_model(
    build: Callable[..., pm.Model], reported: tuple[str, ...], *options: bool
) -> AnySizeModel:
    model, source = build(*options), fingerprint(build.__module__, __name__)
    recipe = (source, build.__name__, reported, options, pm.__version__, pytensor.__version__)
    key = sha256(repr(recipe).encode()).hexdigest()[:16]

    def logp_and_gradient() -> list[Any]:
        rewrites = ["canonicalize", "stabilize", "local_remove_check_parameter"]
        logp = rewrite_graph(model.logp(), include=rewrites)
        return [logp, *pt.grad(logp, model.value_vars)]

    def recorded() -> list[Any]:
        return model.replace_rvs_by_values([model[variable] for variable in reported])

    def kept(callback: Any, outputs: Callable[[], list[Any]], *arguments: Any) -> Any:
        """numba looks into `_GRAPH` only if it finds no machine code under this name."""
        function = cache(lambda: _jitted(model, outputs()))
        _GRAPH.__getattr__ = lambda name: function() if name == "evaluate" else getattr(None, name)
        callback.__qualname__ = f"{callback.__name__}_{key}"
        return numba.cfunc(types.int64(*arguments), cache=True)(callback)

    return AnySizeModel(
        data_names=[data.name for data in model.data_vars],
        free_dims=[_dims(model, rv.name) for rv in model.free_RVs],
        reported_dims={variable: _dims(model, variable) for variable in reported},
        density=kept(_density, logp_and_gradient, types.uint64, *[DOUBLES] * 4),
        report=kept(_report, recorded, types.uint64, types.uint64, *[DOUBLES] * 3),
    )


def _dims(model: pm.Model, name: str) -> tuple[str, ...]:
    return tuple(model.named_vars_to_dims.get(name, ()))


def _jitted(model: pm.Model, outputs: list[Any]) -> Any:
    """A numba function from the free parameters and the data to the outputs, each as one vector."""
    point, packed = pt.dvector("point"), pt.dvector("packed")
    sizes = [model.dim_lengths[dim] for dim in sorted(model.dim_lengths)]
    inputs = {}
    for slot, variable in enumerate([*model.value_vars, *model.data_vars, *sizes]):
        source = point if slot < len(model.value_vars) else packed
        piece = _Piece((_number, _vector, _matrix)[variable.ndim], variable.ndim)
        inputs[variable] = piece(source, packed, 1 + SLOT * slot).astype(variable.dtype)
    joined = pt.concatenate(
        [output.ravel() for output in graph_replace(outputs, inputs, strict=False)]
    )
    mode = pytensor.compile.get_mode("NUMBA").including("local_remove_all_assert")
    # With fast maths, the process that compiles rounds otherwise than those that load the code.
    with pytensor.config.change_flags(numba__fastmath=False):
        return pytensor.function([point, packed], joined, mode=mode).vm.jit_fn


class _Piece(Call):
    view_map = {0: [0]}  # noqa: RUF012  or PyTensor would feel free to write over it


@compiled
def _number(source: Floats, header: Floats, at: float) -> float:
    return source[int(header[int(at)])]


@compiled
def _vector(source: Floats, header: Floats, at: float) -> Floats:
    return source[int(header[int(at)]) : int(header[int(at) + 1])]


@compiled
def _matrix(source: Floats, header: Floats, at: float) -> Floats:
    flat, columns = _vector(source, header, at), int(header[int(at) + 2])
    return flat.reshape(len(flat) // columns, columns)


@compiled_sums
def _turned(vector: Floats, coordinates: Floats, centred: float) -> Floats:
    """The axes are symmetric, so the same turn takes a point there and a gradient back."""
    count, turned = int(coordinates[0]), vector.copy()
    for i in range(len(vector) if count else 0):
        total, row = 0.0, coordinates[1 + len(vector) + i * count :]
        for j in range(count if i < count else 0):
            total += row[j] * vector[j]
        turned[i] = centred * coordinates[1 + i] + (total if i < count else vector[i])
    return turned


@numba.njit
def _unpacked(size: int, data: Any) -> tuple[Floats, Floats]:
    end = int(data[0])
    count = int(data[end])
    whole = numba.carray(data, end + 1 + (int(size) + count * count if count else 0))
    return whole[:end], whole[end:]


def _density(size: int, point: Any, gradient: Any, logp: Any, data: Any) -> int:
    packed, coordinates = _unpacked(size, data)
    # A positive code tells nutpie that this step diverged, and that it may carry on.
    try:
        (values,) = _GRAPH.evaluate(_turned(numba.carray(point, size), coordinates, 1.0), packed)
    except Exception:
        return 1
    logp[0], slopes = values[0], _turned(values[1:], coordinates, 0.0)
    for i in range(len(slopes)):
        gradient[i] = slopes[i]
    return 0 if isfinite(_total(values)) else 1


@compiled_sums
def _total(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


def _report(size: int, reported: int, point: Any, out: Any, data: Any) -> int:
    packed, coordinates = _unpacked(size, data)
    (values,) = _GRAPH.evaluate(_turned(numba.carray(point, size), coordinates, 1.0), packed)
    for i in range(len(values)):
        out[i] = values[i]
    return 0
