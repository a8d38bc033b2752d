"""What our exports record about each channel's values, so that they read back as they were."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pydantic import Field, TypeAdapter, ValidationError

from gatewright.data.errors import InputError
from gatewright.data.sample import Channel
from gatewright.formats.documents import Record, StoredTransform


class _Units(Record):
    transform: StoredTransform | None
    compensated: bool | None
    scale: StoredTransform
    gain: float = Field(gt=0, allow_inf_nan=False)


_BY_CHANNEL = TypeAdapter(dict[str, _Units])


def units_record(channels: Iterable[Channel]) -> str:
    """The channels' units as JSON. It is keyed by name, so channels can be dropped or moved."""
    units = {
        each.name: _Units.model_validate({key: getattr(each, key) for key in _Units.model_fields})
        for each in channels
    }
    return _BY_CHANNEL.dump_json(units).decode()


def with_recorded_units(channels: Sequence[Channel], record: str) -> tuple[Channel, ...]:
    """The channels, with the units that the record has for them."""
    try:
        units = _BY_CHANNEL.validate_json(record)
    except ValidationError:
        raise InputError("its record of its channels' units is damaged. Export it again.") from None
    return tuple(replace(c, **vars(units[c.name])) if c.name in units else c for c in channels)
