"""Undercurrent: severity forecasts and recursive Bayesian networks.

    >>> import undercurrent as uc
    >>> uc.load_network("paper").query(given={"D": "d1"})["B"].round(2).to_dict()
    {'b0': 0.43, 'b1': 0.57}

`fit` and `validate` take a table of visits. `load_network` and `learn_network` give a network to
question. Each name loads its libraries when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from undercurrent.errors import ConvergenceWarning, InputError

if TYPE_CHECKING:
    from undercurrent.api.forecasts import FitResult, fit, validate
    from undercurrent.api.learning import LearnedNetwork, learn_network
    from undercurrent.api.networks import RecursiveNetwork, load_network
    from undercurrent.examples.trial import simulated_trial
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


_MODULES = {
    **dict.fromkeys(["FitResult", "fit", "validate"], "api.forecasts"),
    **dict.fromkeys(["LearnedNetwork", "learn_network"], "api.learning"),
    **dict.fromkeys(["RecursiveNetwork", "load_network"], "api.networks"),
    "simulated_trial": "examples.trial",
}
__all__ = [
    "ConvergenceWarning", "FitResult", "InputError", "LearnedNetwork", "RecursiveNetwork", "fit",
    "learn_network", "load_network", "simulated_trial", "validate",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__
