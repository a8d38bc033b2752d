/** The order in which a plot's samples are shown and reviewed. */

import { naturally } from "./format";
import { route } from "./route";
import type { AllStandings } from "./standings";
import { findingsOf, samplesByName } from "./store";
import type { Standing, Status } from "./types";

const URGENCY: Record<Status, number> = { flagged: 0, open: 1, ungated: 3, accepted: 2, edited: 2 };
let held: { key: string; names: string[] } | null = null;

export const isReviewed = ({ state }: Standing) => state === "accepted" || state === "edited";

/** Let the next `queued` sort and filter afresh. */
export function requeue(): void {
  held = null;
}

/** The order holds while gates are reviewed, so that nothing moves from under the user. */
export function queued({ rows, epoch }: AllStandings, population: string): Standing[] {
  const { sort, show, column, value, find } = route.value;
  const key = JSON.stringify([population, epoch, sort, show, column, value, find]);
  if (held?.key !== key) held = { key, names: arranged([...rows.values()]).map((r) => r.sample) };
  return held.names.map((name) => rows.get(name)!);
}

const SHOWN: Record<string, (row: Standing) => boolean> = {
  flagged: (row) => row.state === "flagged" || findingsOf(row.sample).length > 0,
  unreviewed: (row) => !isReviewed(row),
  reviewed: isReviewed,
};

/** The column of the sheet that the samples are sorted by. */
export function sortedColumn(): string | undefined {
  return route.value.sort?.match(/^column:(.*)/s)?.[1];
}

function arranged(rows: Standing[]): Standing[] {
  const { sort, show = "", column, value, find = "" } = route.value;
  const [samples, heading] = [samplesByName.value, sortedColumn()];
  const cell = (row: Standing, heading: string) => samples.get(row.sample)?.sheet[heading] ?? "";
  const compare = (a: Standing, b: Standing): number => {
    if (sort === "name") return naturally(a.sample, b.sample);
    if (sort === "percent") return (b.percent ?? -1) - (a.percent ?? -1);
    return (
      (heading === undefined ? 0 : byCell(cell(a, heading), cell(b, heading))) ||
      URGENCY[a.state] - URGENCY[b.state] ||
      (a.confidence ?? 1) - (b.confidence ?? 1) ||
      naturally(a.sample, b.sample)
    );
  };
  return rows
    .filter((row) => SHOWN[show]?.(row) ?? true)
    .filter((row) => row.sample.toLowerCase().includes(find.toLowerCase()))
    .filter((row) => !column || !value || cell(row, column) === value)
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
