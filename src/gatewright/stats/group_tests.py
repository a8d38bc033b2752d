"""One population's test between groups, by SciPy."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from gatewright.data.arrays import Floats

Test = Literal["welch", "student", "mann-whitney", "paired", "wilcoxon"]
RANK_TESTS = ("mann-whitney", "wilcoxon")
PAIRED_TESTS = ("paired", "wilcoxon")
# Bootstrap draws. This leaves 50 in each tail of a 95% interval.
_RESAMPLES = 2000


class GroupTestResult(NamedTuple):
    """A test over all groups. Effects are the last group minus the first, with 95% intervals."""

    test: str = ""
    statistic: float = math.nan
    p_value: float = math.nan
    difference: float = math.nan
    difference_low: float = math.nan
    difference_high: float = math.nan
    hedges_g: float = math.nan
    hedges_g_low: float = math.nan
    hedges_g_high: float = math.nan


def run_test(test: Test, groups: Sequence[Floats]) -> GroupTestResult:
    """Test the groups. For a paired test, they must hold the same donors in the same order."""
    first, last = groups[0], groups[-1]
    paired = test in PAIRED_TESTS
    by_means = (
        stats.ttest_rel(last, first)
        if paired
        else stats.ttest_ind(last, first, equal_var=test == "student")
    )
    match test, len(groups) > 2:
        case "mann-whitney", False:
            name, result = "Mann-Whitney U", stats.mannwhitneyu(last, first)
        case "wilcoxon", False:
            name, result = "Wilcoxon signed-rank", stats.wilcoxon(last, first)
        case _, False:
            name, result = f"{test.capitalize()} t", by_means
        case "mann-whitney", True:
            name, result = "Kruskal-Wallis", stats.kruskal(*groups)
        case "wilcoxon", True:
            name, result = "Friedman", stats.friedmanchisquare(*groups)
        case "paired", True:
            name, result = "Repeated-measures ANOVA", _repeated_measures(np.array(groups))
        case _:
            name = "ANOVA" if test == "student" else "Welch ANOVA"
            result = stats.f_oneway(*groups, equal_var=test == "student")
    shift = (
        _median_shift(first, last, paired)
        if test in RANK_TESTS
        else (last.mean() - first.mean(), *by_means.confidence_interval())
    )
    numbers = (*tuple(result)[:2], *shift, *_hedges_g(first, last, paired))
    return GroupTestResult(name, *map(float, numbers))


def _repeated_measures(values: Floats) -> tuple[float, float]:
    """The F test of groups (rows), with each donor's (column's) own level taken out."""
    within = values - values.mean(axis=0)
    effects = within.mean(axis=1, keepdims=True)
    groups, donors = values.shape
    f = donors * (donors - 1) * (effects**2).sum() / ((within - effects) ** 2).sum()
    return f, stats.f.sf(f, groups - 1, (groups - 1) * (donors - 1))


def _median_shift(first: Floats, last: Floats, paired: bool) -> tuple[float, float, float]:
    """The difference of medians, or the median difference in pairs, with a bootstrap interval."""
    rng = np.random.default_rng(0)

    def medians(values: Floats) -> Floats:
        return np.median(np.vstack([values, rng.choice(values, (_RESAMPLES, len(values)))]), axis=1)

    shifts = medians(last - first) if paired else medians(last) - medians(first)
    low, high = np.quantile(shifts[1:], [0.025, 0.975])
    return shifts[0], low, high


def _hedges_g(first: Floats, last: Floats, paired: bool) -> tuple[float, float, float]:
    """The difference of means in standard deviations: pooled, or of the differences in pairs."""
    a, b = len(first), len(last)
    if paired:
        degrees_of_freedom, inverse_size, spread = a - 1, 1 / a, np.std(last - first, ddof=1)
    else:
        degrees_of_freedom, inverse_size = a + b - 2, 1 / a + 1 / b
        spread = np.sqrt((a * first.var() + b * last.var()) / degrees_of_freedom)
    g = (1 - 3 / (4 * degrees_of_freedom - 1)) * (last.mean() - first.mean()) / spread
    margin = stats.norm.ppf(0.975) * np.sqrt(inverse_size + g**2 / (2 * degrees_of_freedom))
    return g, g - margin, g + margin
