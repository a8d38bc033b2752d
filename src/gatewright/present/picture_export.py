"""The picture export: each sample's gates, and the evidence against each flagged sample."""

from gatewright.data.progress import Progress
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import Output
from gatewright.gates.gating import Gating
from gatewright.present.checks import plot_checks
from gatewright.present.pictures import DRAWING_LOCK, write_gate_pictures
from gatewright.runs.folder import CHECK_PICTURES


def export_pictures(
    gating: Gating, output: Output, progress: Progress, suffix: str = "png"
) -> dict[str, str]:
    """Write `<sample>.png` and `checks/<sample>.png`, or SVG or PDF. Returns the failures."""
    folder = output.path / CHECK_PICTURES
    files = output.sample_files(gating.findings, f".{suffix}", folder)
    failures = write_gate_pictures(gating, output, progress, suffix)
    # Flags follow the cohort, so a sample that an earlier export drew may be sound by now.
    for file in list(folder.glob(f"*.{suffix}")):
        if output.kind_of(file) == output.kind:
            file.unlink()
    drawn = [name for name in files if name not in failures]
    for done, name in enumerate(drawn, 1):
        with DRAWING_LOCK, atomic_path(files[name]) as draft:
            plot_checks(gating, name).savefig(draft, dpi=100)
        progress("Drawing checks", done, len(drawn))
    return failures
