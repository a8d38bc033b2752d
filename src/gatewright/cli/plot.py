"""The `plot` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import Metadata, RunArgument, pairs
from gatewright.cli.console import say
from gatewright.cli.table_options import Exclude, Where, sheet_values

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The options that each kind of figure takes, besides the choice of samples and populations.
_OPTIONS = {
    "events": ("x", "y", "gate", "rows", "columns", "style", "range", "label", "size"),
    "histograms": ("marker", "by", "stacked", "range", "label", "size"),
    "strategy": ("style", "across", "range", "label", "size"),
    "markers": ("marker",),
}


def _names(flag: str, metavar: str, text: str) -> Any:
    return Option(flag, metavar=metavar, help=f"{text} Can be repeated.")


def plot(
    run: RunArgument,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .pdf, .svg or .png file to write.")
    ],
    kind: Annotated[
        Literal["events", "histograms", "strategy", "markers"],
        Option(
            help="A plot for each sample, overlaid histograms, one sample's gating strategy, or a "
            "heat map of populations by markers."
        ),
    ] = "events",
    population: Annotated[
        list[str] | None, _names("--population", "NAME", "The population to draw.")
    ] = None,
    x: Annotated[
        str | None, Option("--x", "-x", metavar="MARKER", help="For events: the axis across.")
    ] = None,
    y: Annotated[
        str | None, Option("--y", "-y", metavar="MARKER", help="For events: the axis up.")
    ] = None,
    gate: Annotated[
        str | None,
        Option(metavar="NAME", help="For events: this gate, on its own parent and axes."),
    ] = None,
    marker: Annotated[
        list[str] | None, _names("--marker", "MARKER", "For histograms and markers.")
    ] = None,
    sample: Annotated[list[str] | None, _names("--sample", "NAME", "Draw this sample.")] = None,
    where: Where = None,
    exclude: Exclude = None,
    rows: Annotated[
        str | None, Option(metavar="COLUMN", help="For events: the sheet's column for the rows.")
    ] = None,
    columns: Annotated[
        str | None, Option(metavar="COLUMN", help="For events: the sheet's column for the columns.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="For histograms: name and colour samples by it.")
    ] = None,
    stacked: Annotated[
        bool | None,
        Option("--stacked/--overlaid", help="For histograms. Over four curves are stacked."),
    ] = None,
    style: Annotated[
        Literal["pseudocolour", "contours", "dots"] | None,
        Option(help="For events and strategy. By default, pseudocolour."),
    ] = None,
    across: Annotated[
        int | None, Option(metavar="N", help="For strategy: plots in a row. By default, 3.")
    ] = None,
    scale: Annotated[
        list[str] | None,
        _names("--scale", "MARKER=SCALE", "linear, log, arcsinh:5, logicle or biex."),
    ] = None,
    axis_range: Annotated[
        list[str] | None,
        _names("--range", "MARKER=LOW:HIGH", "An axis's ends, in instrument units."),
    ] = None,
    label: Annotated[
        list[str] | None, _names("--label", "MARKER=TEXT", "The text for an axis.")
    ] = None,
    size: Annotated[
        float | None, Option(metavar="INCHES", help="The side of a plot. By default, 1.5.")
    ] = None,
    font: Annotated[
        str | None, Option(metavar="FAMILY", help="An installed font, such as Arial.")
    ] = None,
    metadata: Metadata = None,
) -> None:
    """Draw a figure for a manuscript. Text stays editable in PDF and SVG."""
    from gatewright.formats.output import writing
    from gatewright.present.canvas import using_font
    from gatewright.present.chart_panels import check_figure_name, save_figure
    from gatewright.present.figures.samples import choose_samples
    from gatewright.stats.tables.conditions import with_given_sheet

    check_figure_name(output)
    given = {
        "x": x,
        "y": y,
        "gate": gate,
        "marker": marker,
        "rows": rows,
        "columns": columns,
        "by": by,
        "stacked": stacked,
        "style": style,
        "across": across,
        "size": size,
        "range": _ranges(axis_range) or None,
        "label": pairs(label, "--label") or None,
    }
    options = {name: value for name, value in given.items() if value is not None}
    for name in sorted(options.keys() - _OPTIONS[kind]):
        kinds = " or ".join(each for each, taken in _OPTIONS.items() if name in taken)
        raise gw.InputError(f"--{name} goes with --kind {kinds}, not {kind}.")
    gating, conditions = (
        with_given_sheet(gw.load_run(run), metadata),
        sheet_values(where, "--where"),
    )
    names = choose_samples(gating, sample, conditions, sheet_values(exclude, "--exclude"))
    options["scales"] = pairs(scale, "--scale")
    with writing(gating, output, "a figure", filter(None, [metadata])) as target, using_font(font):
        target.file()  # Refuses to replace a file before the figure is drawn.
        figure = _draw(kind, gating, names, conditions, population or None, options)
        save_figure(figure, target)
    width, height = figure.get_size_inches()
    say(f"Wrote {output}, {width:.1f} by {height:.1f} inches.")
    for name in names:
        for finding in gating.findings.get(name, ()):
            say(f"{name} is flagged. {finding.reason}")


def _draw(
    kind: str,
    gating: "gw.Gating",
    names: list[str],
    where: dict[str, list[str]],
    populations: list[str] | None,
    options: dict[str, Any],
) -> "Figure":
    markers = options.pop("marker", None)
    for name in options.keys() & {"range", "label"}:
        options[f"{name}s"] = options.pop(name)
    if kind == "strategy":
        if len(names) > 1:
            raise gw.InputError(
                f"A strategy shows one sample. Choose it, as in --sample {names[0]}."
            )
        return gw.plot_strategy(gating, names[0], populations, **options)
    options |= {"samples": names, "where": where}
    if kind == "markers":
        return gw.plot_markers(gating, populations, markers, **options)
    if kind == "histograms":
        if not markers:
            raise gw.InputError("Histograms need at least one --marker.")
        return gw.plot_histograms(gating, populations, markers, **options)
    if len(populations or ()) > 1:
        raise gw.InputError("--kind events draws one --population. Histograms can overlay several.")
    return gw.plot_events(gating, *populations or (), **options)


def _ranges(given: list[str] | None) -> dict[str, tuple[float, float]]:
    ranges = {}
    for name, text in pairs(given, "--range").items():
        try:
            low, high = map(float, text.split(":"))
        except ValueError:
            raise gw.InputError(f"--range needs two numbers, as in {name}=-1000:100000.") from None
        ranges[name] = low, high
    return ranges
