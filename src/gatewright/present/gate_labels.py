"""Where each gate's label goes: in or beside its gate, and off outlines, events and other labels.

Everything is in the plot's unit square. Every place on a grid is given a cost, and the least wins.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt

from gatewright.data.arrays import Floats, kernel
from gatewright.present.lettering import LINE_HEIGHT, text_width


class _Form(NamedTuple):
    """A way to write a label. `shrinking` is a share of the usual size of letters.

    `rows` is 0 for the name alone. A `brief` label lacks the words with which all names begin, and
    lies only in its own gate or close beside it.
    """

    rows: int
    shrinking: float
    cost: float
    brief: bool = False

    def lines(self, name: str, share: str) -> tuple[str, ...]:
        """On one row, on two, or on three with the name broken at the space nearest its middle."""
        if self.rows < 2:
            return (f"{name}  {share}" if self.rows else name,)
        spaces = [place for place, letter in enumerate(name) if letter == " "]
        if self.rows == 2 or not spaces:
            return name, share
        cut = min(spaces, key=lambda place: abs(place - len(name) / 2))
        return name[:cut], name[cut + 1 :], share


# Cells along each side of the grid.
_CELLS = 72
_FORMS = (
    *(_Form(2, 1, 0), _Form(1, 1, 0.4), _Form(3, 1, 0.5)),
    *(_Form(2, 0.85, 0.8), _Form(1, 0.85, 1.1), _Form(3, 0.85, 1.2)),
)
_BRIEF, _NAME_ALONE = _Form(2, 0.85, 0, True), _Form(0, 0.85, 0, True)
# With more labels than this in others' gates, their lines would be a tangle.
_MAX_STRAYS = 2
# A brief label has this share of its cells in its gate, or is in none and this near, in cells.
_MIN_INSIDE = 0.6
_MAX_BRIEF_GAP = 6
# A label that costs more than this gets the first choice in another attempt, up to so many.
_GOOD_ENOUGH = 2.0
_ATTEMPTS = 4
# The cost of each cell on another label, and of each so close beside one that they read as one.
_ON_LABEL = 1e6
_BESIDE_LABEL = 0.25
_SIDE_GAP = 6
# The cost of touching an outline.
_ON_OUTLINE = 30.0
# The cost of lying wholly on the densest events, in another gate, and outside its own gate.
_ON_EVENTS = 12.0
_IN_OTHER_GATE = 9.0
_OUTSIDE = 0.35
# The cost of being a whole side away from its gate, and from a corner of it.
_FROM_GATE = 9.0
_FROM_CORNER = 0.5
# As a share of the side. A label that is further from its gate gets a line to it.
_MAX_GAP = 0.05
# The top right corner is kept for a remark on the labels that have no room.
_LONGEST_REMARK = "000 of 000 unlabelled"
# Labels are as wide as this at least, so that a gate's label has one place in every sample.
_USUAL_SHARE = "00.0%"


@dataclass(frozen=True, eq=False)
class Label:
    """A label's lines, lower left corner and font size, and the ends of any line to its gate.

    It has no lines if there is no room for it.
    """

    lines: tuple[str, ...]
    place: Floats
    font: float
    leader: Floats | None


class _Choice(NamedTuple):
    """A way to write a label, its size in the unit square, and the cost of each place for it."""

    lines: tuple[str, ...]
    font: float
    size: Floats
    cells: Floats
    costs: Floats


# By gate: the cost of its label, how it is written, and its row and column.
_Placed = dict[int, tuple[float, _Choice, int, int]]


def place_labels(
    outlines: Sequence[Floats], texts: Sequence[tuple[str, str]], crowding: Floats, font: float
) -> list[Label]:
    """Place each gate's name and percentage. `crowding` is a square grid of events, from 0 to 1.

    Labels never overlap. On a crowded plot they are made brief, and then some are left out.
    """
    if not outlines:
        return []
    insides = [_rasterise(each, filled=True) for each in outlines]
    edges = _running_sums(np.sum([_rasterise(each, filled=False) for each in outlines], axis=0))
    shrunk = np.asarray(Image.fromarray(crowding).resize((_CELLS, _CELLS), Image.Resampling.BOX))
    # Even a lone event counts, since rare events are what a reader looks for.
    events, gates = 0.3 * np.sign(shrunk) + 0.7 * np.sqrt(shrunk), np.sum(insides, axis=0)

    brief_names = _without_common_words([name for name, _ in texts])

    @cache
    def sums_for(number: int) -> tuple[Floats, Floats]:
        """Running sums of the gate's own cells, and of the cost of lying on each cell."""
        own = insides[number]
        # Where gates overlap, the part that is its own alone tells it from the others.
        others = np.where(own, 0.05 * (gates > 1), gates > 0)
        unwanted = _ON_EVENTS * events + _IN_OTHER_GATE * others + _OUTSIDE * (1 - own)
        return _running_sums(own), _running_sums(unwanted)

    @cache
    def choice(number: int, form: _Form) -> _Choice:
        (own, unwanted), (name, share) = sums_for(number), texts[number]
        name = brief_names[number] if form.brief else name
        lines, usual = form.lines(name, share), form.lines(name, _USUAL_SHARE)
        extent = text_width("\n".join([*lines, *usual])), LINE_HEIGHT * len(lines)
        size = font * form.shrinking * np.array(extent)
        # With a margin of half a cell or more on each side.
        cells = np.minimum(np.ceil(size * _CELLS).astype(int) + 1, _CELLS)
        inside, crossed = _box_sums(own, cells), _box_sums(edges, cells)
        gap = distance_transform_edt(inside == 0)
        costs = (
            form.cost
            + _box_sums(unwanted, cells) / cells.prod()
            + _ON_OUTLINE * (crossed > 0)
            + crossed
            + _FROM_GATE * gap / _CELLS
            + _FROM_CORNER * _distances_from_corners(outlines[number], cells)
        )
        if form.brief:
            is_beside = (_box_sums(_running_sums(gates), cells) == 0) & (gap <= _MAX_BRIEF_GAP)
            costs[(inside < _MIN_INSIDE * cells.prod()) & ~is_beside] = _ON_LABEL
        return _Choice(lines, font * form.shrinking, size, cells, costs)

    visible = cache(lambda: [_visible_part(each) for each in outlines])
    # Small gates have the fewest places to choose from, so they go first.
    order = sorted(range(len(outlines)), key=lambda n: insides[n].sum())
    attempts = []
    for _ in range(_ATTEMPTS):
        attempts.append(placed := _place_in_turn(order, choice, _FORMS))
        worst = max(placed, key=lambda n: placed[n][0])
        if worst == order[0] or placed[worst][0] < _GOOD_ENOUGH:
            break
        order = [worst, *(n for n in order if n != worst)]
    best = min(attempts, key=lambda each: sum(cost**2 for cost, *_ in each.values()))
    strays = 0
    for number, (_, chosen, row, column) in best.items():
        middle = row + chosen.cells[1] // 2, column + chosen.cells[0] // 2
        strays += bool(gates[middle] and not insides[number][middle])
    if strays > _MAX_STRAYS or not _all_fit(best):
        remark = font * text_width(_LONGEST_REMARK), font * LINE_HEIGHT + 0.015
        for form, corner in ((_BRIEF, (0, 0)), (_NAME_ALONE, (0, 0)), (_NAME_ALONE, remark)):
            if _all_fit(best := _place_in_turn(order, choice, [form], corner)):
                break
    labels = []
    for number, (cost, chosen, row, column) in sorted(best.items()):
        place = (((column, row) + chosen.cells / 2) / _CELLS - chosen.size / 2).clip(0)
        if cost >= _ON_LABEL:
            labels.append(Label((), place, chosen.font, None))
        else:
            leader = _leader(place, chosen.size, number, outlines, visible)
            labels.append(Label(chosen.lines, place, chosen.font, leader))
    return labels


def _without_common_words(names: Sequence[str]) -> list[str]:
    """`Cluster 12` becomes `#12`, since a bare number reads as a percentage."""
    words = [name.split(" ") for name in names]
    columns = zip(*(each[:-1] for each in words), strict=False)
    common = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    rests = (" ".join(each[common:]) for each in words)
    return [f"#{rest}" if rest.isdigit() else rest for rest in rests]


def _all_fit(placed: _Placed) -> bool:
    return all(cost < _ON_LABEL for cost, *_ in placed.values())


def _place_in_turn(
    order: Sequence[int],
    choice: Callable[[int, _Form], _Choice],
    forms: Sequence[_Form],
    corner: tuple[float, float] = (0, 0),
) -> _Placed:
    """Give each label the cheapest place that is left.

    `corner` is the width and height that stay free at the top right.
    """
    taken, placed = np.zeros((_CELLS, _CELLS)), {}
    left, bottom = (max(int(_CELLS * (1 - each)), 0) for each in corner)
    taken[bottom:, left:] = _ON_LABEL
    for number in order:
        on_labels, found = _running_sums(taken), list[tuple[float, _Choice, int, int]]()
        for form in forms:
            if all(form.cost < cost for cost, *_ in found):
                each = choice(number, form)
                costs = each.costs + _box_sums(on_labels, each.cells)
                row, column = divmod(int(costs.argmin()), costs.shape[1])
                found.append((float(costs[row, column]), each, row, column))
        placed[number] = cost, each, row, column = min(found, key=lambda each: each[0])
        if cost < _ON_LABEL:
            lines, end = taken[row : row + each.cells[1]], column + each.cells[0]
            lines[:, max(column - _SIDE_GAP, 0) : end + _SIDE_GAP] += _BESIDE_LABEL
            lines[:, column:end] += _ON_LABEL
    return placed


def any_overlap(outlines: Sequence[Floats]) -> bool:
    """Whether two gates share much of the smaller one, so that only colour tells them apart."""
    if len(outlines) < 2:
        return False
    insides = np.array([_rasterise(each, filled=True).ravel() for each in outlines])
    shared = insides @ insides.T
    areas = np.diag(shared)
    return bool(np.triu(shared > 0.4 * np.minimum.outer(areas, areas), 1).any())


def _leader(
    place: Floats,
    size: Floats,
    number: int,
    outlines: Sequence[Floats],
    visible: Callable[[], list[shapely.Geometry]],
) -> Floats | None:
    """A line from a label to its gate, unless it is in that gate, or beside it and no other."""
    box = shapely.box(*(place - 0.005), *(place + size + 0.005))
    if shapely.contains_xy(shapely.Polygon(outlines[number]), *(place + size / 2)):
        return None
    shapes = visible()
    distances = shapely.distance(box.centroid, shapes)
    is_nearest = (np.delete(distances, number) > distances[number] + 0.01).all()
    # Beside a gate that runs off the plot, a label would seem to name the other side of its line.
    is_closed = bool(((outlines[number] >= 0) & (outlines[number] <= 1)).all())
    if is_closed and is_nearest and box.distance(shapes[number]) < _MAX_GAP:
        return None
    # It ends a little inside, since an edge may be shared with a neighbour.
    inner = shapely.buffer(shapes[number], -0.025)
    line = shapely.shortest_line(box, shapes[number] if inner.is_empty else inner)
    return shapely.get_coordinates(line)


def _visible_part(outline: Floats) -> shapely.Geometry:
    """The part of a gate that is on the plot, or else the nearest point of the plot's edge."""
    part = shapely.make_valid(shapely.Polygon(outline)).intersection(shapely.box(0, 0, 1, 1))
    return shapely.Point(outline.mean(axis=0).clip(0, 1)) if part.is_empty else part


def _rasterise(vertices: Floats, *, filled: bool) -> Floats:
    """The cells that a polygon covers, or that its outline crosses."""
    image = Image.new("L", (_CELLS, _CELLS))
    corners = np.floor(vertices * _CELLS).ravel().tolist()
    ImageDraw.Draw(image).polygon(corners, fill=1 if filled else None, outline=1)
    cells = np.frombuffer(image.tobytes(), np.uint8).reshape(_CELLS, _CELLS).astype(float)
    if filled and not cells.any():  # A gate beyond the frame is labelled at the nearest edge.
        column, row = (vertices.mean(axis=0) * _CELLS).clip(0, _CELLS - 1).astype(int)
        cells[row, column] = 1
    return cells


@kernel
def _running_sums(grid: Floats) -> Floats:
    sums = np.zeros((_CELLS + 1, _CELLS + 1))
    for row in range(_CELLS):
        along = 0.0
        for column in range(_CELLS):
            along += grid[row, column]
            sums[row + 1, column + 1] = sums[row, column + 1] + along
    return sums


def _box_sums(running: Floats, cells: Floats) -> Floats:
    """The sum in a box of this width and height, for each place of its lower left cell."""
    width, height = map(int, cells)
    rows = running[height:] - running[:-height]
    return rows[:, width:] - rows[:, :-width]


def _distances_from_corners(vertices: Floats, cells: Floats) -> Floats:
    """For each place of a box, how far it is from the gate's outer corner, where readers look."""
    low, high = np.clip([vertices.min(axis=0), vertices.max(axis=0)], 0, 1)
    distances = []
    for start, end, length in zip(low, high, cells / _CELLS, strict=True):
        places = np.arange(_CELLS + 1 - math.floor(length * _CELLS + 0.5)) / _CELLS
        corner = start + 0.015 if end < 0.98 and start + end < 0.9 else end - length - 0.015
        distances.append(np.abs(places - corner))
    return np.add.outer(distances[1], distances[0])
