"""Handing a gating to other programs and to people."""

from importlib import import_module
from pathlib import Path
from typing import Literal, get_args

from gatewright.core.errors import InputError
from gatewright.core.gating import Gating
from gatewright.core.progress import Progress, silent
from gatewright.formats.samples import FilePath

Format = Literal["labels", "png"]

# Each writer's libraries load only when it is used.
_WRITERS: dict[Format, tuple[str, str]] = {
    "labels": ("gatewright.formats.label_tables", "export_labels"),
    "png": ("gatewright.present.pictures", "export_pictures"),
}


def export(
    gating: Gating, to: Format, path: FilePath, *, progress: Progress = silent
) -> dict[str, str]:
    """Write a gating in another format. Returns why any sample could not be written.

    Parameters
    ----------
    to
        `"labels"`: a folder of tables with a row per event and a 0/1 column per population.
        `"png"`: a folder of pictures of each sample's gates.
    """
    if to not in _WRITERS:
        raise InputError(f"There is no format '{to}'. Choose {', '.join(get_args(Format))}.")
    module, function = _WRITERS[to]
    return getattr(import_module(module), function)(gating, Path(path), progress)
