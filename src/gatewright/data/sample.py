"""One acquisition's events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gatewright.data.acquisition import Acquisition, fingerprint_of, probed_events
from gatewright.data.arrays import Floats, Indices
from gatewright.data.axis import Axis
from gatewright.data.compensation import Spillover
from gatewright.data.errors import MissingChannelError, NotFoundError, suggestion
from gatewright.data.reprs import short_repr
from gatewright.data.transforms import UNCHANGED, Transform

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
    scale
        The scale on which the channel is shown, unless a gate has its own.
    transform
        What was done to instrument units to give the stored values, and is undone on reading.
        `None` if that is unknown, as in a table; its values are then taken as they are.
    compensated
        Whether the stored values are compensated already. `None` if that is unknown.
    """

    name: str
    marker: str = ""
    gain: float = 1.0
    log_step: float = 0.0
    log_start: float = 1.0
    scale: Transform = UNCHANGED
    transform: Transform | None = UNCHANGED
    compensated: bool | None = False

    __repr__ = short_repr

    @property
    def label(self) -> str:
        return self.marker or self.name

    @property
    def is_curved(self) -> bool:
        """Whether a log amplifier or a transform must be undone to give instrument units."""
        return bool(self.log_step) or self.transform not in (None, UNCHANGED)

    def linearise(self, stored: Floats) -> Floats:
        """Undo a log amplifier or a known transform."""
        if self.transform and self.transform != UNCHANGED:
            return self.transform.inverse(stored)
        return self.undo_amplifier(stored)

    def undo_amplifier(self, stored: Floats) -> Floats:
        """Undo a log amplifier, if the channel has one."""
        return self.log_start * 10 ** (stored * self.log_step) if self.log_step else stored


@dataclass(frozen=True)
class Adjustments:
    """What the user declares about samples: marker names, scales, a matrix, and transforms."""

    rename: Mapping[str, str] = field(default_factory=dict)
    scales: Mapping[str, Transform] = field(default_factory=dict)
    spillover: Spillover | None = None
    transformed: Mapping[str, Transform] = field(default_factory=dict)

    def then(self, later: "Adjustments") -> "Adjustments":
        rename, scales = {**self.rename, **later.rename}, {**self.scales, **later.scales}
        transformed = {**self.transformed, **later.transformed}
        return Adjustments(rename, scales, later.spillover or self.spillover, transformed)


@dataclass(frozen=True)
class SampleFile:
    """Where a sample is, and how to read it."""

    path: Path
    dataset: int = 0
    adjustments: Adjustments = field(default_factory=Adjustments)


@dataclass(frozen=True, eq=False, repr=False)
class Extract:
    """Says that a sample is rows of our h5ad export, whose `record` tells where they came from.

    The table has `size` rows, of which these are the sample's.
    """

    record: str
    size: int
    rows: slice | Indices


class EventStore(Protocol):
    """Where a sample's values are kept."""

    def __len__(self) -> int:
        """The number of events."""

    def column(self, index: int, events: slice | Indices) -> NDArray[Any]:
        """One channel's values as stored, in any numeric dtype, copied only if need be."""

    @property
    def float_rows(self) -> NDArray[np.float32] | None:
        """Events by channels, in either byte order, if stored so as 32-bit floats. Else None."""


@dataclass(frozen=True)
class ArrayStore:
    """Events in memory, an array per channel."""

    columns: Sequence[NDArray[Any]]
    float_rows = None

    def __len__(self) -> int:
        return len(self.columns[0])

    def column(self, index: int, events: slice | Indices) -> NDArray[Any]:
        return self.columns[index][events]


@dataclass(frozen=True)
class RowStore:
    """Events in memory, a row of single-precision values for each."""

    float_rows: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.float_rows)

    def column(self, index: int, events: slice | Indices) -> NDArray[Any]:
        return self.float_rows[events, index]


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Read-only events, with their channels and keywords. Values are read when asked for.

    Make one with `read_sample`. Its length is its number of events. `sample["CD4"]` gives a marker
    or detector in instrument units, uncompensated; `gating.events` compensates.

    Attributes
    ----------
    name
        What the sample is called in a cohort and in results.
    channels
        Its detectors or numeric columns, in file order.
    store
        Holds the values as stored. Read them with `to_numpy` or `to_pandas`.
    keywords
        An FCS file's keywords, with their names in upper case.
    spillover
        The file's own matrix if it has a usable one, or the user's in its place.
    path
        The file, or `None` for a sample that was made in memory.
    dataset
        Which of an FCS file's data sets this is, counted from 0. The samples of an h5ad export
        count from 1, and 0 is all of its events.
    adjustments
        The marker names, scales, matrix and transforms that were given to `read_cohort`.
    annotations
        Columns that are not channels, with a value per event: a table's text, an AnnData's `obs`,
        or the table beside an FCS file. A column that labels only some events is a masked array.
    spillover_fault
        Why the matrix that it should have cannot be used. Gates that need it are refused.
    extract
        For events that were exported as h5ad: the way back to their files and gates.

    Examples
    --------
    >>> sample = gw.simulate_cohort(samples=1, events=500).cohort["flow01"]
    >>> len(sample), sample.channels[0].name
    (500, 'Time')
    """

    name: str
    channels: tuple[Channel, ...]
    store: EventStore
    keywords: Mapping[str, str] = field(default_factory=dict)
    spillover: Spillover | None = None
    path: Path | None = None
    dataset: int = 0
    adjustments: Adjustments = field(default_factory=Adjustments)
    annotations: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    spillover_fault: str = ""
    extract: Extract | None = None

    def __len__(self) -> int:
        return len(self.store)

    def __getitem__(self, channel: str) -> Floats:
        return self.values(self._index_of(channel))

    def __contains__(self, channel: str) -> bool:
        try:
            self._index_of(channel)
        except NotFoundError:
            return False
        return True

    def __repr__(self) -> str:
        return f"<Sample '{self.name}': {len(self):,} events, {len(self.channels)} channels>"

    @property
    def file(self) -> SampleFile | None:
        """How to open the sample again."""
        return SampleFile(self.path, self.dataset, self.adjustments) if self.path else None

    @cached_property
    def channel_names(self) -> tuple[tuple[str, str], ...]:
        """Each channel's name and marker."""
        return tuple((channel.name, channel.marker) for channel in self.channels)

    @cached_property
    def has_curved_channels(self) -> bool:
        return any(channel.is_curved for channel in self.channels)

    @cached_property
    def acquisition(self) -> Acquisition:
        """What tells this sample from others of its name."""
        events = probed_events(len(self))
        with np.errstate(all="ignore"):
            gains = np.array([each.gain for each in self.channels])
            values = (self.exported_rows(events) * gains).T
        return Acquisition.from_keywords(len(self), self.keywords, fingerprint_of(values))

    def exported_rows(self, events: slice | Indices) -> NDArray[np.float32]:
        """Events by channels, as the FCS export stores them. Declared transforms are not undone."""
        if (rows := self.store.float_rows) is not None:
            return rows[events]
        with np.errstate(all="ignore"):
            columns = [
                channel.undo_amplifier(self.store.column(index, events).astype(float))
                for index, channel in enumerate(self.channels)
            ]
            return np.array(columns, np.float32).T

    @property
    def is_mapped(self) -> bool:
        """Whether the events are read from the file as they are needed, and not held in memory."""
        return not isinstance(self.store, ArrayStore)

    @property
    def title(self) -> str:
        """What messages call this sample."""
        if self.path and self.extract and self.dataset:
            return f"{self.name} in {self.path.name}"
        return self.path.name if self.path else self.name

    def values(self, index: int | str, events: slice | Indices = ALL_EVENTS) -> Floats:
        """One channel, by its number, marker or detector: uncompensated, in instrument units."""
        index = self._index_of(index) if isinstance(index, str) else index
        channel = self.channels[index]
        with np.errstate(invalid="ignore", over="ignore"):
            return channel.linearise(self.store.column(index, events).astype(float)) * channel.gain

    def _index_of(self, name: str) -> int:
        from gatewright.data.channels import find_channel  # It imports this module.

        if not isinstance(name, str):
            raise NotFoundError(f"Give one marker or detector as text, not {name!r}.")
        try:
            return find_channel(self, Axis(name))
        except MissingChannelError:
            hint = suggestion(name, (channel.label for channel in self.channels))
            raise NotFoundError(f"{self.title} has no marker '{name}'.{hint}") from None

    def to_numpy(self, *, raw: bool = False) -> Floats:
        """Read all events, without compensating them.

        Parameters
        ----------
        raw
            Give the values as the file stores them. Otherwise they are in instrument units: gains
            are applied, and log amplifiers and declared transforms are undone.

        Returns
        -------
        numpy.ndarray
            A row for each event and a column for each channel.

        Examples
        --------
        >>> import pandas as pd
        >>> table = pd.DataFrame({"CD4": [1.0, 2.0]})
        >>> sample = gw.read_cohort(table, transformed={"CD4": "log10"})["sample1"]
        >>> sample.to_numpy().round().tolist(), sample.to_numpy(raw=True).tolist()
        ([[10.0], [100.0]], [[1.0], [2.0]])
        """
        values = np.empty((len(self), len(self.channels)), order="F")
        for index in range(len(self.channels)):
            values[:, index] = self.store.column(index, ALL_EVENTS) if raw else self.values(index)
        return values

    def to_pandas(self) -> "pd.DataFrame":
        """`to_numpy()` with the channel names as columns."""
        import pandas as pd

        return pd.DataFrame(self.to_numpy(), columns=[channel.name for channel in self.channels])
