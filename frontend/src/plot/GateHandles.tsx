/** Dragging a plot's gates: whole, or by a vertex, an edge or a crossing. */

import { useState } from "preact/hooks";
import { useKeys } from "../keys";
import { tell } from "../store";
import type { Gate, Outline, Picture } from "../types";
import { Crossings } from "./crossings";
import { type Handle, SIDE, type Spot, border, clamp, handles, shifted, toPoint } from "./geometry";
import { follow } from "./pointer";

interface Props {
  picture: Picture;
  chosen?: Gate;
  onChoose: (gate: Gate) => void;
  /** Null ends a preview that came to nothing. */
  onPreview: (gate: Gate, outline: Outline | null) => void;
  onChange: (gate: Gate, outline: Outline) => void;
}

const NUDGE = 2;
// Every pair of edges is compared at each move of the pointer.
const MAX_CHECKED_VERTICES = 300;

export function GateHandles({ picture, chosen, onChoose, onPreview, onChange }: Props) {
  const { window } = picture;
  const [picked, setPicked] = useState<{ path: string; vertex: number }>();
  const vertex = picked?.path === chosen?.path ? picked?.vertex : undefined;

  const drag = (
    event: PointerEvent,
    gate: Gate,
    shape: (to: Spot, from: Spot) => Outline,
    click?: () => void,
  ) => {
    let outline: Outline | null = null;
    onChoose(gate);
    follow(
      event,
      (to, from) => onPreview(gate, (outline = shape(to, from))),
      (dragged) => {
        if (dragged && outline) onChange(gate, outline);
        else if (outline) onPreview(gate, null);
        else click?.();
      },
    );
  };
  const slid = (gate: Gate, to: Spot, from: Spot) => {
    const [[x, y], [startX, startY]] = [toPoint(window, to), toPoint(window, from)];
    return shifted(gate, x - startX, y - startY);
  };
  const grab = (event: PointerEvent, gate: Gate, handle: Handle) => {
    const at = (spot: Spot) => handle.moved(toPoint(window, spot));
    // By how far the pointer went, since a handle beyond the plot is drawn on its edge.
    const [x, y] = handle.spot;
    setPicked(handle.vertex === undefined ? undefined : { path: gate.path, vertex: handle.vertex });
    drag(
      event,
      gate,
      (to, from) => at([x + to[0] - from[0], y + to[1] - from[1]]),
      handle.adds ? () => onChange(gate, at(handle.spot)) : undefined,
    );
  };
  const remove = (gate: Gate, index: number) => {
    setPicked(undefined);
    if (gate.points.length <= 3) tell("A polygon needs at least three vertices.", true);
    else onChange(gate, { kind: gate.kind, points: gate.points.toSpliced(index, 1) });
  };
  const nudge = (x: number, y: number) =>
    chosen?.editable && (() => onChange(chosen, slid(chosen, [x, y], [0, 0])));
  const removePicked = chosen && vertex !== undefined && (() => remove(chosen, vertex));
  useKeys({
    "shift+arrowleft": nudge(-NUDGE, 0),
    "shift+arrowright": nudge(NUDGE, 0),
    "shift+arrowup": nudge(0, -NUDGE),
    "shift+arrowdown": nudge(0, NUDGE),
    delete: removePicked,
    backspace: removePicked,
  });

  return (
    <>
      <svg width={SIDE} height={SIDE}>
        {picture.gates
          .toSorted((a, b) => Number(a === chosen) - Number(b === chosen))
          .map((gate) => (
            <polygon
              key={gate.path}
              class={`body ${gate.kind} ${gate === chosen ? "chosen" : ""}`}
              fill={gate.colour}
              points={border(window, gate).join(" ")}
              onPointerDown={(event) =>
                gate.kind === "quadrant" || !gate.editable
                  ? onChoose(gate)
                  : drag(event, gate, (to, from) => slid(gate, to, from))
              }
            />
          ))}
        {chosen?.kind === "polygon" && chosen.points.length <= MAX_CHECKED_VERTICES && (
          <Crossings spots={border(window, chosen)} closed />
        )}
      </svg>
      {chosen?.editable &&
        handles(window, chosen).map((handle) => (
          <circle
            class={`handle ${handle.adds ? "adds" : "moves"} ${vertex !== undefined && handle.vertex === vertex ? "picked" : ""}`}
            cx={clamp(handle.spot[0])}
            cy={clamp(handle.spot[1])}
            r={handle.adds ? 2.2 : 3.2}
            stroke={chosen.colour}
            stroke-dasharray={
              handle.closes || handle.spot.some((place) => Math.abs(clamp(place) - place) > 1)
                ? "2 2"
                : undefined
            }
            onPointerDown={(event) => grab(event, chosen, handle)}
            onDblClick={() => handle.vertex !== undefined && remove(chosen, handle.vertex)}
          />
        ))}
    </>
  );
}
