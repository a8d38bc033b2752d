"""Taking a sample from FlowKit. It is known by its attributes, so FlowKit is never imported."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from gatewright.data.adjustments import adjust_sample
from gatewright.data.errors import InputError
from gatewright.data.names import sample_name
from gatewright.data.sample import Adjustments, ArrayStore, Channel, Sample
from gatewright.formats.fcs.reader import channels_from_keywords
from gatewright.formats.fcs.spillover import spillover_from_keywords
from gatewright.formats.spillover import read_spillover

# FlowKit drops the `$` that marks a keyword of the standard, and writes all in lower case.
_STANDARD = re.compile(
    r"P\d+([BEFGLNOPRSTV]|DATATYPE)|PAR|TOT|DATATYPE|BYTEORD|MODE|TIMESTEP|SPILLOVER|COMP|FIL|DATE"
    r"|[BE]TIM|BEGINDATETIME|CYT(SN)?|WELLID|PLATEID|VOL|SMNO|SRC|NEXTDATA|(BEGIN|END)(DATA|STEXT)"
)


def is_flowkit_sample(source: object) -> bool:
    return all(hasattr(type(source), each) for each in ("get_events", "apply_compensation"))


def flowkit_name(source: Any) -> str:
    """Its id. Where that is only the file's `$FIL`, which tubes often share, its file's name."""
    is_default = source.id == source.original_filename
    return sample_name(str((is_default and source.current_filename) or source.id or "sample"))


def sample_from_flowkit(source: Any, name: str) -> Sample:
    """The uncompensated events, with the matrix that was applied in FlowKit or else the file's."""
    texts = {key.upper(): str(value).strip() for key, value in source.metadata.items()}
    keywords = {f"${key}" if _STANDARD.fullmatch(key) else key: v for key, v in texts.items()}
    try:
        in_file = channels_from_keywords(keywords)
    except InputError as error:
        raise InputError(f"The FlowKit sample {name} cannot be read: {error}") from None
    spillover, fault = spillover_from_keywords(keywords, [each.name for each in in_file])
    events = np.asarray(source.get_events(source="raw"))
    is_scaled = getattr(source, "is_preprocessed", True)
    columns = [_as_stored(v, c) if is_scaled else v for v, c in zip(events.T, in_file, strict=True)]
    channels = tuple(  # `rename_channel` changes these labels, and not the keywords.
        replace(each, marker="" if marker == each.name else marker.strip())
        for each, marker in zip(in_file, source.pns_labels, strict=True)
    )
    sample = Sample(name, channels, ArrayStore(columns), keywords, spillover, spillover_fault=fault)
    applied = None if source.compensation is None else read_spillover(source.compensation)
    if applied is None or (spillover and applied.is_close_to(spillover)):
        return sample
    return adjust_sample(sample, Adjustments(spillover=applied))


def _as_stored(values: Any, channel: Channel) -> Any:
    """Undo FlowKit's scaling, since FlowJo's gates are on the values as the file stores them."""
    if channel.log_step:
        with np.errstate(all="ignore"):
            return np.rint(np.log10(values / channel.log_start) / channel.log_step)
    return values if channel.gain == 1 else (values / channel.gain).astype(np.float32)
