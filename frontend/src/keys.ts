/** Keyboard shortcuts. */

import { useLayoutEffect } from "preact/hooks";
import { job } from "./store";

let isRepeatEnded = false;
addEventListener("keydown", (event) => (isRepeatEnded &&= event.repeat), true);

/** A key that is being held does nothing more until it is pressed again. */
export function endKeyRepeat(): void {
  isRepeatEnded = true;
}

/** Keys are named like "a", "shift+arrowleft" and "mod+z", where mod is Ctrl or Cmd. */
export function useKeys(actions: Record<string, (() => unknown) | false | undefined>): void {
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      const target = event.target as Element;
      const typing = target.matches("select, textarea, input:not([type=checkbox])");
      const isCovered = document.querySelector("dialog[open], :popover-open");
      if (isCovered || job.value || typing || event.altKey) return;
      const shifted = event.shiftKey && event.key !== "?";
      const mod = event.ctrlKey || event.metaKey;
      const name = `${mod ? "mod+" : ""}${shifted ? "shift+" : ""}${event.key.toLowerCase()}`;
      const action = actions[name];
      // A key that is held down must not accept samples unseen.
      const isIgnored = event.repeat && (name === "a" || isRepeatEnded);
      if (action) event.preventDefault();
      if (action && !isIgnored) action();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}
