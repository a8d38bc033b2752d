"""The run's samples: their states, and adding, excluding, removing and mapping them."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import Query
from pydantic import Field

from gatewright.data.errors import InputError, NotFoundError
from gatewright.data.progress import Progress
from gatewright.learn import sample_changes
from gatewright.review.messages import Action, Advice, Answer, Message
from gatewright.review.routing import App, Routes
from gatewright.review.study_changes import change_study
from gatewright.runs.missing_markers import missing_markers
from gatewright.runs.nearby import nearby_folders
from gatewright.runs.study import SampleRecord, Study

routes = Routes()

MemberState = Literal["gated", "ungated", "incomplete", "failed", "excluded", "removed"]
Names = Annotated[list[str], Field(min_length=1)]
_SHOWN: dict[str, tuple[MemberState, ...]] = {
    "problems": ("incomplete", "failed"),
    "out": ("excluded", "removed"),
}


class Mapping(Message):
    """The sample's own name for a channel, and the run's."""

    old: str
    new: str


class Member(Message):
    """`missing` has the markers that it lacks, each with the likely `old` name, or none."""

    name: str
    state: MemberState
    file: str
    events: int | None
    populations: int
    reason: Advice
    checks: list[str]
    missing: list[Mapping]
    mapped: list[Mapping]


class Members(Message):
    """`total` counts the samples that fit the filters, and `states` all."""

    revision: int
    total: int
    states: dict[str, int]
    rows: list[Member]


class MemberChannel(Message):
    name: str
    marker: str


class Folder(Message):
    path: str
    files: int


class Sources(Message):
    """`batches` has a sample for each way of reading files, if the run has several."""

    folders: list[Folder]
    batches: list[str]


class OnSamples(Action):
    samples: Names


class Exclude(OnSamples):
    reason: str


class Add(Action):
    paths: Names
    like: str | None


class MapMarker(Action, Mapping):
    """Without `samples`, in all that have `old` and lack `new`."""

    samples: Names | None


@routes.get("/members")
def members(
    app: App,
    show: str = "",
    find: str = "",
    skip: Annotated[int, Query(ge=0)] = 0,
    take: Annotated[int, Query(ge=0, le=200)] = 50,
) -> Members:
    """A page of the samples. Those that need attention come first."""
    state = app.session.state
    states = {name: _state(record) for name, record in state.study.records.items()}
    names = [
        name
        for name, own in states.items()
        if own in _SHOWN.get(show, [own]) and find.casefold() in name.casefold()
    ]
    flagged = state.gating.findings
    names.sort(key=lambda name: (states[name] not in _SHOWN["problems"], name not in flagged))
    rows = [_member(state.study, name) for name in names[skip : skip + take]]
    counts = Counter[str](states.values())
    return Members(revision=state.revision, total=len(names), states=counts, rows=rows)


@routes.get("/member-channels")
def member_channels(app: App, sample: str) -> list[MemberChannel]:
    """A sample's channels, even if it has no gates."""
    study = app.session.state.study
    if sample not in study.records or not study.records[sample].file:
        raise NotFoundError(f"The run has no file for '{sample}'.")
    channels = study.cohort([sample])[sample].channels
    return [MemberChannel(name=each.name, marker=each.marker) for each in channels]


@routes.get("/sources")
def sources(app: App) -> Sources:
    study = app.session.state.study
    folders = [Folder(path=str(path), files=n) for path, n in nearby_folders(study).items()]
    batches = sample_changes.batches(study)
    return Sources(folders=folders, batches=batches if len(batches) > 1 else [])


@routes.task("/add-samples", "Adding samples")
def add(request: Add, app: App, progress: Progress) -> Answer:
    # Windows puts quotes around a path that is copied.
    paths = [path for each in request.paths if (path := each.strip().strip('"'))]
    if not paths or any("\0" in path for path in paths):
        raise InputError("Give the path of a folder or a file.")
    return change_study(
        request,
        app,
        progress,
        lambda s: sample_changes.add_samples(s, paths, progress, like=request.like),
    )


@routes.task("/exclude", "Excluding samples")
def exclude(request: Exclude, app: App, progress: Progress) -> Answer:
    names, reason = request.samples, request.reason
    return change_study(
        request, app, progress, lambda s: sample_changes.exclude_samples(s, names, reason, progress)
    )


@routes.task("/remove", "Removing samples")
def remove(request: OnSamples, app: App, progress: Progress) -> Answer:
    return change_study(
        request,
        app,
        progress,
        lambda s: sample_changes.remove_samples(s, request.samples, progress),
    )


@routes.task("/bring-back", "Bringing samples back")
def bring_back(request: OnSamples, app: App, progress: Progress) -> Answer:
    names = request.samples
    return change_study(
        request, app, progress, lambda s: sample_changes.bring_back_samples(s, names, progress)
    )


@routes.task("/gate-again", "Gating samples")
def gate_again(request: OnSamples, app: App, progress: Progress) -> Answer:
    return change_study(
        request, app, progress, lambda s: sample_changes.gate_again(s, request.samples, progress)
    )


@routes.task("/map-marker", "Mapping a marker")
def map_marker(request: MapMarker, app: App, progress: Progress) -> Answer:
    old, new, names = request.old, request.new, request.samples
    return change_study(
        request, app, progress, lambda s: sample_changes.rename_marker(s, old, new, names, progress)
    )


def _state(record: SampleRecord) -> MemberState:
    if record.removed:
        return "excluded" if record.excluded else "removed"
    if not record.current:
        return "failed"
    return (
        "incomplete" if record.current.skipped else "gated" if record.current.gates else "ungated"
    )


def _member(study: Study, name: str) -> Member:
    record, gated = study.records[name], study.records[name].current
    skipped = next(iter(gated.skipped.values()), "") if gated else ""
    missing = [] if record.removed else missing_markers(study, name)
    return Member(
        name=name,
        state=_state(record),
        file=str(record.file.path) if record.file else "",
        events=record.acquisition.events,
        populations=len(gated.gates) if gated else 0,
        reason=record.excluded if record.removed else record.failure or skipped,
        checks=[each.check for each in study.gating.findings.get(name, ())],
        missing=[Mapping(old=each.likely, new=each.marker) for each in missing],
        mapped=[Mapping(old=old, new=new) for old, new in record.mapped.items()],
    )
