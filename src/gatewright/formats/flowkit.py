"""Taking a sample from FlowKit. It is known by its attributes, so FlowKit is never imported."""

import re
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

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


@runtime_checkable
class FlowKitSample(Protocol):
    def get_events(self, source: str) -> Any: ...

    def apply_compensation(self, compensation: Any) -> None: ...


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
    spillover, fault = spillover_from_keywords(keywords, tuple(each.name for each in in_file))
    # Unlike the keywords, this table has renamed markers, and lacks any channel without a name.
    listed = source.channels.set_index("channel_number").reindex(range(1, len(in_file) + 1))
    channels = tuple(
        replace(each, marker="" if marker == each.name else marker.strip())
        for each, marker in zip(in_file, listed["pns"].fillna(""), strict=True)
    )
    columns = list(np.transpose(source.get_events(source="raw")))
    if getattr(source, "is_preprocessed", True):
        for index in np.flatnonzero(listed["png"].notna()):
            columns[index] = _as_stored(columns[index], channels[index], listed["png"].iloc[index])
    sample = Sample(name, channels, ArrayStore(columns), keywords, spillover, spillover_fault=fault)
    applied = None if source.compensation is None else read_spillover(source.compensation)
    if applied is None or (spillover and applied.is_close_to(spillover)):
        return sample
    return adjust_sample(sample, Adjustments(spillover=applied))


def _as_stored(values: Any, channel: Channel, divisor: float) -> Any:
    """Undo FlowKit's scaling, since FlowJo's gates are on the values as the file stores them."""
    if channel.log_step:
        with np.errstate(all="ignore"):
            return np.rint(np.log10(values * (divisor or 1) / channel.log_start) / channel.log_step)
    return values if channel.gain == 1 else (values / channel.gain).astype(np.float32)
