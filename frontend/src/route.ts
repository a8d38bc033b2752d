/** Where the user is. It is kept in the address, so that reloading and Back work. */

import { signal } from "@preact/signals";
import type { PageName } from "./pages";
import type { Reads } from "./types";

/** Which plots the queue of the whole run holds. */
export type Scope = Reads["queue"]["query"]["scope"];

export interface Route {
  page?: PageName;
  population?: string;
  sample?: string;
  /** "worst", "name", "percent", or "column:" and a heading of the sample sheet. */
  sort?: string;
  show?: string;
  /** Only the samples that have this value in this column of the sheet. */
  column?: string;
  value?: string;
  find?: string;
  /** The number of rows before the first of the grid or the map. */
  skip?: string;
  /** The column of the sheet by which the map sums up its samples. */
  by?: string;
  /** The editor goes through the whole run, and not through one plot's samples. */
  queue?: Scope;
  /** The tab of the results page. */
  result?: string;
}

// A change to one of these puts other samples first, so the grid goes back to its start.
const ORDERING = ["population", "sort", "show", "column", "value", "find", "by"] as const;

const read = (): Route => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const route = signal(read());
/** The present entry of the browser's history, and whether the user has been at it before. */
export const visit = signal(arrive());
addEventListener("popstate", follow);

export function link(change: Route): string {
  const now = route.value;
  const reorders = ORDERING.some((field) => field in change && change[field] !== now[field]);
  const turns = "page" in change && change.page !== now.page;
  // The overview has its own search, and the grid's must not hide the map's rows.
  const crosses = turns && [now.page, change.page].includes("overview");
  const pairs = Object.entries({
    ...now,
    ...(reorders && { skip: undefined }),
    ...(turns && { queue: undefined }),
    ...(crosses && { skip: undefined, find: undefined }),
    ...change,
  });
  return `#${new URLSearchParams(pairs.filter(([, value]) => value !== undefined))}`;
}

export function go(change: Route, replace = false): void {
  if (replace) history.replaceState(history.state, "", link(change));
  else history.pushState(null, "", link(change));
  follow();
}

function follow(): void {
  if (history.state?.key !== visit.value.key) visit.value = arrive();
  route.value = read();
}

function arrive(): { key: string; isReturn: boolean } {
  const isReturn = Boolean(history.state?.key);
  if (!isReturn) history.replaceState({ key: crypto.randomUUID() }, "");
  return { key: history.state.key, isReturn };
}
