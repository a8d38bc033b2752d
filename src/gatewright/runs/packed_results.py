"""A sample's result as JSON: quick to send from a worker, to store, and to keep out of memory."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from gatewright.data.axis import Axis
from gatewright.formats.documents import Document, Packer, Unpacker
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.strategy import Population, Strategy
from gatewright.runs.encoding import StoredGates, StoredSample
from gatewright.runs.sample_rows import SampleRow
from gatewright.runs.spool import Spool

# Most samples of a job have one of a few sets of axes.
_REMEMBERED_DOCUMENTS = 16
_NO_AXES = Unpacker({}, {})

Axes = Callable[[Iterable[int]], tuple[Axis, ...]]


class PackedResult(NamedTuple):
    """A `StoredSample`, and a `Document` with its axes and any tree of its own."""

    row: str
    document: str

    @classmethod
    def of(cls, gated: GatedSample, tree: Strategy | None) -> "PackedResult":
        packer = Packer()
        row = StoredSample(file=None, gated=StoredGates.pack(gated, packer))
        populations = packer.populations(tree or ())
        document = Document(
            format_version=0,
            spillovers=list(packer.stored_matrices.values()),
            axes=list(packer.stored_axes.values()),
            populations=populations,
        )
        return cls(row.model_dump_json(), document.model_dump_json())


class ResultReader:
    """Reads the results of one job. They share equal axes, matrices and trees."""

    def __init__(self) -> None:
        self._spool, self._file = Spool(), Path("A sample's result")
        self._document = lru_cache(_REMEMBERED_DOCUMENTS)(partial(_read_document, _sharing()))

    def read(self, packed: PackedResult) -> tuple[GatedSample, Strategy | None]:
        axes, tree = self._document(packed.document)
        row = SampleRow(self._spool, self._spool.add(packed.row.encode()), axes, self._file)
        gated = row.record(_NO_AXES)[0].gated
        assert gated
        return gated, tree


class _Sharing(NamedTuple):
    axis: Callable[[Axis, object], Axis]
    tree: Callable[..., Strategy]


def _sharing() -> _Sharing:
    matrices = cache(lambda matrix: matrix)
    # Axes are equal whatever their `table_range`, so that is a part of the key.
    axis = cache(lambda axis, _: replace(axis, compensation=matrices(axis.compensation)))
    return _Sharing(axis, cache(Strategy))


def _read_document(shared: _Sharing, text: str) -> tuple[Axes, Strategy | None]:
    document = Document.model_validate_json(text)
    own = Unpacker.of(document).axes(range(len(document.axes)))
    axes = partial(_numbered, tuple(shared.axis(each, each.table_range) for each in own))
    populations = tuple(
        Population(p.name, p.parent, axes(p.axes), p.operands) for p in document.populations
    )
    return axes, shared.tree(populations) if populations else None


def _numbered(axes: tuple[Axis, ...], numbers: Iterable[int]) -> tuple[Axis, ...]:
    return tuple(axes[number] for number in numbers)
