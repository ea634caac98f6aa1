"""The list of models. To add one, put a module or a folder here that has a named `Model` in it."""

from importlib import import_module
from pkgutil import iter_modules

from undercurrent.ssm.models.interface import Model

_DEFINED = [
    member
    for module in iter_modules(__path__)
    for member in vars(import_module(f"{__name__}.{module.name}")).values()
    if isinstance(member, type) and issubclass(member, Model) and "name" in vars(member)
]

MODELS = {model.name: model for model in sorted(_DEFINED, key=lambda model: model.order)}
DEFAULT_MODEL = next(iter(MODELS))
