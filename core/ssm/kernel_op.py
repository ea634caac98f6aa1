"""The numba kernel as a PyTensor operation, so that a PyMC model can hold it."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from inspect import getsource
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from core.ssm import kernel
from core.ssm.jit import SHARED_VERSION

log_density = kernel.log_density


@numba_njit(no_cpython_wrapper=False)
def _evaluate(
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


class CohortDensity(Op):
    """`kernel.log_density` of logit(alpha). Its gradient rides along as further outputs."""

    __props__ = ()
    default_output = 0

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value, dtype="float64") for value in inputs]
        return Apply(self, tensors, [pt.dscalar(), *(value.type() for value in tensors[:6])])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        for output, value in zip(outputs, _evaluate(*inputs), strict=True):
            output[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[index < 6] + [False] * 6 for index in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        data = [DisconnectedType()() for _ in inputs[6:]]
        return [cotangents[0] * gradient for gradient in outputs[1:]] + data


@register_funcify_and_cache_key(CohortDensity)
def _for_numba(op: CohortDensity, **_: Any) -> tuple[Callable[..., Any], str]:
    source = f"{getsource(kernel)}{getsource(_evaluate.py_func)}{SHARED_VERSION}"
    return _evaluate, sha256(source.encode()).hexdigest()
