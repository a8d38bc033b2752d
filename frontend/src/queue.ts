/** The order in which a plot's samples are shown and reviewed. */

import { signal } from "@preact/signals";
import { naturally } from "./format";
import { findingsOf, overview } from "./store";
import type { Panel, Status } from "./types";

export interface Arrangement {
  /** "worst", "name", "percent", or "column:" and a heading of the sample sheet. */
  sort: string;
  show: "all" | "flagged" | "unreviewed" | "reviewed";
  column: string;
  value: string;
  text: string;
}

export const arrangement = signal<Arrangement>({
  sort: "worst",
  show: "all",
  column: "",
  value: "",
  text: "",
});

const URGENCY: Record<Status, number> = { flagged: 0, open: 1, ungated: 3, accepted: 2, edited: 2 };
let held: { key: string; names: string[] } | null = null;

export const isReviewed = (panel: Panel) => panel.state === "accepted" || panel.state === "edited";

/** Let the next `queued` sort and filter afresh. */
export function requeue(): void {
  held = null;
}

/** The order holds while gates are reviewed, so that nothing moves from under the user. */
export function queued(panels: Panel[], population: string): Panel[] {
  const key = JSON.stringify([population, arrangement.value, panels.length]);
  if (held?.key !== key) held = { key, names: arranged(panels, population).map((p) => p.sample) };
  const bySample = new Map(panels.map((panel) => [panel.sample, panel]));
  return held.names.flatMap((name) => bySample.get(name) ?? []);
}

function arranged(panels: Panel[], population: string): Panel[] {
  const { sort, show, column, value, text } = arrangement.value;
  const sheets = new Map(overview.value?.samples.map((each) => [each.name, each.sheet]));
  const cell = (panel: Panel, heading: string) => sheets.get(panel.sample)?.[heading] ?? "";
  const share = (panel: Panel) => panel.gates.find((g) => g.path === population)?.percent ?? -1;
  const shown = {
    all: () => true,
    flagged: (panel: Panel) => panel.state === "flagged" || findingsOf(panel.sample).length > 0,
    unreviewed: (panel: Panel) => !isReviewed(panel),
    reviewed: isReviewed,
  }[show];
  const compare = (a: Panel, b: Panel): number => {
    if (sort === "name") return naturally(a.sample, b.sample);
    if (sort === "percent") return share(b) - share(a);
    const heading = sort.startsWith("column:") ? sort.slice("column:".length) : null;
    return (
      (heading === null ? 0 : byCell(cell(a, heading), cell(b, heading))) ||
      URGENCY[a.state] - URGENCY[b.state] ||
      (a.confidence ?? 1) - (b.confidence ?? 1) ||
      naturally(a.sample, b.sample)
    );
  };
  return panels
    .filter((panel) => shown(panel) && panel.sample.toLowerCase().includes(text.toLowerCase()))
    .filter((panel) => !column || !value || cell(panel, column) === value)
    .sort(compare);
}

/** Doses such as 0.05 and 0.5 go by their value, and empty cells last. */
export function byCell(a: string, b: string): number {
  if (!a || !b) return Number(!a) - Number(!b);
  return cellValue(a) - cellValue(b) || naturally(a, b);
}

/** A comma marks thousands in 1,000 and decimals in 0,005. Text has no value. */
function cellValue(cell: string): number {
  const hasThousands = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(cell);
  return Number(cell.replaceAll(",", hasThousands ? "" : "."));
}
