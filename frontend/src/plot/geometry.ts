/** Outlines on the screen, and what dragging does to their points. The server decides the rest. */

import type { Axis, Gate, Outline, PlotWindow, Point } from "../types";

/** A place in the plot's own square, which is SIDE wide, with y downwards. */
export type Spot = [number, number];
export const SIDE = 400;
const FAR = 50 * SIDE;
const NO_AXIS: Axis = { label: "", channel: "", low: 0, high: 1, ticks: [] };

export interface Handle {
  spot: Spot;
  /** The outline once the handle is at this point. */
  moved: (to: [number, number]) => Outline;
  vertex?: number;
  adds?: boolean;
  closes?: boolean;
}

export const clamp = (value: number, low = 0, high = SIDE) => Math.min(Math.max(value, low), high);

export function across(axis: Axis, place: number): number {
  return (SIDE * (place - axis.low)) / (axis.high - axis.low);
}

/** An open end goes far off the plot: downwards and left unless `upper`. */
export function toSpot({ axes }: PlotWindow, [x, y]: Point, upper = false): Spot {
  const open = upper ? FAR : -FAR;
  const [along, up] = [
    x === null ? open : across(axes[0], x),
    y === null ? open : across(axes[1] ?? NO_AXIS, y),
  ];
  return [along, SIDE - up];
}

export function toPoint({ axes }: PlotWindow, [x, y]: Spot): [number, number] {
  const at = (axis: Axis, share: number) => axis.low + (share / SIDE) * (axis.high - axis.low);
  return [at(axes[0], x), at(axes[1] ?? NO_AXIS, SIDE - y)];
}

/** The corners to draw. */
export function border(window: PlotWindow, outline: Outline & Pick<Gate, "above">): Spot[] {
  const spots = outline.points.map((point, index) => toSpot(window, point, index === 1));
  if (outline.kind === "polygon") return spots;
  const [[x, y], second, third] = spots as [Spot, Spot, Spot];
  if (outline.kind === "ellipse") {
    return Array.from({ length: 72 }, (_, step) => {
      const [a, b] = [Math.cos((step * Math.PI) / 36), Math.sin((step * Math.PI) / 36)];
      return [
        x + a * (second[0] - x) + b * (third[0] - x),
        y + a * (second[1] - y) + b * (third[1] - y),
      ];
    });
  }
  const [right, top] = outline.above ?? [true, true];
  const [farX, farY] =
    outline.kind === "quadrant" ? [right ? FAR : -FAR, top ? -FAR : FAR] : second;
  return [
    [x, y],
    [farX, y],
    [farX, farY],
    [x, farY],
  ];
}

export function shifted(outline: Outline, dx: number, dy: number): Outline {
  const points = outline.points.map(([x, y]): Point => [
    x === null ? x : x + dx,
    y === null ? y : y + dy,
  ]);
  return { kind: outline.kind, points };
}

/** A rectangle whose edges were dragged past each other is still a rectangle. */
export function box(a: Point, b: Point): Outline {
  const ordered = (axis: 0 | 1) => {
    const [low, high] = [a[axis], b[axis]];
    return low !== null && high !== null && low > high ? [high, low] : [low, high];
  };
  const [[left = null, right = null], [bottom = null, top = null]] = [ordered(0), ordered(1)];
  return {
    kind: "rectangle",
    points: [
      [left, bottom],
      [right, top],
    ],
  };
}

/** A side that is drawn past the plot's edge is left open, and so takes what is piled there. */
export function opened({ axes }: PlotWindow, { kind, points: [low, high] }: Outline): Outline {
  const within = (point: Point, isWithin: (place: number, axis: Axis) => boolean) =>
    point.map((place, axis) => (place !== null && isWithin(place, axes[axis]!) ? place : null));
  const points = [
    within(low!, (place, axis) => place >= axis.low),
    within(high!, (place, axis) => place <= axis.high),
  ];
  return { kind, points: points as Point[] };
}

export function handles(window: PlotWindow, outline: Outline): Handle[] {
  const { kind, points } = outline;
  const spots = points.map((point, index) => toSpot(window, point, index === 1));
  if (kind === "rectangle")
    return boxHandles(points as [Point, Point], spots as [Spot, Spot], window.axes.length);
  const vertices = spots.map((spot, vertex): Handle => ({
    spot,
    vertex: kind === "polygon" ? vertex : undefined,
    moved: (to) => ({ kind, points: points.with(vertex, to) }),
  }));
  if (kind !== "polygon") return vertices.slice(kind === "ellipse" ? 1 : 0);
  const middles = spots.flatMap(([x, y], before): Handle[] => {
    const [nextX, nextY] = spots[(before + 1) % spots.length]!;
    const moved = (to: Point) => ({ kind, points: points.toSpliced(before + 1, 0, to) });
    const spot: Spot = [(x + nextX) / 2, (y + nextY) / 2];
    const isVisible = clamp(spot[0]) === spot[0] && clamp(spot[1]) === spot[1];
    return isVisible && Math.hypot(nextX - x, nextY - y) > 14 ? [{ spot, moved, adds: true }] : [];
  });
  return [...middles, ...vertices];
}

/** An open side has a handle on the plot's edge, which closes it. */
function boxHandles(corners: [Point, Point], spots: [Spot, Spot], dimensions: number): Handle[] {
  type End = 0 | 1 | null;
  const sides = (axis: 0 | 1): End[] => (axis < dimensions ? [0, 1, null] : [null]);
  const isOpen = (axis: 0 | 1, end: End) => end !== null && corners[end][axis] === null;
  const place = (axis: 0 | 1, end: End) => {
    if (end === null) return (clamp(spots[0][axis]) + clamp(spots[1][axis])) / 2;
    return isOpen(axis, end) ? clamp(spots[end][axis]) : spots[end][axis];
  };
  const pairs = sides(0).flatMap((x) => sides(1).map((y) => [x, y] as const));
  return pairs
    .filter(([x, y]) => (x === null || y === null ? x !== y : !isOpen(0, x) && !isOpen(1, y)))
    .map(([x, y]) => ({
      spot: [place(0, x), place(1, y)],
      closes: isOpen(0, x) || isOpen(1, y),
      moved: (to) => {
        const next = structuredClone(corners);
        if (x !== null) next[x][0] = to[0];
        if (y !== null) next[y][1] = to[1];
        return box(...next);
      },
    }));
}
