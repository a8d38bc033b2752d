"""The files that the page downloads. They are written in the run, and no others are served."""

import itertools
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.wording import counted, some_of
from gatewright.formats.atomic import atomic_path, unused_path
from gatewright.formats.flowjo.writer import source_workspace
from gatewright.formats.output import Output, writing
from gatewright.formats.tables.csv_writer import write_lines
from gatewright.gates.gating import NOT_YET_GATED, Gating
from gatewright.learn.matrix_change import IS_CONTROL
from gatewright.present.exports import export, missing_workspace_note
from gatewright.review.messages import Answer
from gatewright.runs.tables import Tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DownloadKind = Literal["table", "xlsx", "wsp", "report", "gatingml", "log"]

_SUFFIXES = {
    "table": "-populations.csv",
    "xlsx": ".xlsx",
    "wsp": ".wsp",
    "report": "-report.html",
    "gatingml": "-gatingml.zip",
    "log": "-edits.csv",
}
_DOWNLOAD = "a download"
# Pictures kept in memory for the pages that show them. Each page shows one at a time.
_MAX_PICTURES = 16


class Download(Answer):
    """`notices` say what the file lacks. The page asks before it downloads such a file."""

    download: str
    name: str


class Downloads:
    def __init__(self, run: Path) -> None:
        self._name, self.folder = run.resolve().name, run / "exports"
        self._files: list[Path] = []
        self._pictures: dict[int, bytes] = {}
        self._picture_numbers = itertools.count()

    def __getitem__(self, number: int) -> Path:
        if not 0 <= number < len(self._files) or not self._files[number].is_file():
            raise InputError("That file is no longer there. Make it again.")
        return self._files[number]

    def make(self, gating: Gating, kind: DownloadKind, progress: Progress) -> Download:
        if not len(gating.strategy):
            raise InputError("Draw a gate first.")
        path, left_out = self._replaceable_path(self._name + _SUFFIXES[kind]), {}
        if kind in ("table", "log"):
            with writing(gating, path, _DOWNLOAD) as output:
                lines = Tables().counts(gating) if kind == "table" else Tables().log(gating)
                write_lines(output.file(), lines)
        elif kind == "report":
            from gatewright.present.report import report

            left_out = report(gating, path, title=self._name, progress=progress)
        elif kind == "gatingml":
            with TemporaryDirectory() as temporary:
                (files := Path(temporary) / "gatingml").mkdir()
                left_out = export(gating, "gatingml", files, progress=progress)
                _zip(gating, files, path)
        else:
            left_out = export(gating, "xlsx" if kind == "xlsx" else "wsp", path, progress=progress)
        if not path.exists() or left_out.keys() >= gating.samples.keys():
            raise InputError(next(iter(left_out.values())))
        notices = [*gaps(gating, kind, left_out), *left_out.values()]
        if kind == "wsp":
            notices[:0] = _old_gates(gating, _absent(gating, left_out))
            notices += _workspace_notes(gating, path)
        return Download(download=self.offer(path), name=path.name, notices=notices)

    def save(
        self, ending: str, write: Callable[[Path], object], notices: Iterable[str] = ()
    ) -> Download:
        """Offer what `write` puts in a file, whose name is the run's and then `ending`."""
        write(path := self._replaceable_path(self._name + ending))
        return Download(download=self.offer(path), name=path.name, notices=list(notices))

    def save_figure(
        self, gating: Gating, ending: str, draw: Callable[[], "Figure"], notices: Iterable[str]
    ) -> Download:
        from gatewright.present.canvas import DRAWING_LOCK
        from gatewright.present.chart_panels import save_figure

        def write(path: Path) -> None:
            with writing(gating, path, "a figure") as output, DRAWING_LOCK:
                save_figure(draw(), output)

        return self.save(ending, write, notices)

    def show(self, draw: Callable[[], "Figure"]) -> str:
        """The address of a figure as a picture for the page. No file is written."""
        from gatewright.present.pictures import png_of

        number = next(self._picture_numbers)
        self._pictures[number] = png_of(draw)
        self._pictures.pop(number - _MAX_PICTURES, None)
        return f"api/pictures/{number}"

    def picture(self, number: int) -> bytes:
        if number not in self._pictures:
            raise InputError("That picture is no longer there. Make it again.")
        return self._pictures[number]

    def offer(self, path: Path) -> str:
        """The address at which a file is served from now on."""
        self._files.append(path)
        return f"api/files/{len(self._files) - 1}"

    def offer_zipped(self, gating: Gating, folder: Path) -> str:
        _zip(gating, folder, archive := self._replaceable_path(f"{folder.name}.zip"))
        return self.offer(archive)

    def _replaceable_path(self, name: str) -> Path:
        """Choose a path. An earlier download is replaced, unless someone has since saved it."""
        return unused_path(
            self.folder / name, lambda p: not p.exists() or bool(Output(p, _DOWNLOAD).kind_of(p))
        )


def gaps(gating: Gating, kind: DownloadKind, left_out: Mapping[str, str]) -> Iterator[str]:
    """What someone who opens a download would not find in it."""
    if ungated := sum(len(each.gates) == 0 for each in gating.samples.values()):
        yield f"{ungated:,} of the samples have no gates yet."
    if kind == "log":
        return
    lacking = [
        name for name, each in gating.samples.items() if 0 < len(each.gates) < len(gating.strategy)
    ]
    if lacking:
        yield f"Some populations have no gate in {some_of(lacking)}."
    # Nobody misses the compensation controls among the results.
    missed = {name: why for name, why in gating.removed.items() if why != IS_CONTROL}
    yield from replace(gating, removed=missed).removal_notes
    if gating.unfinished:
        yield NOT_YET_GATED
    if absent := _absent(gating, left_out):
        yield f"It lacks the run's gates for {counted(len(absent), 'sample')}: {some_of(absent)}."


def _absent(gating: Gating, left_out: Mapping[str, str]) -> list[str]:
    return [*gating.failures, *(name for name in left_out if name in gating.samples)]


def _old_gates(gating: Gating, absent: list[str]) -> Iterator[str]:
    """A patched workspace keeps whatever the export did not reach."""
    if absent and (source := source_workspace(gating)):
        yield (
            f"Any gates and counts that it has for {some_of(absent)} are the old ones from "
            f"{source.name}, without any prediction or edit."
        )


def _workspace_notes(gating: Gating, path: Path) -> Iterator[str]:
    if note := missing_workspace_note(gating):
        yield note
    if (converted := path.with_name(f"{path.stem}_samples")).is_dir():
        yield f"FlowJo needs FCS files, so the tables were converted in {converted}."


def _zip(gating: Gating, folder: Path, archive: Path) -> None:
    with (
        writing(gating, archive, _DOWNLOAD) as output,
        atomic_path(output.file()) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as zipped,
    ):
        for file in sorted(filter(Path.is_file, folder.iterdir())):
            zipped.write(file, file.name)
