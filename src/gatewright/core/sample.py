"""One acquisition's events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gatewright.core.arrays import Floats
from gatewright.core.compensation import Spillover

if TYPE_CHECKING:
    import pandas as pd

ALL_EVENTS = slice(None)


@dataclass(frozen=True)
class Channel:
    """A detector or table column, and how its stored values become instrument units.

    Attributes
    ----------
    name, marker
        `$PnN` and `$PnS`.
    gain
        Multiplies linear values: one over `$PnG`, or `$TIMESTEP` for time.
    log_step, log_start
        A log amplifier's stored value `v` stands for `log_start * 10 ** (v * log_step)`.
    """

    name: str
    marker: str = ""
    gain: float = 1.0
    log_step: float = 0.0
    log_start: float = 1.0

    @property
    def label(self) -> str:
        return self.marker or self.name

    def linearise(self, stored: Floats) -> Floats:
        """Undo a log amplifier, if the channel has one."""
        return self.log_start * 10 ** (stored * self.log_step) if self.log_step else stored


@dataclass(frozen=True)
class SampleFile:
    """Where a sample is, and how to read it."""

    path: Path
    dataset: int = 0
    rename: Mapping[str, str] = field(default_factory=dict)


class EventStore(Protocol):
    """Where a sample's values are kept."""

    def __len__(self) -> int:
        """The number of events."""

    def column(self, index: int, events: slice) -> NDArray[Any]:
        """One channel's values as stored, in any numeric dtype, copied only if need be."""


@dataclass(frozen=True)
class ArrayStore:
    """Events in memory, an array per channel."""

    columns: Sequence[NDArray[Any]]

    def __len__(self) -> int:
        return len(self.columns[0])

    def column(self, index: int, events: slice) -> NDArray[Any]:
        return self.columns[index][events]


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Read-only events, with their channels and keywords. Values are read when asked for.

    Attributes
    ----------
    spillover
        The file's own matrix, if it has one.
    annotations
        A table's columns of text, such as cluster names, with a value per event.
    """

    name: str
    channels: tuple[Channel, ...]
    store: EventStore
    keywords: Mapping[str, str] = field(default_factory=dict)
    spillover: Spillover | None = None
    file: SampleFile | None = None
    annotations: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.store)

    def __repr__(self) -> str:
        return f"<Sample '{self.name}': {len(self):,} events, {len(self.channels)} channels>"

    @property
    def path(self) -> Path | None:
        return self.file.path if self.file else None

    @property
    def title(self) -> str:
        """What messages call this sample."""
        return self.path.name if self.path else self.name

    def to_numpy(self, *, raw: bool = False) -> Floats:
        """Events by channels, uncompensated: in instrument units, or as stored if `raw`."""
        values = np.empty((len(self), len(self.channels)), order="F")
        for index, channel in enumerate(self.channels):
            values[:, index] = self.store.column(index, ALL_EVENTS)
            if not raw:
                values[:, index] = channel.linearise(values[:, index]) * channel.gain
        return values

    def to_pandas(self) -> "pd.DataFrame":
        """`to_numpy()` with the channel names as columns."""
        import pandas as pd

        return pd.DataFrame(self.to_numpy(), columns=[channel.name for channel in self.channels])
