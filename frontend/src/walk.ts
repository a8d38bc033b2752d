/** Going from plot to plot: through one plot's samples, or through the queue of the whole run. */

import { address, request } from "./api";
import { counted, whole } from "./format";
import { memorize, recall } from "./memory";
import { namesOn, population as at } from "./pages/parts";
import { queued } from "./queue";
import { type Scope, go, route } from "./route";
import { type AllStandings, loadStandings } from "./standings";
import { tell, useResource } from "./store";
import type { Population, Stop } from "./types";

/** Each move asks the server where to go, so it follows this tab's edits and those of others. */
export interface Walk {
  /** What is stepped through, and where the user is among those. */
  noun: string;
  position: string;
  previous?: () => void;
  next?: () => void;
  /** Go on from a plot that has been accepted. */
  onward: () => Promise<void>;
}

// Earlier stops that the left arrow can go back to.
const LONGEST_TRAIL = 200;

const isSamePlot = (a: Stop, b: Stop) =>
  a.sample === b.sample && at(a.population)?.plot === at(b.population)?.plot;
const stops = (list: "trail" | "skipped") => recall<Stop[]>(list) ?? [];

export function forgetWalk(): void {
  memorize("trail", []);
  memorize("skipped", []);
}

export function useWalk(population: Population, sample?: string, standings?: AllStandings): Walk {
  const scope = route.value.queue;
  const left = useResource(scope ? address("queue", { scope }) : null).data?.left;
  const here = { sample: sample ?? "", population: population.path };
  return scope ? throughQueue(scope, here, left) : throughSamples(population, sample, standings);
}

function throughQueue(scope: Scope, here: Stop, left?: number): Walk {
  const others = (list: "trail" | "skipped", stop: Stop) =>
    stops(list).filter((each) => !isSamePlot(each, stop));
  const onward = () => {
    memorize("trail", [...others("trail", here), here].slice(-LONGEST_TRAIL));
    return goToFirst(scope);
  };
  const last = others("trail", here).at(-1);
  return {
    noun: "plot",
    position: left === undefined ? "" : `${counted(left, "plot")} left`,
    previous:
      last &&
      (() => {
        memorize("trail", others("trail", here).slice(0, -1));
        memorize(
          "skipped",
          others("skipped", here).filter((each) => !isSamePlot(each, last)),
        );
        go(last);
      }),
    next: () => {
      memorize("skipped", [...others("skipped", here), here]);
      onward();
    },
    onward,
  };
}

/** The plots below a skipped one go on waiting for it. */
export async function goToFirst(scope: Scope): Promise<void> {
  const skipped = stops("skipped");
  const queue = await whileHere(request(address("queue", { scope, most: skipped.length + 1 })));
  if (!queue) return;
  const first = queue.stops.find((stop) => !skipped.some((each) => isSamePlot(each, stop)));
  if (first) return go({ page: "edit", queue: scope, ...first });
  if (queue.left)
    tell(`That is the end, but for ${counted(queue.left, "plot")} at or below those you skipped.`);
  go({ page: "overview" });
}

function throughSamples({ path, plot }: Population, sample?: string, shown?: AllStandings): Walk {
  const rows = shown ? queued(shown, path) : [];
  const place = rows.findIndex((each) => each.sample === sample);
  const [previous, next] = [rows[place - 1], rows[place + 1]].map(
    (to) => to && (() => go({ sample: to.sample })),
  );
  const onward = async () => {
    const all = await whileHere(loadStandings(path));
    if (!all) return;
    const now = queued(all, path);
    const from = now.findIndex((each) => each.sample === sample);
    const open = [...now.slice(from + 1), ...now.slice(0, Math.max(from, 0))].find(
      (each) => each.canAccept,
    );
    if (open) return go({ sample: open.sample });
    const run = await whileHere(request(address("queue", { scope: "unreviewed" })));
    if (!run) return;
    const hidden = [...all.rows.values()].filter((each) => each.canAccept).length;
    const elsewhere = run.left ? `Still unreviewed in the run: ${counted(run.left, "plot")}.` : "";
    const own = hidden
      ? `None of the samples shown is left, but ${namesOn(plot)} is unreviewed in ${whole(hidden)} more.`
      : `No sample has a gate left to review for ${namesOn(plot)}.`;
    tell(`${own} ${elsewhere}`);
    go({ page: "grid" });
  };
  const position = `${place < 0 ? "–" : whole(place + 1)} of ${whole(rows.length)}`;
  return { noun: "sample", position, previous, next, onward };
}

/** An answer, unless it failed or the user has gone elsewhere meanwhile. */
export async function whileHere<T>(answer: Promise<T>): Promise<T | undefined> {
  const from = route.value;
  const got = await answer.catch((error) => void tell(error.message, true));
  return route.value === from ? got : undefined;
}
