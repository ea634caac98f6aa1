"""Where chains start, for a posterior in which a random start can get stuck."""

from ctypes import POINTER, c_double
from dataclasses import replace

import numpy as np
from nutpie.compile_pymc import CompiledPyMCModel
from scipy.optimize import minimize

from core.arrays import Floats

MODE_SPREAD, MODE_REACH = 0.02, 12.0  # in the sampler's coordinates, which are about standard


def starting_near_the_mode(model: CompiledPyMCModel, held: dict[int, float]) -> CompiledPyMCModel:
    """Climb with some of the free parameters `held` at a value, and then with none."""
    gradient, logp = np.empty(model.n_dim), np.empty(1)

    def downhill(point: Floats) -> tuple[float, Floats]:
        arrays = (np.ascontiguousarray(point), gradient, logp, model.user_data)
        pointers = (array.ctypes.data_as(POINTER(c_double)) for array in arrays)
        failed = model.compiled_logp_func.ctypes(len(point), *pointers)
        return (np.inf, np.zeros_like(point)) if failed else (-logp[0], -gradient)

    mode = np.zeros(model.n_dim)
    for fixed in (held, {}):
        bounds = [(fixed.get(i, -MODE_REACH), fixed.get(i, MODE_REACH)) for i in range(len(mode))]
        mode = minimize(downhill, mode, jac=True, method="L-BFGS-B", bounds=bounds).x

    def start(seed: int) -> Floats:
        return mode + np.random.default_rng(seed).uniform(-MODE_SPREAD, MODE_SPREAD, len(mode))

    return replace(model, initial_point_func=start)
