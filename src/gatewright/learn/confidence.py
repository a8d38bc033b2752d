"""How far to trust a predicted gate, and why.

The score estimates the gate's F1 against the one that the analyst would have drawn: each event is
on the wrong side with a chance that falls with its distance from the boundary, in units of how
uncertain the boundary is there.
"""

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.methods.protocol import Proposal

UNLIKE = "unlike every example"
DISAGREEMENT = "examples or methods disagree"
DENSE = "boundary cuts a dense region"
FEW_EVENTS = "too few events"
DOUBTFUL_PARENT = "doubtful parent"

# A score. Below it a gate is flagged, with the reasons.
DOUBTFUL = 0.85
# Events. Among fewer, each one is over 5% of the count.
_FEW_EVENTS_COUNT = 20
# Hellinger distance to the nearest example, above which that example is a poor guide.
_UNLIKE_DISTANCE = 0.3
# Frames. An analyst's own boundary is this uncertain, so no prediction is more certain.
_ANALYST_ERROR = 0.002
# Frames. A gate that scores badly even with an error this small runs through a dense region.
_SMALL_ERROR = 0.006
# The share of the examples' spread that counts as error, since their mean is better than each one.
_DISAGREEMENT_WEIGHT = 0.7
# The share of a parent's doubt that its children inherit. Not all of its errors reach them.
_INHERITED_DOUBT = 0.7


def score_gates(
    proposal: Proposal, histograms: PlotHistograms
) -> list[tuple[float, tuple[str, ...]]]:
    """Each population's score, from 0 to 1, and the reasons why it is not higher."""
    noise = np.hypot(proposal.noise, _ANALYST_ERROR)
    noise[proposal.keeps_static] = _ANALYST_ERROR
    disagreement = (
        _DISAGREEMENT_WEIGHT * proposal.disagreement * ~proposal.keeps_static[:, None, None]
    )
    scores = _expected_f1(proposal.fields, np.hypot(noise, disagreement), histograms)
    if_agreed = _expected_f1(proposal.fields, noise, histograms)
    if_precise = _expected_f1(proposal.fields, np.full_like(noise, _SMALL_ERROR), histograms)
    results = []
    for score, agreed, precise in zip(scores.tolist(), if_agreed, if_precise, strict=True):
        reasons = {
            UNLIKE: proposal.mismatch > _UNLIKE_DISTANCE,
            DISAGREEMENT: agreed - score > 0.2 * (1 - score),
            DENSE: 1 - precise > 0.3 * (1 - score),
        }
        found = tuple(reason for reason, holds in reasons.items() if holds)
        results.append((score, found or (UNLIKE,)))
    return results


def score_in_tree(
    score: float, reasons: tuple[str, ...], parent_score: float, count: int | None
) -> tuple[float, tuple[str, ...]]:
    """Combine a gate's score with its parent's and its count. Give reasons if it is doubtful."""
    events = np.inf if count is None else count  # A derived population adds no doubt of its own.
    count_factor = 1 - 0.25 / np.sqrt(events + 1)  # Among few events, each one matters.
    parent_factor = 1 - _INHERITED_DOUBT * (1 - parent_score)
    overall = round(float(score * count_factor * parent_factor), 3)
    if overall >= DOUBTFUL:
        return overall, ()
    # A cause is named if it explains at least a quarter of the doubt.
    threshold = (1 - overall) / 4
    causes = list(reasons) if 1 - score >= threshold else []
    if events < _FEW_EVENTS_COUNT or 1 - count_factor >= threshold:
        causes.append(FEW_EVENTS)
    if 1 - parent_factor >= threshold:
        causes.append(DOUBTFUL_PARENT)
    return overall, tuple(causes)


def _expected_f1(fields: Floats, uncertainty: Floats, histograms: PlotHistograms) -> Floats:
    # A precise boundary is narrower than a bin, so distances are softened by a quarter of a bin.
    width = np.hypot(uncertainty, 0.004)
    wrong = 0.5 * np.exp(-np.abs(fields) / width)
    inside = np.where(fields > 0, 1 - wrong, wrong)
    errors = np.einsum("kyx,yx->k", wrong * uncertainty / width, histograms.counts)
    members = np.einsum("kyx,yx->k", inside, histograms.counts)
    return np.clip(1 - errors / (2 * members + 1e-3), 0, 1)
