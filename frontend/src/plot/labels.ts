/** Placing each gate's label where it cannot be taken for another's. */

import { percent } from "../format";
import type { Picture } from "../types";
import { SIDE, border, clamp } from "./geometry";

type Box = [left: number, top: number, right: number, bottom: number];
const LONGEST_NAME = 26;

const area = ([left, top, right, bottom]: Box) => (right - left) * (bottom - top);

function overlap(a: Box, b: Box): number {
  const [wide, high] = [
    Math.min(a[2], b[2]) - Math.max(a[0], b[0]),
    Math.min(a[3], b[3]) - Math.max(a[1], b[1]),
  ];
  return Math.max(wide, 0) * Math.max(high, 0);
}

export function labels({ window, gates }: Picture, type: number, named: boolean) {
  const boxes = gates.map((gate): Box => {
    const corners = border(window, gate);
    const [xs, ys] = [corners.map(([x]) => clamp(x)), corners.map(([, y]) => clamp(y))];
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  });
  const taken: Box[] = [];
  return gates.flatMap(({ name, colour, above, percent: share }, index) => {
    const own = boxes[index]!;
    if (!name) return [];
    // Quadrants' names differ only in their signs, one of which would be cut out.
    const signs = above?.map((side) => (side ? "+" : "−")).join(" / ");
    const short =
      name.length > LONGEST_NAME ? (signs ?? `${name.slice(0, 12)}…${name.slice(-12)}`) : name;
    const text = named ? `${short}  ${percent(share)}` : percent(share);
    const [width, height] = [0.68 * type * text.length + type / 2, 1.6 * type];
    const [left, top, right, bottom] = own;
    // A gate that runs off the plot is labelled at that edge, away from its neighbours.
    const [xs, middle] = [[left, right - width], (left + right - width) / 2];
    const across =
      left === 0 && right < SIDE
        ? [left, middle]
        : right === SIDE && left > 0
          ? [right - width, middle]
          : [middle, ...xs];
    const inside = bottom === SIDE && top > 0 ? [bottom - height, top] : [top, bottom - height];
    const up =
      top > height && bottom < SIDE
        ? [top - height, bottom, ...inside]
        : [...inside, top - height, bottom];
    const places = up.flatMap((y) =>
      across.map((x): Box => {
        const [a, b] = [clamp(x, 0, SIDE - width), clamp(y, 0, SIDE - height)];
        return [a, b, a + width, b + height];
      }),
    );
    const cost = (place: Box) => {
      // Within its own gate, only a smaller gate can claim it.
      const rivals = boxes.filter(
        (other) =>
          other !== own && (area(other) < area(own) || overlap(place, own) < area(place) / 2),
      );
      const sum = (others: Box[]) =>
        others.reduce((total, other) => total + overlap(place, other), 0);
      return sum(rivals) + 5 * sum(taken);
    };
    const best = places.reduce((a, b) => (cost(b) < cost(a) - 1 ? b : a));
    taken.push(best);
    return { text, colour, x: best[0] + width / 2, y: best[3] - 0.45 * type };
  });
}
