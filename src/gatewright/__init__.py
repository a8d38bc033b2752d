"""Gatewright: learn a cytometry gate tree from a few gated samples, and gate the rest."""

import sys
from types import FunctionType, ModuleType

import lazy_loader

__version__ = "0.5.0"

# The public names are listed in __init__.pyi, and imported on first use to keep start-up short.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    from gatewright.data.arguments import explains_arguments

    if not isinstance(public := _load(name), FunctionType):
        return public
    function = explains_arguments(public)
    function.__module__ = __name__  # So that pickle finds it here.
    globals()[name] = function
    return function


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the folder `review` would otherwise hide the function `gatewright.review`.
        if name not in __all__ or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
