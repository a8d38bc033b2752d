/** Putting a page back where it was scrolled to, after a reload or Back. */

import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { memorize, recall } from "./memory";
import { visit } from "./route";

export function useKeptScroll(scroller: RefObject<HTMLElement | null>): void {
  const name = `scroll ${visit.value.key}`;
  useLayoutEffect(() => {
    const [element, leaving] = [scroller.current!, new AbortController()];
    // The content comes later, so it is tried again until it fits or the user takes over.
    let wanted: number | null = recall<number>(name) ?? 0;
    const restore = () => {
      if (wanted === null) return;
      element.scrollTop = wanted;
      if (Math.abs(element.scrollTop - wanted) < 1) wanted = null;
    };
    const options = { signal: leaving.signal, capture: true, passive: true };
    const save = () => wanted === null && memorize(name, element.scrollTop);
    element.addEventListener("scroll", save, options);
    element.addEventListener("load", restore, options);
    for (const kind of ["wheel", "pointerdown", "keydown"])
      addEventListener(kind, () => (wanted = null), options);
    const watcher = new MutationObserver(restore);
    watcher.observe(element, { childList: true, subtree: true });
    restore();
    return () => (watcher.disconnect(), leaving.abort());
  }, [name]);
}
