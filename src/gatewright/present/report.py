"""One offline HTML page of a run. `sections/` has its parts, and this puts them in order."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache
from pathlib import Path

import jinja2

from gatewright.data.progress import Progress, silent
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath
from gatewright.gates.gating import Gating
from gatewright.gates.results import Table
from gatewright.present.sections.accuracy import accuracy, is_validation
from gatewright.present.sections.comparisons import StoredComparison, comparison_section
from gatewright.present.sections.doubtful_gates import (
    Doubtful,
    find_doubtful,
    gates_to_check,
    why_doubtful,
)
from gatewright.present.sections.frequencies import (
    frequencies,
    heat_colours,
    populations,
    typical_sample,
)
from gatewright.present.sections.methods import Methods
from gatewright.present.sections.other_results import other_result
from gatewright.present.sections.page import Section
from gatewright.present.sections.roster import Roster
from gatewright.present.sections.sample_plots import (
    MAX_BACKGATED,
    back_gating,
    draw_samples,
    samples_to_draw,
)
from gatewright.present.sections.samples import excluded_samples, levels_picture, sample_checks
from gatewright.present.sections.summary import summarise
from gatewright.runs.gate_sources import Gates
from gatewright.stats.learning_curve import CURVE_TITLE, SCORES_TITLE


def report(
    gating: Gating,
    path: FilePath,
    *,
    manual: Gates | None = None,
    title: str = "Gating report",
    progress: Progress = silent,
) -> dict[str, str]:
    """Write one offline HTML page of a gating's findings, doubts, results, gates and methods.

    Parameters
    ----------
    gating
        The gated samples. The tables in its `results` are included.
    path
        The HTML file to write.
    manual
        Gates drawn by hand, to overlay. By default, those that the model learned from.
    title
        The page's heading.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    dict
        For each sample whose plots could not be drawn, the reason.

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> gw.report(gating, "report.html", title="Pilot study")
    {}
    """
    inputs = [Path(manual)] if isinstance(manual, str | Path) else []
    with writing(gating, Path(path), "a report", inputs) as output:
        return _write_report(gating, output.file(), manual, title, progress)


def _write_report(
    gating: Gating, path: Path, manual: Gates | None, title: str, progress: Progress
) -> dict[str, str]:
    comparisons, counts = list(StoredComparison.among(gating.results)), gating.basis().counts
    own = [each for each in comparisons if _is_of(counts, each.tests)]
    groupings = [each.by for each in own] + [each.by or "" for each in gating.provenance.share]
    roster, doubtful = Roster(gating, groupings), find_doubtful(gating)
    chosen = samples_to_draw(
        gating, [typical_sample(gating, roster.names), *gating.findings, *doubtful, *roster.names]
    )
    # This figure reads no file, and keeps one core busy while the samples are read.
    with ThreadPoolExecutor(1) as pool:
        levels = pool.submit(levels_picture, gating)
        drawn, unread = draw_samples(gating, chosen, manual, progress)
    parts = [
        *_results(roster, comparisons, doubtful),
        excluded_samples(roster),
        sample_checks(roster, levels.result(), progress),
        gates_to_check(roster, doubtful),
        populations(roster),
        frequencies(roster, doubtful),
    ]
    sections = [each for each in parts if each]
    typical = typical_sample(gating, [name for name in drawn if name in chosen])
    found, doubts = summarise(roster, sections, unread, has_comparisons=bool(own))
    page = _template().generate(
        title=title,
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        gating=gating,
        roster=roster,
        found=found,
        doubts=doubts,
        sections=sections,
        colours=heat_colours(),
        doubtful=doubtful,
        drawn=drawn,
        chosen=chosen,
        unread=unread,
        has_manual=any(plot.manual for each in drawn.values() for plot in each.drawings),
        typical=typical,
        back_gating=list(back_gating(gating, typical)) if typical else [],
        max_backgated=MAX_BACKGATED,
        methods=Methods(roster, drawn, own),
    )
    with (
        atomic_path(path) as draft,
        draft.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(page)
    return unread


def _results(
    roster: Roster, comparisons: list[StoredComparison], doubtful: Doubtful
) -> Iterator[Section]:
    results, counts = dict(roster.gating.results), roster.gating.basis().counts

    def attributed(section: Section, table: Table) -> Section:
        """What another run found is shown, but is no finding of this one."""
        if not _is_of(counts, table):
            section.warnings.insert(0, "This is of another run, and not of the gates shown here.")
            section.found, section.doubts = [], []
        return section

    for number, each in enumerate(comparisons, 1):
        yield attributed(comparison_section(each, number, roster, doubtful), each.tests)
        for title in each.titles:
            del results[title]
    if is_validation(results):
        yield accuracy(roster)
        del results[SCORES_TITLE], results[CURVE_TITLE]
    for number, (title, table) in enumerate(results.items(), 1):
        yield attributed(other_result(title, table, number, roster), table)


def _is_of(counts: str, table: Table) -> bool:
    return table.basis is None or table.basis.counts == counts


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("gatewright.present", "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["why_doubtful"] = why_doubtful
    return environment.get_template("report.html")
