"""What a sample check can find."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Check = Literal[
    "too few events",
    "unsteady signal",
    "unsteady rate",
    "events at a detector's limit",
    "no matrix",
    "unusual matrix",
    "overcompensated",
    "undercompensated",
    "changed voltages",
    "missing stain",
    "unusual marker levels",
    "mostly dead cells",
]


@dataclass(frozen=True)
class Finding:
    """One reason not to trust a sample.

    Attributes
    ----------
    check
        The kind of fault, in a few words.
    reason
        A sentence with the evidence.
    channels
        The markers or detectors that show it, the worst first. For a fault of compensation, the
        marker that spills and then the one that it spills into.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=300)
    >>> gw.apply(truth, truth.cohort).findings["flow01"][0].check
    'too few events'
    """

    check: Check
    reason: str
    channels: tuple[str, ...] = ()


Findings = Mapping[str, tuple[Finding, ...]]
"""By sample. A sound sample is left out."""
