/** Following the pointer in a plot's own square. */

import type { Spot } from "./geometry";

const SLIP_PIXELS = 3;

export function spotOf(event: MouseEvent, plot = event.currentTarget as SVGGraphicsElement): Spot {
  const toPlot = plot.getScreenCTM()!.inverse();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPlot);
  return [x, y];
}

/** Calls `move` during a drag, and `end` with whether it was one, and was not called off. */
export function follow(
  start: PointerEvent,
  move: (to: Spot, from: Spot) => void,
  end: (dragged: boolean) => void,
): void {
  if (start.button !== 0) return;
  const plot = (start.currentTarget as SVGGraphicsElement).closest(".plot")!.querySelector("svg")!;
  const from = spotOf(start, plot);
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  let dragged = false;
  const finish = (kept: boolean) => {
    listening.abort();
    end(dragged && kept);
  };
  const onMove = (event: PointerEvent) => {
    dragged ||=
      Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > SLIP_PIXELS;
    if (dragged) move(spotOf(event, plot), from);
  };
  // No other key may change the sample under a drag.
  const onKey = (event: KeyboardEvent) => {
    event.stopPropagation();
    if (event.key === "Escape") finish(false);
  };
  addEventListener("pointermove", onMove, options);
  addEventListener("pointerup", () => finish(true), options);
  addEventListener("pointercancel", () => finish(false), options);
  addEventListener("keydown", onKey, options);
}
