"""How far to trust a predicted gate, and why.

The score estimates the gate's F1 against the one that the analyst would have drawn. Each reason
for doubt has an expected harm, about the F1 that it costs, and the score is `exp(-harm)`. The
weights were fitted on simulated cohorts like those of `benchmarks.confidence`, except where a
comment says otherwise.
"""

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.gate_fit import ExampleFit, sum_inside, sum_on_boundary, sum_weighted
from gatewright.learn.methods.protocol import Proposal

UNLIKE = "unlike every example"
DISAGREEMENT = "examples or methods disagree"
DENSE = "boundary cuts a dense region"
DEPLETED = "far rarer than in any example"
FEW_EVENTS = "too few events"
DOUBTFUL_PARENT = "doubtful parent"

# A gate's own score, before its parent's is added. Below it the gate is flagged. The score is a
# mean over gates that look alike, and the poor ones among them lie far below it.
_DOUBTFUL_OWN = 0.93
# A score with the parent's. It is lower, so that slight doubts do not add up to a flag on a gate
# that no edit would improve.
DOUBTFUL = 0.88
# Events. Among fewer, each one is over 5% of the count.
_FEW_EVENTS_COUNT = 20
# Events added to a population's count, so that a stray event beside a rare one does little harm.
_PRIOR_EVENTS = 5
# Hellinger distance to the nearest example, above which that example is a poor guide.
_UNLIKE_DISTANCE = 0.3
# Hellinger distance between whole samples. Up to the first, the sample is from an example's run,
# and what differs is biology. From the second on, the instrument or the staining has changed.
_OTHER_RUN_DISTANCE = (0.12, 0.3)
# Frames. A boundary is known to a quarter of a bin at best.
_MIN_ERROR = 0.004
# Frames. Events about this far outside a gate are ones that the analyst might have taken in.
_REACH = 0.04
# Times the population. With more events than this just outside, the gate is no more doubtful.
_MAX_NEIGHBOURS = 2
# Times rarer than in any example. Abundances differ between donors, but seldom by this much.
_DEPLETION = 10
# The share of the examples' crowding that two sound boundaries dispute, since a tight gate has no
# valley for them to agree on.
_USUAL_DISPUTE = 0.25

# The harm of the F1 that the boundary's own error is expected to cost.
_ERROR_HARM = 0.9
# The harm of as many events just outside the gate as there are inside.
_NEIGHBOUR_HARM = 0.045
# The harm of the events on the boundary, beyond the examples', as a share of those inside.
_CROWDING_HARM = 0.23
# The harm of each factor of e by which a population is depleted.
_DEPLETION_HARM = 1.3
# A depleted population may be real, so this alone at most halves the score. Not fitted.
_MAX_DEPLETION_HARM = 0.7
# The harm of the F1 that examples or methods dispute. Not fitted: either side may be right.
_DISPUTE_HARM = 0.5
# How much more all of that harms a gate that shares no event with the examples' mean gate, since a
# doubtful boundary far from the analyst's is more often wrong than one near it. Not fitted.
_FAR_MOVE_HARM = 0.5
# Hellinger distance after alignment. Above it the plots share too little to justify a move.
_UNMATCHED_DISTANCE = 0.5
# The harm of such a move, for each unit of distance beyond that. Not fitted.
_UNMATCHED_HARM = 2.0
# The share of a parent's slight doubt that its children inherit. A grave one reaches them in full.
_INHERITED_DOUBT = 0.88
# A cause is named if it explains at least this share of the doubt.
_NAMED_SHARE = 0.25


def score_gates(
    proposal: Proposal, histograms: PlotHistograms, fit: ExampleFit
) -> list[tuple[float, tuple[str, ...]]]:
    """Each population's score, from 0 to 1, and the reasons why it is not higher."""
    harms = _expected_harms(proposal, histograms, fit)
    unlike = [UNLIKE] if proposal.mismatch > _UNLIKE_DISTANCE else []
    results = []
    for k, total in enumerate(np.sum(list(harms.values()), axis=0)):
        named = [reason for reason, harm in harms.items() if harm[k] > _NAMED_SHARE * total]
        results.append((float(np.exp(-total)), tuple(dict.fromkeys([*unlike, *named]))))
    return results


def score_in_tree(
    score: float, reasons: tuple[str, ...], parent_score: float, count: int | None
) -> tuple[float, tuple[str, ...]]:
    """Combine a gate's score with its parent's. Give reasons if it is doubtful.

    A small count is mentioned beside other reasons, but is none by itself: no edit would cure it.
    """
    doubt = 1 - parent_score
    inherited = doubt * (_INHERITED_DOUBT + (1 - _INHERITED_DOUBT) * doubt)
    overall = round(float(score * (1 - inherited)), 3)
    if overall >= DOUBTFUL and score >= _DOUBTFUL_OWN:
        return overall, ()
    threshold = _NAMED_SHARE * (1 - overall)
    causes = list(reasons) if score < _DOUBTFUL_OWN or 1 - score >= threshold else []
    if inherited >= threshold:
        causes.append(DOUBTFUL_PARENT)
    if causes and count is not None and count < _FEW_EVENTS_COUNT:
        causes.append(FEW_EVENTS)
    return overall, tuple(causes)


def _expected_harms(
    proposal: Proposal, histograms: PlotHistograms, fit: ExampleFit
) -> dict[str, Floats]:
    """For each reason, the harm to each population."""
    fields, counts = proposal.fields, histograms.counts
    members = sum_inside(fields, counts) + _PRIOR_EVENTS
    ungated_distances = fit.ungated_distances(histograms)
    usual = fit.usual_crowding(histograms, ungated_distances)

    def lost_f1(error: Floats) -> Floats:
        """What a normal error of this size in the boundary is expected to cost."""
        # The logistic curve is within 0.01 of the normal distribution's, and far cheaper.
        wrong = 0.5 - 0.5 * np.tanh(0.85 * np.abs(fields) / error)
        return np.asarray(np.minimum(sum_weighted(wrong, counts) / (2 * members), 1))

    neighbours = sum_weighted(np.where(fields < 0, np.exp(fields / _REACH), 0), counts) / members
    crowding = sum_on_boundary(fields, histograms.density) * histograms.events / members
    dense = (
        _ERROR_HARM * lost_f1(np.hypot(proposal.noise, _MIN_ERROR))
        + _NEIGHBOUR_HARM * np.minimum(neighbours, _MAX_NEIGHBOURS)
        + _CROWDING_HARM * np.maximum(crowding - usual, 0)
    )
    disputed = lost_f1(proposal.disagreement + 1e-6) - _USUAL_DISPUTE * usual
    fewest = fit.shares.min(axis=0) * histograms.events + _PRIOR_EVENTS
    depleted = _DEPLETION_HARM * np.log(fewest / members / _DEPLETION)

    # Within a run the analyst leaves a gate where it is, however dense the region that it cuts,
    # unless the examples show it being adjusted for each sample.
    other_run = np.interp(ungated_distances.min(), _OTHER_RUN_DISTANCE, (0, 1))
    is_redrawn = np.where(fit.examples.identical, other_run, 1)
    static = fit.examples.mean_field
    moved = sum_weighted((fields > 0) != (static > 0), counts) / (
        members + sum_inside(static, counts) + _PRIOR_EVENTS
    )
    stakes = is_redrawn * (1 + _FAR_MOVE_HARM * moved)
    return {
        UNLIKE: _UNMATCHED_HARM * moved * max(proposal.mismatch - _UNMATCHED_DISTANCE, 0),
        DISAGREEMENT: stakes * _DISPUTE_HARM * np.maximum(disputed, 0),
        DENSE: stakes * dense,
        DEPLETED: other_run * np.clip(depleted, 0, _MAX_DEPLETION_HARM),
    }
