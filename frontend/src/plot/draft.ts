/** The polygon being drawn. Its vertices are in display units, so that a zoom keeps them. */

import { useLayoutEffect, useState } from "preact/hooks";
import { crossingEdges } from "./crossings";

type Vertex = [number, number];
export type Draft = ReturnType<typeof useDraft>;

const CROSSING = "The red edges cross. Take back a vertex with Ctrl-Z.";
const CLOSING = "The closing edge would cross another. Add a vertex, or take one back with Ctrl-Z.";
const TOO_FEW = "A polygon needs at least three vertices.";
// The keys that still reach the page. Any other could accept, reset or leave the plot.
const PASSED_KEYS = /^([-+=f?]|escape|tab|enter|f\d+)$/i;

export function useDraft() {
  // `placed` keeps the vertices that were taken back, for redo.
  const [{ placed, count, refusal }, set] = useState({
    placed: [] as Vertex[],
    count: 0,
    refusal: "",
  });
  const vertices = placed.slice(0, count);
  const step = (by: number) =>
    set(({ placed, count }) => ({
      placed,
      count: Math.min(Math.max(count + by, 0), placed.length),
      refusal: "",
    }));

  // It holds the keys until the tool is left, so that one Ctrl-Z too many does not undo a gate.
  const isStarted = placed.length > 0;
  useLayoutEffect(() => {
    if (!isStarted) return;
    const press = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).matches("select, input");
      if (isTyping || document.querySelector("dialog[open]") || PASSED_KEYS.test(event.key)) return;
      event.stopPropagation();
      const [key, mod] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
      if (mod && (key === "y" || (key === "z" && event.shiftKey))) step(1);
      else if ((mod && key === "z") || key === "backspace" || key === "delete") step(-1);
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", press, true);
    return () => removeEventListener("keydown", press, true);
  }, [isStarted]);

  const crosses = (closed: boolean) => crossingEdges(vertices, closed).length > 0;
  return {
    vertices,
    problem: crosses(false) ? CROSSING : refusal,
    add: (vertex: Vertex) => set({ placed: [...vertices, vertex], count: count + 1, refusal: "" }),
    clear: () => set({ placed: [], count: 0, refusal: "" }),
    /** Whether the polygon can be finished. If not, `problem` says why. */
    tryClosing(): boolean {
      const refusal = count < 3 ? TOO_FEW : crosses(true) ? CLOSING : "";
      set({ placed, count, refusal });
      return !refusal;
    },
  };
}
