/** Shapes that the user has changed and that the server has not yet sent back. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { act, rewinding, saving } from "./actions";
import { overview } from "./store";
import type { Actions, Gate, Outline, Panel } from "./types";

/** `from` is the revision whose shapes these were made from, however much has arrived since. */
interface Previews {
  from: number;
  outlines: Record<string, Outline>;
}

export function useReshaping(panel: Panel, revision: number) {
  const [previews, setPreviews] = useState<Previews>();
  const isDragging = useRef(false);
  const unsentNudge = useRef<Actions["reshape"]["request"] | null>(null);
  // A drag keeps the functions of the moment when it began, and so also this.
  const from = previews?.from ?? revision;
  const isSettled = saving.value === 0 && revision === overview.value?.revision;
  useLayoutEffect(
    () => void (isSettled && !isDragging.current && setPreviews(undefined)),
    [isSettled, revision],
  );

  /** Quadrants about one crossing move together. */
  const keyOf = (gate: Gate): string => {
    const stored = panel.gates.find((each) => each.path === gate.path) ?? gate;
    const together = panel.gates.find(
      (g) => g.kind === "quadrant" && `${g.points}` === `${stored.points}`,
    );
    return (together ?? gate).path;
  };
  const show = (gate: Gate, outline: Outline) =>
    setPreviews((now) => ({
      from: Math.min(from, now?.from ?? from),
      outlines: { ...now?.outlines, [keyOf(gate)]: outline },
    }));

  return {
    // A shape that is not yet counted has no percentage.
    gates: panel.gates.map((gate): Gate => {
      const outline = previews?.outlines[keyOf(gate)];
      return outline ? { ...gate, ...outline, percent: null } : gate;
    }),
    isPreviewed: previews !== undefined,
    /** After an undo, the shapes on the screen are not the ones that a drag would change. */
    isBehind: !isSettled && rewinding.value && !isDragging.current,
    /** Show a drag. Null ends one that came to nothing. */
    preview(gate: Gate, outline: Outline | null): void {
      isDragging.current = outline !== null;
      if (outline) show(gate, outline);
      else setPreviews(undefined);
    },
    change(gate: Gate, outline: Outline): void {
      const isNudge = !isDragging.current && outline.points.length === gate.points.length;
      isDragging.current = false;
      show(gate, outline);
      // A held key is faster than the server, so only the latest of the waiting nudges is sent.
      if (isNudge && unsentNudge.current?.population === gate.path) {
        unsentNudge.current.outline = outline;
        return;
      }
      const where = { sample: panel.sample, population: gate.path, window: panel.window.id };
      const fields = { ...where, outline, isNudge };
      const close = () => void (unsentNudge.current === fields && (unsentNudge.current = null));
      unsentNudge.current = isNudge ? fields : null;
      act("reshape", () => (close(), fields), from).then((answer) => {
        close();
        if (!answer && !saving.value && !isDragging.current) setPreviews(undefined);
      });
    },
  };
}
