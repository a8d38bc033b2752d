/** Where the user is. It is kept in the address, so that reloading and Back work. */

import { signal } from "@preact/signals";

export interface Route {
  page?: "grid" | "edit" | "sample" | "draw" | "checks";
  population?: string;
  sample?: string;
}

const read = (): Route => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const route = signal(read());
addEventListener("hashchange", () => (route.value = read()));

export function link(change: Route): string {
  const pairs = Object.entries({ ...route.value, ...change }).filter(([, v]) => v !== undefined);
  return `#${new URLSearchParams(pairs)}`;
}

export function go(change: Route, replace = false): void {
  history[replace ? "replaceState" : "pushState"](null, "", link(change));
  route.value = read();
}
