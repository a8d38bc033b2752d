"""One population's tests between groups, by SciPy."""

import math
import warnings
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from gatewright.data.arrays import Floats

Test = Literal["welch", "student", "mann-whitney", "paired", "wilcoxon"]
RANK_TESTS = ("mann-whitney", "wilcoxon")
PAIRED_TESTS = ("paired", "wilcoxon")
# Each test's name for two groups, and for more.
TEST_NAMES = {
    "welch": ("Welch t", "Welch ANOVA"),
    "student": ("Student t", "ANOVA"),
    "mann-whitney": ("Mann-Whitney U", "Kruskal-Wallis"),
    "paired": ("Paired t", "Repeated-measures ANOVA"),
    "wilcoxon": ("Wilcoxon signed-rank", "Friedman"),
}
# Bootstrap draws. This leaves 50 in each tail of a 95% interval.
_RESAMPLES = 2000
# Values that differ by less than this share of their size differ only by rounding.
_ROUNDING = 1e-12
_BLANK = (math.nan, math.nan, math.nan)


class Contrast(NamedTuple):
    """A group against the reference. Effects are group minus reference, with 95% intervals."""

    difference: float = math.nan
    difference_low: float = math.nan
    difference_high: float = math.nan
    hedges_g: float = math.nan
    hedges_g_low: float = math.nan
    hedges_g_high: float = math.nan
    statistic: float = math.nan
    p_value: float = math.nan


def compare_two(test: Test, reference: Floats, group: Floats) -> tuple[Contrast, str]:
    """The contrast, and why it has no p-value if it has none. Pairs are in the same order."""
    paired = test in PAIRED_TESTS
    fewest = min(len(reference), len(group))
    centre = np.median if test in RANK_TESTS else np.mean
    difference = math.nan
    if fewest:
        difference = float(
            centre(group - reference) if paired else centre(group) - centre(reference)
        )
    if fewest < 2:
        return Contrast(difference), f"Too few {'pairs' if paired else 'values'} to test."
    both = np.concatenate([reference, group])
    rounding = _ROUNDING * np.abs(both).max()
    if np.abs(group - reference if paired else both - both[0]).max() <= rounding:
        return Contrast(0.0), "No pair differs." if paired else "All values are the same."
    spread = np.ptp(group - reference) if paired else max(np.ptp(group), np.ptp(reference))
    if spread <= rounding and test not in RANK_TESTS:
        return Contrast(difference), "The values have no spread; try a rank test."
    with warnings.catch_warnings():  # SciPy warns of one group without spread, which does no harm.
        warnings.simplefilter("ignore")
        if test in RANK_TESTS:
            result = (stats.wilcoxon if paired else stats.mannwhitneyu)(group, reference)
            interval = _median_interval(reference, group, paired)
        else:
            result = (
                stats.ttest_rel(group, reference)
                if paired
                else stats.ttest_ind(group, reference, equal_var=test == "student")
            )
            interval = result.confidence_interval()
    effect = _hedges_g(reference, group, paired) if spread > rounding else _BLANK
    numbers = (difference, *interval, *effect, result.statistic, result.pvalue)
    return Contrast(*map(float, numbers)), ""


def compare_all(test: Test, groups: Sequence[Floats]) -> tuple[float, float]:
    """The statistic and p-value over three or more groups, or NaN where values have no spread."""
    if np.ptp(np.concatenate(groups)) == 0:
        return math.nan, math.nan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        match test:
            case "mann-whitney":
                statistic, p_value = stats.kruskal(*groups)
            case "wilcoxon":
                statistic, p_value = stats.friedmanchisquare(*groups)
            case "paired":
                statistic, p_value = _repeated_measures(np.array(groups))
            case _:
                statistic, p_value = stats.f_oneway(*groups, equal_var=test == "student")
    return (float(statistic), float(p_value)) if np.isfinite(statistic) else (math.nan, math.nan)


def q_values(p_values: Floats) -> Floats:
    """Benjamini-Hochberg over the p-values that are not NaN."""
    found, tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    found[tested] = stats.false_discovery_control(p_values[tested])
    return found


def _repeated_measures(values: Floats) -> tuple[float, float]:
    """The F test of groups (rows), with each donor's (column's) own level taken out."""
    within = values - values.mean(axis=0)
    effects = within.mean(axis=1, keepdims=True)
    groups, donors = values.shape
    f = donors * (donors - 1) * (effects**2).sum() / ((within - effects) ** 2).sum()
    return f, stats.f.sf(f, groups - 1, (groups - 1) * (donors - 1))


def _median_interval(reference: Floats, group: Floats, paired: bool) -> Floats:
    """The bootstrap interval of the difference of medians, or of the median difference in pairs."""
    rng = np.random.default_rng(0)

    def medians(values: Floats) -> Floats:
        return np.median(rng.choice(np.sort(values), (_RESAMPLES, len(values))), axis=1)

    shifts = medians(group - reference) if paired else medians(group) - medians(reference)
    return np.quantile(shifts, [0.025, 0.975])


def _hedges_g(reference: Floats, group: Floats, paired: bool) -> tuple[float, float, float]:
    """The difference of means in standard deviations: pooled, or of the differences in pairs."""
    a, b = len(reference), len(group)
    if paired:
        degrees_of_freedom, inverse_size, spread = a - 1, 1 / a, np.std(group - reference, ddof=1)
    else:
        degrees_of_freedom, inverse_size = a + b - 2, 1 / a + 1 / b
        spread = np.sqrt((a * reference.var() + b * group.var()) / degrees_of_freedom)
    if degrees_of_freedom < 2:  # Hedges' correction would be a factor of zero.
        return _BLANK
    g = (1 - 3 / (4 * degrees_of_freedom - 1)) * (group.mean() - reference.mean()) / spread
    margin = stats.norm.ppf(0.975) * np.sqrt(inverse_size + g**2 / (2 * degrees_of_freedom))
    return g, g - margin, g + margin
