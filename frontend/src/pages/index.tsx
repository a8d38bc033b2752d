/** The pages, by their names in the address. A new page is a file here and an entry below. */

import type { ComponentChild } from "preact";
import { whole } from "../format";
import { CleanPage } from "../job/CleanPage";
import { CompensatePage } from "../job/CompensatePage";
import { ResultsPage } from "../job/ResultsPage";
import { SheetPage } from "../job/SheetPage";
import type { Route } from "../route";
import { flaggedSamples, samplesByName } from "../store";
import type { Overview, Population } from "../types";
import { ChecksPage } from "./Checks";
import { DrawPage } from "./DrawPage";
import { Editor } from "./Editor";
import { Grid } from "./Grid";
import { OverviewPage } from "./OverviewPage";
import { population } from "./parts";
import { SamplePage } from "./SamplePage";
import { SamplesPage } from "./SamplesPage";

/** `sample` is the one in the address, or else a sound one. */
export interface Place {
  run: Overview;
  route: Route;
  sample: string;
}

interface Page {
  view: (place: Place) => ComponentChild;
  /** A page of the whole run has a link above the tree, and ignores the address's population. */
  link?: { title: string; badge?: () => string | false };
  /** Whether the page makes no sense without a population. */
  needsPopulation?: boolean;
}

const NAMED = {
  overview: { view: ({ run }) => <OverviewPage run={run} />, link: { title: "Overview" } },
  samples: { view: () => <SamplesPage />, link: { title: "Samples" } },
  checks: {
    view: ({ run }) => <ChecksPage run={run} />,
    link: {
      title: "Sample checks",
      badge: () =>
        flaggedSamples.value.length > 0 && `${whole(flaggedSamples.value.length)} flagged`,
    },
  },
  grid: ofPlot((chosen) => <Grid population={chosen} />),
  edit: ofPlot((chosen, { sample }) => <Editor population={chosen} sample={sample} />),
  sample: { view: ({ sample }) => <SamplePage sample={sample} /> },
  draw: {
    view: ({ route: { population = "" }, sample }) => (
      <DrawPage key={population} parent={population} sample={sample} />
    ),
  },
  compensate: { view: () => <CompensatePage /> },
  clean: { view: ({ run }) => <CleanPage run={run} /> },
  sheet: { view: ({ run }) => <SheetPage run={run} /> },
  results: { view: ({ run }) => <ResultsPage run={run} /> },
} satisfies Record<string, Page>;

export type PageName = keyof typeof NAMED;
export const PAGES = new Map<string | undefined, Page>(Object.entries(NAMED));

/** Where to go instead, if the address names nothing that is in the run. */
export function corrected(run: Overview, { page, population: path, sample }: Route): Route | null {
  if (sample !== undefined && !samplesByName.value.has(sample)) return { sample: undefined };
  const named = PAGES.get(page);
  if (named && (named.link || population(path) || !(path || named.needsPopulation))) return null;
  if (!named) return { page: "overview" };
  const first =
    run.populations.find((each) => each.flagged) ?? run.populations.find((each) => each.plot);
  return first ? { page: "grid", population: first.path } : { page: "overview" };
}

function ofPlot(view: (chosen: Population, route: Route) => ComponentChild): Page {
  return {
    needsPopulation: true,
    view: ({ route }) => {
      const chosen = population(route.population)!;
      if (chosen.plot) return view(chosen, route);
      return (
        <p class="empty">
          {chosen.name} is a Boolean combination of other populations, and has no plot.
        </p>
      );
    },
  };
}
