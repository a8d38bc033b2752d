"""What an h5ad export records of its samples, so that its cells can be traced back to them."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from pydantic import NonNegativeInt

from gatewright.data.acquisition import Acquisition
from gatewright.data.matching import Identity
from gatewright.data.sample import Adjustments, SampleFile
from gatewright.formats.documents import (
    Document,
    Packer,
    Record,
    StoredGate,
    StoredPath,
    Unpacker,
    read_document,
    refusing_damage,
)
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.gating import Gating

# What messages call the record.
_RECORD = Path("The h5ad file's record of its samples")


class ExportedSample(Record):
    """`exported` is its number of rows, and `adjustments` an index into the record's list."""

    path: StoredPath | None
    dataset: NonNegativeInt
    adjustments: NonNegativeInt
    acquisition: Acquisition
    exported: NonNegativeInt
    gates: dict[str, StoredGate]
    sheet: dict[str, str]


class ExportRecord(Document):
    """`population` is the path of the one that was exported, and `channels` are `X`'s columns."""

    format_version: int = 1
    population: str
    channels: list[str]
    adjustments: list[Adjustments]
    samples: dict[str, ExportedSample]
    workspace: StoredPath | None

    @classmethod
    def of(
        cls,
        gating: Gating,
        sizes: dict[str, int],
        population: str,
        channels: Iterable[str],
        folder: Path,
    ) -> "ExportRecord":
        """`sizes` has each exported sample's number of rows, and `folder` holds the export."""
        packer, samples, folder = Packer(), {}, folder.resolve()
        adjustments: list[Adjustments] = []
        for name, size in sizes.items():
            gated, file = gating.samples[name], gating.cohort.file(name)
            if (own := gating.cohort.sources[name].adjustments) not in adjustments:
                adjustments.append(own)
            samples[name] = ExportedSample(
                path=StoredPath.of(file.path, folder) if file else None,
                dataset=file.dataset if file else 0,
                adjustments=adjustments.index(own),
                acquisition=gated.acquisition,
                exported=size,
                gates={path: packer.gate(each.gate) for path, each in gated.gates.items()},
                sheet=dict(gating.cohort.sheet.get(name, {})),
            )
        populations, workspace = packer.populations(gating.strategy), gating.provenance.workspace
        return cls(
            spillovers=list(packer.stored_matrices.values()),
            axes=list(packer.stored_axes.values()),
            populations=populations,
            population=population,
            channels=list(channels),
            adjustments=adjustments,
            samples=samples,
            workspace=StoredPath.of(workspace, folder) if workspace else None,
        )

    @cached_property
    def _unpacker(self) -> Unpacker:
        return Unpacker.of(self)

    def tree(self, name: str) -> GateTree:
        """A sample's gates, as they were when it was exported."""
        stored = self.samples[name].gates
        with refusing_damage(_RECORD):
            return GateTree.of(
                (each, PlacedGate(self._unpacker.gate(stored[each.path])))
                for each in self._unpacker.strategy(self.populations)
                if each.path in stored
            )

    def identity(self, name: str) -> Identity:
        """That of the whole sample, and not of its exported events."""
        sample = self.samples[name]
        return Identity(sample.path.absolute if sample.path else "", (name,), sample.acquisition)

    def file(self, name: str, path: Path) -> SampleFile:
        """How a sample was opened, for its file at this path."""
        sample = self.samples[name]
        with refusing_damage(_RECORD):
            return SampleFile(path, sample.dataset, self.adjustments[sample.adjustments])


@lru_cache(maxsize=4)
def read_record(text: str) -> ExportRecord:
    return read_document(ExportRecord, text.encode(), _RECORD)
