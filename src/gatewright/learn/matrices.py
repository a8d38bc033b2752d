"""Which spillover matrix a model uses on a sample."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from gatewright.data.axis import Axis, Compensation
from gatewright.data.channels import respell_matrix
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.sample import Sample
from gatewright.gates.gate_set import ListedSample


@dataclass(frozen=True)
class Matrices:
    """A sample gets the matrix that the workspace assigned it, and else what the examples had.

    Attributes
    ----------
    assigned
        By file name and number of events.
    mixed
        The examples had different matrices, and not their files' own, so others cannot be guessed.
    """

    assigned: Mapping[str, Spillover] = field(default_factory=dict)
    mixed: bool = False

    @classmethod
    def listed(cls, samples: Iterable[ListedSample], *, mixed: bool) -> "Matrices":
        found: dict[str, set[Spillover]] = {}
        for each in samples:
            if each.spillover:
                found.setdefault(_key(each.file_name, each.events), set()).add(each.spillover)
        return cls({key: only.pop() for key, only in found.items() if len(only) == 1}, mixed)

    def bind(self, axis: Axis, sample: Sample) -> Axis:
        """The model's axis as it applies to this sample."""
        if axis.compensation is None or sample.adjustments.spillover:
            return axis
        if assigned := self.assigned.get(_key(sample.title, len(sample))):
            return replace(axis, compensation=assigned)
        if self.mixed:
            raise InputError(
                f"{sample.title} is not in the workspace, whose examples have different "
                "compensation matrices. Add it there, or give its matrix with --compensation."
            )
        if axis.compensation == "file" and sample.spillover is None:
            raise InputError(
                f"{sample.title} has no spillover matrix, and the examples were compensated with "
                "their own. Export it with its matrix, or give one with --compensation."
            )
        return axis


def in_general(compensation: Compensation, sample: Sample) -> Compensation:
    """`"file"` for a matrix that is just the sample's own, so that others will use theirs."""
    own = sample.spillover
    if compensation and sample.adjustments.spillover:
        return sample.adjustments.spillover
    if compensation == "file":
        return "file" if own else None
    if isinstance(compensation, Spillover) and own:
        ours, theirs = (respell_matrix(sample, matrix) for matrix in (own, compensation))
        return "file" if ours.is_close_to(theirs) else compensation
    return compensation


def _key(file_name: str, events: int | None) -> str:
    return f"{file_name.casefold()}:{events}"
