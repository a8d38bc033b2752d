"""Making a spillover matrix from controls, and applying one to the run."""

from functools import partial
from typing import Annotated, Literal, Self

from pydantic import Field

from gatewright.data.channels import has_compensated_name
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.panel import is_mass
from gatewright.data.progress import Progress, silent
from gatewright.data.scales import is_marker_channel
from gatewright.formats.spillover import read_spillover
from gatewright.learn.matrix_change import apply_matrix, exclude_controls
from gatewright.review.control_files import IN_RUN, find_candidates
from gatewright.review.downloads import Download
from gatewright.review.messages import Action, Advice, Answer, Message
from gatewright.review.routing import App, Routes
from gatewright.review.study_changes import change_study
from gatewright.review.uploads import Uploads

# Tubes. The largest spectral panels have about 50 dyes.
_MAX_CONTROLS = 100

routes = Routes()


class Matrix(Message):
    """Fractions, with a row for each source."""

    sources: list[str]
    detectors: list[str]
    rows: list[list[float]]

    @classmethod
    def of(cls, matrix: Spillover) -> Self:
        rows = list(map(list, matrix.rows))
        return cls(sources=list(matrix.sources), detectors=list(matrix.detectors), rows=rows)

    def spillover(self) -> Spillover:
        return Spillover(tuple(self.sources), tuple(self.detectors), tuple(map(tuple, self.rows)))


class ControlFile(Message):
    key: str
    name: str
    place: str
    is_sample: bool
    is_likely: bool


Source = Literal["given", "file", "exported", "none", "mass"]


class CompensationState(Message):
    """What the run's first sample is compensated with, and the files that could be controls."""

    source: Source
    sample: str
    matrix: Matrix | None
    fault: Advice
    detectors: list[str]
    files: list[ControlFile]


class MakeMatrix(Action):
    """`controls` has each file's key, with its detector, `unstained`, or nothing to find out."""

    controls: Annotated[dict[str, str], Field(max_length=_MAX_CONTROLS)]
    spectral: bool | None = None


class ControlRow(Message):
    name: str
    detector: str
    chosen_by: str
    positives: int | None
    stain_index: float | None
    flags: list[str]


class Proposal(Message):
    """A matrix that is not applied yet. `samples` are those of the run that were its controls."""

    matrix: Matrix
    controls: list[ControlRow] = Field(default_factory=list)
    samples: list[str] = Field(default_factory=list)
    notes: list[Advice] = Field(default_factory=list)
    picture: str | None = None


class ControlDoubt(Message):
    """A control whose detector only the user knows."""

    key: str
    problem: str


class Proposed(Answer):
    proposal: Proposal | None = None
    doubt: ControlDoubt | None = None


class WithUpload(Action):
    upload: int


class WithMatrix(Action):
    matrix: Matrix


class WithControls(Action):
    """`controls` are samples of the run."""

    controls: list[str]


class ApplyMatrix(WithMatrix, WithControls):
    pass


@routes.get("/compensation")
def compensation(app: App) -> CompensationState:
    state = app.session.state
    name = next(iter(state.gating.samples))
    sample = state.gating.cohort[name]
    matrix = sample.adjustments.spillover or sample.spillover
    source: Source = "mass" if is_mass(sample) else "none"
    if sample.adjustments.spillover:
        source = "given"
    elif matrix and not matrix.is_identity:
        source = "file"
    elif any(has_compensated_name(each.name) for each in sample.channels):
        source = "exported"
    candidates = find_candidates(state.study, Uploads(app.session.run.path))
    return CompensationState(
        source=source,
        sample=name,
        matrix=Matrix.of(matrix) if matrix and source in ("given", "file") else None,
        fault=sample.spillover_fault,
        detectors=[each.name for each in sample.channels if is_marker_channel(each.name)],
        files=[
            ControlFile(
                key=key,
                name=each.name,
                place=each.place,
                is_sample=each.place == IN_RUN and each.name in state.gating.samples,
                is_likely=each.is_likely,
            )
            for key, each in candidates.items()
        ],
    )


@routes.task("/make-matrix", "Making a matrix")
def make_matrix(request: MakeMatrix, app: App, progress: Progress) -> Proposed:
    from gatewright.clean.controls.assignment import DetectorError
    from gatewright.clean.controls.compensate import compensate
    from gatewright.data.cohort import Cohort
    from gatewright.formats.samples import open_sample
    from gatewright.present.spillover_plots import plot_compensation

    candidates = find_candidates(app.session.state.study, Uploads(app.session.run.path))
    if not request.controls or not request.controls.keys() <= candidates.keys():
        raise InputError("Choose the controls among the files that are listed.")
    keys: dict[str, str] = {}
    for key in request.controls:
        if keys.setdefault(name := candidates[key].name, key) != key:
            raise InputError(f"Two of the chosen files are called {name}. Choose one of them.")
    tubes = Cohort({name: candidates[key].file for name, key in keys.items()}, open_sample)
    given = {name: request.controls[key] for name, key in keys.items() if request.controls[key]}
    try:
        result = compensate(tubes, detectors=given, spectral=request.spectral, progress=progress)
    except DetectorError as error:
        return Proposed(
            doubt=ControlDoubt(key=keys[error.control], problem=error.problem), notices=[]
        )
    progress("Drawing", 0, 0)
    rows = [
        ControlRow(
            name=name,
            detector=each.detector or f"({each.role})",
            chosen_by=each.chosen_by or "",
            positives=each.positives,
            stain_index=each.stain_index and min(each.stain_index, 1e6),
            flags=list(each.flags),
        )
        for name, each in result.controls.items()
    ]
    # A tube with several dyes is probably a sample that was ticked by mistake.
    used = (name for name, each in result.controls.items() if "several dyes" not in each.flags)
    proposal = Proposal(
        matrix=Matrix.of(result.spillover),
        controls=rows,
        samples=[name for name in used if candidates[keys[name]].place == IN_RUN],
        notes=[*result.failures.values(), *result.notes],
        picture=app.downloads.show(partial(plot_compensation, result)),
    )
    return Proposed(proposal=proposal, notices=[])


@routes.task("/read-matrix", "Reading the matrix")
def read_matrix(request: WithUpload, app: App, progress: Progress) -> Proposed:
    matrix = read_spillover(Uploads(app.session.run.path)[request.upload])
    return Proposed(proposal=Proposal(matrix=Matrix.of(matrix)), notices=[])


@routes.action("/export-matrix")
def export_matrix(request: WithMatrix, app: App) -> Download:
    from gatewright.clean.controls.result import Compensation

    bare = Compensation(request.matrix.spillover(), {}, (), (), {})
    return app.downloads.save("-matrix.csv", bare.save)


@routes.task("/apply-matrix", "Applying the matrix")
def apply(request: ApplyMatrix, app: App, progress: Progress) -> Answer:
    matrix = request.matrix.spillover()
    return change_study(
        request, app, progress, lambda s: apply_matrix(s, matrix, request.controls, progress)
    )


@routes.action("/exclude-controls")
def exclude(request: WithControls, app: App) -> Answer:
    return change_study(request, app, silent, lambda s: exclude_controls(s, request.controls))
