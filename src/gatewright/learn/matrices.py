"""The matrices that a model's workspace assigned to particular samples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity, Matcher
from gatewright.data.sample import Sample
from gatewright.gates.gate_set import ListedSample


@dataclass(frozen=True)
class Matrices:
    """Chooses a sample's matrix: the one that the workspace assigned it, or else the examples'.

    Attributes
    ----------
    assigned
        The workspace's matrices, each with the sample that it belongs to.
    mixed
        Whether the examples had different matrices that were not their files' own. The matrix of
        a sample that the workspace lacks is then unknown.
    cohort
        The samples that are being gated, so that two of them cannot match one workspace entry.
    """

    assigned: tuple[tuple[Spillover, Identity], ...] = ()
    mixed: bool = False
    cohort: Cohort | None = None

    @classmethod
    def listed(cls, samples: Iterable[ListedSample], *, mixed: bool) -> "Matrices":
        return cls(
            tuple((each.spillover, each.identity) for each in samples if each.spillover), mixed
        )

    def bind(self, axes: Iterable[Axis], sample: Sample) -> dict[Axis, Axis]:
        """Each of the model's axes, with the matrix that applies to this sample."""
        bind = self.binder(sample)
        return {axis: bind(axis) for axis in dict.fromkeys(axes)}

    def binder(self, sample: Sample) -> Callable[[Axis], Axis]:
        """`bind` for one axis at a time. The sample is looked up once, if any is compensated."""
        find = cache(lambda: self._matrix_for(sample))

        def bind(axis: Axis) -> Axis:
            assigned = find() if axis.compensation else None
            return replace(axis, compensation=assigned) if assigned else axis

        return bind

    def _matrix_for(self, sample: Sample) -> Spillover | None:
        if sample.adjustments.spillover:
            return None
        if not (assigned := self._assigned_to(sample)) and self.mixed:
            raise InputError(
                f"{sample.title} is not in the workspace, whose examples have different "
                "compensation matrices. Add it there, or give its matrix with "
                "`read_cohort(compensation=...)`."
            )
        return assigned

    def _assigned_to(self, sample: Sample) -> Spillover | None:
        found = set(self._matcher.find(Identity.of(sample))) if self.assigned else set()
        if len(found) > 1:
            raise InputError(
                f"The workspace has {len(found)} samples that could be {sample.title}, with "
                "different matrices. Give its matrix with `read_cohort(compensation=...)`."
            )
        return next(iter(found), None)

    @cached_property
    def _matcher(self) -> Matcher[Spillover]:
        return Matcher(self.assigned, "the workspace", self.cohort)
