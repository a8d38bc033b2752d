"""A run at one revision, and what has changed since the revisions before it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gatewright.data.cohort import Cohort
from gatewright.data.sample import Sample, SampleFile
from gatewright.gates.gating import Gating
from gatewright.review.tally import Tally
from gatewright.runs.study import Study, differing, share_findings

# Revisions. A page that is further behind is sent everything again.
_MAX_REMEMBERED = 200


@dataclass(frozen=True, eq=False)
class State:
    """The study at one revision.

    Attributes
    ----------
    gating
        The study's, with recently viewed samples kept open.
    tree_revision
        The revision at which the tree last changed.
    edited
        For each of the latest revisions that changed nothing but gates, the samples of those.
    """

    study: Study
    gating: Gating
    tally: Tally
    revision: int = 0
    tree_revision: int = 0
    edited: tuple[list[str], ...] = ()

    @classmethod
    def of(cls, study: Study, open_file: Callable[[str, SampleFile], Sample]) -> "State":
        gating = _opened_by(study.gating, open_file)
        return cls(study, gating, Tally.of(gating))

    def followed_by(self, study: Study) -> "State":
        old, revision = self.gating, self.revision + 1
        new = _opened_by(study.gating, old.cohort.open_file)
        same_tree = new.strategy is old.strategy
        if (
            same_tree
            and new.provenance is old.provenance
            and study.sheet is self.study.sheet
            and new.findings is old.findings
            and list(new.samples) == list(old.samples)
        ):
            changed = differing(new.samples, old.samples)
            tally, edited = self.tally.updated(new, changed), (*self.edited, changed)
        else:
            tally, edited = Tally.of(new), ()
        tree_revision = self.tree_revision if same_tree else revision
        return State(study, new, tally, revision, tree_revision, edited[-_MAX_REMEMBERED:])

    def changed_since(self, revision: int | None) -> set[str] | None:
        """The samples whose gates have changed since then. None if anything may have."""
        if revision is None or not 0 <= self.revision - revision <= len(self.edited):
            return None
        return set().union(*self.edited[len(self.edited) - (self.revision - revision) :])


def _opened_by(gating: Gating, open_file: Callable[[str, SampleFile], Sample]) -> Gating:
    opened = replace(gating, cohort=Cohort(gating.cohort.sources, open_file, gating.cohort.sheet))
    share_findings(gating, opened)
    return opened
