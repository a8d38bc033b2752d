/** Marking the events piled on a plot's edge, and saying which gate takes them. */

import type { Gate, Pile, PlotWindow } from "../types";
import { SIDE, across } from "./geometry";

const LONGEST_NAME = 14;
// Percent of a plot's events. A small plot has no room for words about fewer.
const MIN_BRIEF_PERCENT = 2;

/** Along an axis from its low end, for text on either axis. */
export const UPRIGHT = `translate(0 ${SIDE}) rotate(-90)`;

/** It is translucent, so that the dots show where along the edge the events lie. */
export function PileBand({
  pile,
  window,
  width,
}: {
  pile: Pile;
  window: PlotWindow;
  width: number;
}) {
  const at = across(window.axes[pile.axis]!, pile.place);
  const transform = pile.axis ? UPRIGHT : undefined;
  return (
    <rect class="pile-band" x={at - width / 2} width={width} height={SIDE} transform={transform} />
  );
}

interface Props {
  pile: Pile;
  gates: Gate[];
  /** The baseline of the axis's title. */
  line: number;
  type: number;
  brief: boolean;
}

/** Written at the pile's end of the axis's title. */
export function PileNote({ pile, gates, line, type, brief }: Props) {
  const isLow = pile.end === "low";
  const share = `${Number(pile.percent.toPrecision(2))}%`;
  const pointing = (words: string) => (isLow ? `◂ ${words}` : `${words} ▸`);
  const place = { x: isLow ? 0 : SIDE, "text-anchor": isLow ? "start" : "end" };
  const judged = gates.filter((gate) => gate.path in pile.taken);
  const takers = judged
    .filter((gate) => pile.taken[gate.path]! > 0)
    .sort((a, b) => pile.taken[b.path]! - pile.taken[a.path]!);
  const part = (gate: Gate, name = gate.name) => `${name} takes ${portion(pile.taken[gate.path]!)}`;
  const none = judged.length
    ? `${judged.length > 1 ? "the gates take" : "the gate takes"} none`
    : "";
  const [first] = takers;
  const more = takers.length > 1 ? ", …" : "";
  const verdict = !first ? "out" : pile.taken[first.path] === 100 ? "in" : "part in";
  if (brief && pile.percent < MIN_BRIEF_PERCENT) return null;
  return (
    <g class={`pile ${first ? "taken" : ""}`} data-edge={`${"xy"[pile.axis]} ${pile.end}`}>
      <title>
        {`${share} of the events are piled on this edge. `}
        {takers.map((gate) => part(gate)).join(", ") || none}
      </title>
      {brief ? (
        <text {...place} y={line}>
          {pointing(judged.length ? `${share}, ${verdict}` : share)}
        </text>
      ) : (
        <text {...place} y={line - 0.6 * type}>
          {pointing(`${share} on the edge`)}
          <tspan x={place.x} dy={1.15 * type}>
            {first ? part(first, shortened(first.name)) + more : none}
          </tspan>
        </text>
      )}
    </g>
  );
}

function portion(percent: number): string {
  return percent === 100
    ? "all"
    : percent < 1
      ? "under 1%"
      : `${Math.min(Math.round(percent), 99)}%`;
}

function shortened(name: string): string {
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
}
