"""The numba kernels as PyTensor operations, so that PyMC models can hold them."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from inspect import getsource
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from core.ssm.flexible import kernel as flexible_kernel
from core.ssm.jit import SHARED_VERSION
from core.ssm.paper import kernel

log_density, log_likelihood = kernel.log_density, flexible_kernel.log_likelihood


@numba_njit(no_cpython_wrapper=False)
def _paper(
    sigma_meas: Any,
    sigma_lat: Any,
    logit_alpha: Any,
    mean: Any,
    sd: Any,
    normals: Any,
    table: Any,
    span: Any,
) -> tuple[Any, ...]:
    total, d_meas, d_lat, d_logit, d_mean, d_sd, d_normals = log_density(
        sigma_meas.item(),
        sigma_lat.item(),
        1.0 / (1.0 + np.exp(-logit_alpha)),
        np.ascontiguousarray(mean),
        np.ascontiguousarray(sd),
        np.ascontiguousarray(normals),
        np.ascontiguousarray(table),
        span.item(),
    )
    return np.array(total), np.array(d_meas), np.array(d_lat), d_logit, d_mean, d_sd, d_normals


@numba_njit(no_cpython_wrapper=False)
def _flexible(
    values: Any,
    cells: Any,
    kept: Any,
    shifts: Any,
    noise: Any,
    wander: Any,
    unevenness: Any,
    visits: Any,
) -> tuple[Any, ...]:
    out = log_likelihood(
        np.ascontiguousarray(values),
        np.ascontiguousarray(cells),
        np.ascontiguousarray(kept),
        np.ascontiguousarray(shifts),
        noise.item(),
        wander.item(),
        unevenness.item(),
        np.ascontiguousarray(visits),
    )
    return np.array(out[0]), *out[1:5], np.array(out[5]), np.array(out[6]), np.array(out[7])


_KERNELS = {"paper": (_paper, kernel), "flexible": (_flexible, flexible_kernel)}


class Density(Op):
    """A kernel's log density. Its gradient in the first `free` inputs rides along as outputs."""

    __props__ = ("model", "free")
    default_output = 0

    def __init__(self, model: str, free: int) -> None:
        self.model, self.free = model, free

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value, dtype="float64") for value in inputs]
        return Apply(self, tensors, [pt.dscalar(), *(own.type() for own in tensors[: self.free])])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        for output, value in zip(outputs, _KERNELS[self.model][0](*inputs), strict=True):
            output[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[index < self.free] + [False] * self.free for index in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        data = [DisconnectedType()() for _ in inputs[self.free :]]
        return [cotangents[0] * gradient for gradient in outputs[1:]] + data


paper_density, flexible_likelihood = Density("paper", 6), Density("flexible", 7)


@register_funcify_and_cache_key(Density)
def _for_numba(op: Density, **_: Any) -> tuple[Callable[..., Any], str]:
    evaluate, module = _KERNELS[op.model]
    source = f"{getsource(module)}{getsource(evaluate.py_func)}{SHARED_VERSION}"
    return evaluate, sha256(source.encode()).hexdigest()
