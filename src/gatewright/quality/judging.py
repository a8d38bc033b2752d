"""Every check on every sample of a cohort."""

from itertools import product

from gatewright.data.wording import some_of
from gatewright.quality import acquisition, compensation, staining
from gatewright.quality.compact_levels import compact
from gatewright.quality.findings import Check, Finding, Findings
from gatewright.quality.outliers import Peers

# Causes come before their effects.
_CHECKS = (
    acquisition.too_few_events,
    acquisition.unsteady,
    acquisition.changed_voltages,
    acquisition.piled_at_limit,
    compensation.missing_matrix,
    compensation.unusual_matrix,
    staining.mostly_dead,
    staining.unusual_levels,
    compensation.miscompensated,
)
_PAIRS: tuple[Check, ...] = ("overcompensated", "undercompensated")
# Cohorts whose findings are remembered. An edit makes a new gating with the same measurements.
_REMEMBERED = 4
_recent: list[tuple[Peers, Findings]] = []


def judge(peers: Peers) -> Findings:
    """Find what is wrong with each sample, beside the others and a model's examples."""
    known = next((findings for each, findings in tuple(_recent) if each == peers), None)
    return remember(peers, _judge(peers) if known is None else known)


def remember(peers: Peers, findings: Findings) -> Findings:
    """Have `judge` give these findings for these measurements, without looking at them."""
    others = [each for each in _recent if each[1] is not findings]
    _recent[:] = [(peers, findings), *others][:_REMEMBERED]
    return findings


def _judge(cohort: Peers) -> Findings:
    found: dict[str, dict[Check, list[Finding]]] = {name: {} for name in cohort.samples}
    cohort = Peers({name: compact(each) for name, each in cohort.samples.items()}, cohort.examples)
    for peers, check in product(cohort.by_panel(), _CHECKS):
        for name, finding in check(peers):
            found[name].setdefault(finding.check, []).append(finding)
    return {name: tuple(map(_merged, own.values())) for name, own in found.items() if own}


def _merged(findings: list[Finding]) -> Finding:
    """One finding for all the channels that fail one check."""
    first, *others = findings
    if not others:
        return first
    if first.check in _PAIRS:
        pairs = [" into ".join(each.channels) for each in others]
        return Finding(first.check, f"{first.reason} Also {some_of(pairs)}.", first.channels)
    channels = [each.channels[0] for each in others]
    reason = f"{first.reason} Also {some_of(channels)}."
    return Finding(first.check, reason, (*first.channels, *channels))
