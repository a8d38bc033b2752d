/** One plot in all samples. Only what has changed is fetched again. */

import { useRef } from "preact/hooks";
import { address, request } from "./api";
import { useLoaded } from "./store";
import type { Panel, Standing } from "./types";

/** `epoch` changes when all samples may have, as after learning. */
export interface AllStandings {
  revision: number;
  epoch: number;
  rows: Map<string, Standing>;
}

let latest: { population: string; all: AllStandings } | undefined;

/** A line about the population's plot in each sample. An unchanged line stays the same object. */
export async function loadStandings(population: string): Promise<AllStandings> {
  const known = latest?.population === population ? latest.all : undefined;
  const since = known?.revision;
  const { revision, complete, rows } = await request(address("standings", { population, since }));
  const kept = complete ? undefined : known;
  const all = { revision, epoch: kept?.epoch ?? revision, rows: new Map(kept?.rows) };
  rows.forEach((row) => all.rows.set(row.sample, row));
  latest = { population, all };
  return all;
}

/** Null loads nothing. */
export function useStandings(population: string | null) {
  return useLoaded(population, () => loadStandings(population!));
}

/** The plots of a page of samples. `revision` is one that none of them is older than. */
export function usePanels(population: string, page: Standing[], all?: AllStandings) {
  const fetched = useRef(new WeakMap<Standing, Panel>()).current;
  const key = all ? JSON.stringify([population, page.map((row) => row.sample)]) : null;
  const load = async () => {
    const lacking = page.filter((row) => !fetched.has(row));
    if (lacking.length) {
      const samples = lacking.map((row) => row.sample);
      const { panels } = await request(address("grid", { population, samples }));
      lacking.forEach((row, place) => fetched.set(row, panels[place]!));
    }
    return { revision: all!.revision, panels: page.map((row) => fetched.get(row)!) };
  };
  return useLoaded(key, load, all);
}
