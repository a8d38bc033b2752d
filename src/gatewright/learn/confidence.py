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

# Reasons are given for scores under this.
DOUBTFUL = 0.85
_FEW_EVENTS_COUNT = 20
_UNLIKE_DISTANCE = 0.3
# An analyst's own gate is this uncertain.
_ANALYST_ERROR = 0.002
_DISAGREEMENT_WEIGHT = 0.7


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
    if_sure = _expected_f1(proposal.fields, np.full_like(noise, 0.006), histograms)
    verdicts = []
    for score, agreed, sure in zip(scores.tolist(), if_agreed, if_sure, strict=True):
        reasons = {
            UNLIKE: proposal.mismatch > _UNLIKE_DISTANCE,
            DISAGREEMENT: agreed - score > 0.2 * (1 - score),
            DENSE: 1 - sure > 0.3 * (1 - score),
        }
        found = tuple(reason for reason, holds in reasons.items() if holds)
        verdicts.append((score, found or (UNLIKE,)))
    return verdicts


def score_in_tree(
    score: float, reasons: tuple[str, ...], parent_score: float, count: int | None
) -> tuple[float, tuple[str, ...]]:
    """A gate's score given its parent's and its count, with the reasons if it is doubtful."""
    events = np.inf if count is None else count  # A derived population adds no doubt of its own.
    counted = 1 - 0.25 / np.sqrt(events + 1)  # One event more or less matters among few.
    inherited = 1 - 0.7 * (1 - parent_score)
    overall = round(float(score * counted * inherited), 3)
    if overall >= DOUBTFUL:
        return overall, ()
    fair_share = (1 - overall) / 4
    own = reasons if 1 - score >= fair_share else ()
    few = (FEW_EVENTS,) * bool(events < _FEW_EVENTS_COUNT or 1 - counted >= fair_share)
    return overall, own + few + (DOUBTFUL_PARENT,) * (1 - inherited >= fair_share)


def _expected_f1(fields: Floats, uncertainty: Floats, histograms: PlotHistograms) -> Floats:
    # A bin is wider than a sure boundary, so distances are softened by a part of one.
    width = np.hypot(uncertainty, 0.004)
    wrong = 0.5 * np.exp(-np.abs(fields) / width)
    inside = np.where(fields > 0, 1 - wrong, wrong)
    errors = np.einsum("kyx,yx->k", wrong * uncertainty / width, histograms.counts)
    members = np.einsum("kyx,yx->k", inside, histograms.counts)
    return np.clip(1 - errors / (2 * members + 1e-3), 0, 1)
