"""Libraries that only some jobs need, and that are installed as the package's extras."""

import importlib
import sys
from types import ModuleType

from gatewright.data.errors import InputError

# By extra: its module, and what needs it.
_EXTRAS = {
    "unet": ("torch", "Training a network needs PyTorch"),
    "anndata": ("anndata", "h5ad files need AnnData"),
    "dask": ("distributed", "`scheduler=...` needs Dask"),
}


class MissingExtraError(InputError):
    """A job needs a library that is not installed."""


def import_extra(extra: str) -> ModuleType:
    """An extra's library. If it is missing, the error gives the line that installs it."""
    module, need = _EXTRAS[extra]
    try:
        return importlib.import_module(module)
    except ImportError:
        line = f'{sys.executable} -m pip install "gatewright[{extra}]"'
        raise MissingExtraError(f"{need}. Install it: {line}") from None
