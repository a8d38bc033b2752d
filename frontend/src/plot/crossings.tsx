/** A polygon's edges that cross each other, which the server would refuse. */

import type { Spot } from "./geometry";

type Edge = [Spot, Spot];

/** The edges of this path that cross another. Its last spot is joined to its first if `closed`. */
export function crossingEdges(spots: Spot[], closed: boolean): Edge[] {
  const edges = spots
    .map((spot, index): Edge => [spots.at(index - 1)!, spot])
    .slice(closed ? 0 : 1);
  return edges.filter((a) => edges.some((b) => straddles(a, b) && straddles(b, a)));
}

/** Whether an edge's ends lie strictly on opposite sides of the other's line. */
function straddles(edge: Edge, [[x, y], [farX, farY]]: Edge): boolean {
  const side = ([atX, atY]: Spot) => (farX - x) * (atY - y) - (farY - y) * (atX - x);
  return side(edge[0]) * side(edge[1]) < 0;
}

export function Crossings({ spots, closed }: { spots: Spot[]; closed: boolean }) {
  const edges = crossingEdges(spots, closed);
  if (!edges.length) return null;
  return <path class="crossing" d={edges.map(([from, to]) => `M${from}L${to}`).join("")} />;
}
