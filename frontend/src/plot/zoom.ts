/** Looking at a plot through another window than its usual one. */

import { useRef, useState } from "preact/hooks";
import { address } from "../api";
import { useResource } from "../store";
import type { Gate, PanelData, PlotWindow } from "../types";
import { useEdges } from "./edges";
import { SIDE, border, clamp, toPoint } from "./geometry";

export function useZoom(usual: PanelData) {
  const { sample, parent } = usual.panel;
  const [url, setUrl] = useState<string | null>(null);
  const zoomed = useResource<PanelData>(url).data;
  // The former window stays until the next has come, so that the plot does not jump back between.
  const latest = useRef<PanelData | undefined>(undefined);
  latest.current = url ? (zoomed ?? latest.current) : undefined;
  const shown = latest.current ?? usual;
  const panel = useEdges(shown.panel, shown === usual);
  const where = { sample, parent, window: panel.window.id };
  return {
    panel,
    revision: shown.revision,
    isZoomed: url !== null,
    zoom: (factor: number, [x, y]: [number, number]) =>
      setUrl(address("zoomed", { ...where, factor, x, y })),
    fit: () => setUrl(url ? null : address("fitted", where)),
  };
}

/** The middle of what is in view of a gate, or else of the window. */
export function centreOf(window: PlotWindow, gate?: Gate): [number, number] {
  if (gate?.kind === "quadrant") return gate.points[0] as [number, number];
  const corners = gate ? border(window, gate) : [[SIDE / 2, SIDE / 2]];
  const middle = (axis: 0 | 1) => {
    const places = corners.map((corner) => clamp(corner[axis]!));
    return (Math.min(...places) + Math.max(...places)) / 2;
  };
  return toPoint(window, [middle(0), middle(1)]);
}
