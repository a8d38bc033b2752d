"""The files that the page downloads. They are written in the run, and no others are served."""

import re
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.formats.atomic import atomic_path, unused_path
from gatewright.formats.output import Output, writing
from gatewright.formats.tables.csv_writer import write_lines
from gatewright.gates.gating import NOT_YET_GATED, Gating
from gatewright.present.exports import export, missing_workspace_note
from gatewright.runs.tables import Tables

DownloadKind = Literal["table", "xlsx", "wsp", "report", "gatingml", "log"]

_SUFFIXES = {
    "table": "-populations.csv",
    "xlsx": ".xlsx",
    "wsp": ".wsp",
    "report": "-report.html",
    "gatingml": "-gatingml.zip",
    "log": "-edits.csv",
}
# Samples in a gate search. It bounds the time that the user waits.
_SEARCHED_SAMPLES = 10
_DOWNLOAD = "a download"


class Downloads:
    def __init__(self, run: Path) -> None:
        self._name, self._folder = run.resolve().name, run / "exports"
        self._files: list[Path] = []

    def __getitem__(self, number: int) -> Path:
        if not 0 <= number < len(self._files) or not self._files[number].is_file():
            raise InputError("That file is no longer there. Make it again.")
        return self._files[number]

    def make(self, gating: Gating, kind: DownloadKind, progress: Progress) -> dict[str, Any]:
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
        ungated = sum(len(each.gates) == 0 for each in gating.samples.values())
        notices = []
        if ungated:
            notices.append(f"{ungated:,} of the samples have no gates yet.")
        if gating.unfinished:
            notices.append(NOT_YET_GATED)
        if kind == "wsp" and (note := missing_workspace_note(gating)):
            notices.append(note)
        if kind == "wsp" and (converted := path.with_name(f"{path.stem}_samples")).is_dir():
            notices.append(f"FlowJo needs FCS files, so the tables were converted in {converted}.")
        return {"download": self._register(path), "notices": [*notices, *left_out.values()]}

    def search(
        self, gating: Gating, path: str, steps: int, parent: str, progress: Progress
    ) -> dict[str, Any]:
        """Run `find_gates` for a population, on sound samples: reviewed, then most confident."""
        from gatewright.present.sort_sheet import save_search
        from gatewright.search.finding import find_gates

        target = gating.strategy[path]
        path = target.path
        placed = {n: s.gates[path] for n, s in gating.samples.items() if s.counts.get(path)}
        if not placed:
            raise InputError(f"No sample has any events in '{target.name}'.")
        by_confidence = sorted(
            placed,
            key=lambda n: (
                n in gating.findings,
                not placed[n].reviewed,
                -(placed[n].confidence or 0),
            ),
        )
        cohort = gating.cohort.select(by_confidence[:_SEARCHED_SAMPLES])
        found = find_gates(
            cohort,
            target=path,
            gates=gating,
            parent=parent or None,
            max_steps=steps,
            progress=progress,
        )
        if not found.targets or not found.samples:
            raise InputError(" ".join([*found.unmet.values(), *found.failures.values()]))
        progress("Drawing the sort sheet", 0, 1)
        folder = unused_path(
            self._folder / f"gates-for-{re.sub(r'[^A-Za-z0-9+-]+', '_', target.name)}"
        )
        save_search(found, folder)
        archive = self._replaceable_path(f"{folder.name}.zip")
        _zip(gating, folder, archive)
        (evidence,) = found.targets.values()
        rows = [
            {"markers": [evidence.axes[m].label for m in step.pair], **quality._asdict()}
            for step, quality in zip(evidence.steps, evidence.held_out, strict=True)
        ]
        search = {
            "name": target.name,
            "phenotype": evidence.phenotype,
            "samples": len(found.samples),
            "heldOut": evidence.held_out_unit,
            "steps": rows,
            "figure": self._register(folder / "steps.png"),
            "sheet": self._register(folder / "sort_sheet.pdf"),
            "archive": self._register(archive),
        }
        return {"search": search, "notices": [*found.notes, *found.failures.values()]}

    def _replaceable_path(self, name: str) -> Path:
        """Choose a path. An earlier download is replaced, unless someone has since saved it."""
        return unused_path(
            self._folder / name, lambda p: not p.exists() or bool(Output(p, _DOWNLOAD).kind_of(p))
        )

    def _register(self, path: Path) -> str:
        self._files.append(path)
        return f"api/files/{len(self._files) - 1}"


def _zip(gating: Gating, folder: Path, archive: Path) -> None:
    with (
        writing(gating, archive, _DOWNLOAD) as output,
        atomic_path(output.file()) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as zipped,
    ):
        for file in sorted(filter(Path.is_file, folder.iterdir())):
            zipped.write(file, file.name)
