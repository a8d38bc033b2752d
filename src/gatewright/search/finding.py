"""`find_gates`: from samples and a target to an ordinary gating."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError, suggestion
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.data.scales import is_marker_channel
from gatewright.data.threads import worker_pool
from gatewright.data.transforms import UNCHANGED
from gatewright.formats.samples import Samples, read_cohort
from gatewright.gates.gate_set import GateSet
from gatewright.gates.strategy import Strategy
from gatewright.runs.gate_sources import Gates, read_gates_for
from gatewright.search.evidence import Evidence
from gatewright.search.exported_cells import SearchInput, trace_exports
from gatewright.search.found import FoundGates, gate_samples
from gatewright.search.markers import candidate_axes, uninformative
from gatewright.search.methods import searcher
from gatewright.search.own_axes import with_marker_names
from gatewright.search.planning import at_purity, sharing_gates
from gatewright.search.pooling import Drawn, draw_pool
from gatewright.search.problem import MIN_TARGET_EVENTS, Limits, SearchMethod
from gatewright.search.targets import Target, Targets, known_values
from gatewright.search.tree import lay_out

# The first samples are opened once and kept, since tables are slow to read again.
_SAMPLES_KEPT_OPEN = 3
# Transformed values are sometimes rescaled to channel numbers, up to this. Larger ones look raw.
_MAX_CHANNEL_NUMBER = 4096


def find_gates(
    samples: Samples,
    *,
    target: Target,
    gates: Gates | None = None,
    parent: str | None = None,
    method: SearchMethod = "joint",
    max_steps: int = 3,
    max_markers: int | None = None,
    max_vertices: int = 10,
    markers: Sequence[str] = (),
    forbid: Sequence[str] = (),
    reuse: bool = True,
    beta: float = 1.0,
    purity: float | None = None,
    outliers: float = 0.05,
    convex: bool = True,
    restarts: int = 5,
    seed: int = 0,
    progress: Progress = silent,
) -> FoundGates:
    """Find a short series of two-marker polygon gates that isolates each target.

    Parameters
    ----------
    samples
        The samples, in any form that `read_cohort` takes. They count equally, and one series of
        gates serves them all, moved by each one's shift where that helps.
    target
        A mask over the events (or one for each sample, by name), `"COLUMN=VALUE"`, `"COLUMN=*"`
        for every cluster, a population of `gates`, or a list of such texts.
    gates
        Existing gates, in any form that `read_gates` takes. Needed if `target` or `parent` names
        a population. Their scales and compensation are used for the search.
    parent
        A population of `gates` to start from. By default, all events.
    method
        `"joint"` fits all gates together against the other events. `"gatefinder"` follows the
        published GateFinder algorithm.
    max_steps
        The most gates for one target. Fewer are used if more add nothing.
    max_markers
        The most markers that one target's gates may use. By default there is no limit.
    max_vertices
        The most vertices of one gate.
    markers
        The only markers to use, as names or patterns such as `"CD*"`. Time, event numbers, labels,
        barcodes, beads, Gaussian parameters and unlabelled detectors are used only if named.
    forbid
        Markers not to use, as names or patterns.
    reuse
        Whether the joint method may use a marker in several steps.
    beta
        The weight of yield in the F-score. Above 1 favours yield, and below 1 purity.
    purity
        In place of `beta`: find the highest yield at this purity or better, as a share up to 1.
    outliers
        For `"gatefinder"`: the least share of the target that a gate leaves out, up to 0.5.
    convex
        For `"gatefinder"`: whether its polygons must be convex.
    restarts
        The number of folds for held-out figures and stability, and of `"gatefinder"`'s starts.
    seed
        Seeds the random choice of events and folds.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    FoundGates
        A `Gating` with a population for each step, and `Evidence` for each target.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=2000)
    >>> found = gw.find_gates(truth.cohort, target="CD4", gates=truth, max_steps=2, restarts=2)
    >>> found.targets["CD4"].fitted.purity > 0.9
    True
    """
    limits = Limits(
        method,
        max_steps,
        max_markers,
        max_vertices,
        reuse,
        1 if purity else beta,
        purity,
        outliers,
        convex,
        restarts,
        seed,
    )
    given = trace_exports(SearchInput(read_cohort(samples), target, gates, parent))
    cohort, target, gates, parent = given.cohort, given.target, given.gates, given.parent
    dropped = () if markers else given.dropped
    opened, unread = cohort.select(list(cohort)[:_SAMPLES_KEPT_OPEN]).process(
        lambda sample: sample, ""
    )
    if not opened:
        raise InputError("\n".join(dict.fromkeys(unread.values())))
    cohort = cohort.with_tables_open(opened)
    targets = Targets(target, None if gates is None else read_gates_for(gates, cohort), parent)
    first = with_marker_names(next(iter(opened.values())), cohort, given.markers)
    axes, drawn, notes, small = _first_pool(
        cohort, first, targets, markers, forbid, dropped, limits, progress
    )
    found = _search(drawn, axes, limits, progress)
    if any(map(drawn.is_too_coarse_for, found)):
        series = [each.steps for each in found.values()]
        again = draw_pool(
            cohort.select(drawn.survey.sizes), targets, axes, seed, progress, series, drawn.survey
        )
        again = replace(
            again.aligned(drawn.survey.shifts), failures=drawn.failures | again.failures
        )
        drawn = _without_small_targets(again, targets, first)[0]
        found = _search(drawn, axes, limits, progress)
    result = gate_samples(
        cohort, targets, lay_out(drawn.pool, found), [*given.notes, *notes], drawn.failures
    )
    if targets.is_every_cluster:
        return replace(result, notes=(*result.notes, *small.values()))
    return replace(result, unmet={**small, **result.unmet})


def _first_pool(
    cohort: Cohort,
    first: Sample,
    targets: Targets,
    markers: Sequence[str],
    forbid: Sequence[str],
    dropped: Sequence[str],
    limits: Limits,
    progress: Progress,
) -> tuple[list[Axis], Drawn, list[str], dict[str, str]]:
    """The axes worth searching, a pool on them, notes, and the targets that are too small."""
    tree = targets.source.tree_for(first).strategy if targets.source else Strategy(())
    label_columns = {
        *targets.columns,
        *(() if isinstance(targets.source, GateSet) else tree.short_names.values()),
    }
    drawn_axes = (axis for population in tree for axis in population.axes)
    axes, named, left_out = candidate_axes(
        first, drawn_axes, markers, forbid, label_columns, dropped
    )
    drawn = draw_pool(cohort, targets, axes, limits.seed, progress)
    drawn, small = _without_small_targets(drawn, targets, first)
    notes = _note_on_raw_table(first, axes)
    pool, names = drawn.pool, [axis.label for axis in axes]
    useless = uninformative(pool.values, names, named={axis.label for axis in named})
    left_out |= {names[index]: reason for index, reason in useless.items()}
    if left_out:
        notes.append(f"Left out: {', '.join(f'{n} ({why})' for n, why in left_out.items())}.")
    kept = [index for index in range(len(axes)) if index not in useless]
    if len(kept) < 2:
        raise InputError(
            " ".join([f"Fewer than two markers of {first.title} are allowed.", *notes])
        )
    return [axes[index] for index in kept], drawn.on_markers(kept).aligned(), notes, small


def _note_on_raw_table(sample: Sample, axes: Sequence[Axis]) -> list[str]:
    linear = [a for a in axes if a.transform == UNCHANGED and is_marker_channel(a.channel)]
    tops = [axis.table_range[1] for axis in linear if axis.table_range]
    if not tops or np.median(tops) <= _MAX_CHANNEL_NUMBER:
        return []
    return [
        f"{sample.title} is taken as transformed, but its values reach {max(tops):,.0f}. If they "
        "are raw, pass `read_cohort(transformed={'*': 'none'})`, so that they are searched on "
        "the usual scales."
    ]


def _without_small_targets(
    drawn: Drawn, targets: Targets, first: Sample
) -> tuple[Drawn, dict[str, str]]:
    pool = drawn.pool
    within = f" within '{targets.parent}'" if targets.parent else ""
    others, *sizes = np.bincount(pool.labels + 1, minlength=len(drawn.names) + 1).tolist()
    small = {
        name: f"The target '{name}' has {size} events{within}, and gates need {MIN_TARGET_EVENTS}."
        + ("" if size else suggestion(name, set(known_values(first, targets.columns)) - {name}))
        for name, size in zip(drawn.names, sizes, strict=True)
        if size < MIN_TARGET_EVENTS
    }
    kept = [index for index, size in enumerate(sizes) if size >= MIN_TARGET_EVENTS]
    if not kept:
        raise InputError(" ".join(small.values()) or "The column names no cluster.")
    if others + sum(sizes) == max(sizes):
        raise InputError(
            "Every event is the target, so no gate is needed. Check the target and parent."
        )
    numbers = np.full(len(sizes) + 1, -1, np.int16)
    numbers[kept] = range(len(kept))
    pool = replace(pool, labels=numbers[pool.labels])
    return replace(drawn, pool=pool, names=[drawn.names[index] for index in kept]), small


def _search(
    drawn: Drawn, axes: Sequence[Axis], limits: Limits, progress: Progress
) -> dict[int, Evidence]:
    found = {}
    with worker_pool() as threads:
        for number, name in enumerate(drawn.names):
            progress("Searching", number, len(drawn.names))
            pool = drawn.pool.merging([number])
            found[number] = Evidence(
                name, pool, axes, drawn.survey, limits, [], searcher(pool, limits, threads).search()
            )
            if limits.purity:
                found[number] = at_purity(found[number], limits.purity, threads)
        return sharing_gates(drawn.pool, found, threads) if len(found) > 1 else found
