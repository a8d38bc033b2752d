"""Handing a population to the gate search."""

import re
from typing import Annotated

from pydantic import Field

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.formats.atomic import unused_path
from gatewright.gates.gating import Gating
from gatewright.review.messages import Advice, Answer, Message, OnPopulation
from gatewright.review.routing import App, Routes

# Samples in a gate search. It bounds the time that the user waits.
_SEARCHED_SAMPLES = 10

routes = Routes()


class SearchRequest(OnPopulation):
    steps: Annotated[int, Field(ge=1, le=6)]
    parent: str


class SearchScores(Message):
    purity: float
    yield_: float
    f: float


class SearchStep(SearchScores):
    markers: list[str]


class Search(Message):
    name: str
    phenotype: str
    samples: int
    held_out: str
    steps: list[SearchStep]
    expected: SearchScores
    figure: str
    sheet: str
    archive: str
    notes: list[Advice]


class Searched(Answer):
    search: Search


@routes.task("/search", "Finding gates")
def search(request: SearchRequest, app: App, progress: Progress) -> Searched:
    from gatewright.present.search_files import save_search
    from gatewright.present.sort_sheet import sheet_names
    from gatewright.search.finding import find_gates

    gating, downloads = app.session.state.gating, app.downloads
    target = gating.strategy[request.population]
    found = find_gates(
        gating.cohort.select(_surest_samples(gating, target.path)),
        target=target.path,
        gates=gating,
        parent=request.parent or None,
        max_steps=request.steps,
        progress=progress,
    )
    if not found.targets or not found.samples:
        raise InputError(" ".join([*found.unmet.values(), *found.failures.values()]))
    progress("Drawing the sort sheet", 0, 1)
    name = re.sub(r"[^A-Za-z0-9+-]+", "_", target.name)
    folder = unused_path(downloads.folder / f"gates-for-{name}")
    save_search(found, folder)
    (evidence,) = found.targets.values()
    steps = [
        SearchStep(markers=[evidence.axes[m].label for m in step.pair], **quality._asdict())
        for step, quality in zip(evidence.steps, evidence.by_step, strict=True)
    ]
    summary = Search(
        name=target.name,
        phenotype=evidence.phenotype,
        samples=len(found.samples),
        held_out=evidence.held_out_unit,
        steps=steps,
        expected=SearchScores(**evidence.held_out[-1]._asdict()),
        figure=downloads.offer(folder / "steps.png"),
        sheet=downloads.offer(folder / sheet_names(found)[evidence.name]),
        archive=downloads.offer_zipped(gating, folder),
        notes=[*(f"Not searched: {why}" for why in found.failures.values()), *found.notes],
    )
    return Searched(search=summary, notices=[])


def _surest_samples(gating: Gating, path: str) -> list[str]:
    """Sound samples first, and of those the reviewed, and then the most confident."""
    placed = {n: s.gates[path] for n, s in gating.samples.items() if s.counts.get(path)}
    if not placed:
        raise InputError(f"No sample has any events in '{gating.strategy[path].name}'.")
    return sorted(
        placed,
        key=lambda n: (n in gating.findings, not placed[n].reviewed, -(placed[n].confidence or 0)),
    )[:_SEARCHED_SAMPLES]
