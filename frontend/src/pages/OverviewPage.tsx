/** The opening page: what is left to review, the worst of it, and what to do next. */

import { useEffect } from "preact/hooks";
import { address } from "../api";
import { counted, whole } from "../format";
import { Icon } from "../Icon";
import { useKeys } from "../keys";
import { type Scope, link } from "../route";
import { flaggedSamples, isPartlyGated, useResource } from "../store";
import type { Overview, PicturedStop, Workload } from "../types";
import { forgetWalk, goToFirst } from "../walk";
import { Findings, SampleFlag } from "./Checks";
import { ConfidenceMap } from "./ConfidenceMap";
import { NextSteps } from "./NextSteps";
import { Badge, PlotWhenSeen, Reasons, SampleName, Waiting, namesOn } from "./parts";

// Samples that fail a check. The rest are on the page of the checks.
const MOST_LISTED = 3;

export function OverviewPage({ run }: { run: Overview }) {
  const { data, error } = useResource(address("workload"));
  useEffect(forgetWalk, []);
  if (!data) return <Waiting error={error} />;
  const hasPlots = run.populations.some((each) => each.plot);
  const flagged = flaggedSamples.value;
  return (
    <>
      <Summary run={run} workload={data} />
      {data.doubtful === 0 && <NextSteps run={run} />}
      {data.worst.length > 0 && (
        <div class="worst">
          {data.worst.map((stop) => (
            <WorstPlot key={stop.sample + stop.population} {...stop} />
          ))}
        </div>
      )}
      {hasPlots && <ConfidenceMap />}
      {flagged.length > 0 && (
        <h2 id="flagged-samples" class="section">
          Samples that fail a check
          <a href={link({ page: "checks" })}>All {whole(flagged.length)}, and marker levels</a>
        </h2>
      )}
      {flagged.slice(0, MOST_LISTED).map(({ name }) => (
        <Findings key={name} sample={name} title={name} opened />
      ))}
    </>
  );
}

function Summary({ run, workload }: { run: Overview; workload: Workload }) {
  const { doubtful, unreviewed } = workload;
  const flagged = flaggedSamples.value.length;
  const start = (scope: Scope) => () => goToFirst(scope);
  useKeys({ s: doubtful ? start("doubtful") : unreviewed > 0 && start("unreviewed") });
  const [title, detail] = verdict(run, workload);
  return (
    <div class="heading">
      <div class="titles">
        <h1>{title}</h1>
        <p>{detail}</p>
      </div>
      {flagged > 0 && (
        <button
          class="reasons"
          onClick={() => document.getElementById("flagged-samples")!.scrollIntoView()}
        >
          {counted(flagged, "flagged sample")}
        </button>
      )}
      {doubtful > 0 ? (
        <button class="primary start" onClick={start("doubtful")}>
          Start <kbd>S</kbd> <Icon name="right" />
        </button>
      ) : (
        unreviewed > 0 && (
          <button onClick={start("unreviewed")}>
            Review those too <kbd>S</kbd>
          </button>
        )
      )}
    </div>
  );
}

function verdict(run: Overview, { doubtful, doubtfulSamples, unreviewed }: Workload): string[] {
  if (!run.populations.length)
    return ["No gates yet", `${counted(run.samples.length, "sample")} to gate.`];
  if (doubtful)
    return [
      `${counted(doubtful, "doubtful plot")} in ${counted(doubtfulSamples, "sample")}`,
      "Start shows the worst first, and each plot before those below it.",
    ];
  if (unreviewed)
    return ["Nothing is doubtful", `${counted(unreviewed, "plot")} not reviewed, none flagged.`];
  if (isPartlyGated.value) return ["Not every sample is gated", "The gates so far are reviewed."];
  return ["Every gate is reviewed", "No prediction will move them."];
}

function WorstPlot({ sample, population, panel, worseBelow }: PicturedStop) {
  return (
    <article class="tile card flagged" data-sample={sample}>
      <header>
        <SampleName sample={sample} />
        <Badge panel={panel} />
      </header>
      <a
        href={link({ page: "edit", queue: "doubtful", sample, population })}
        aria-label={`Edit ${namesOn(panel.plot)} on ${sample}`}
      >
        <PlotWhenSeen picture={panel} />
      </a>
      <footer>
        {panel.flags.length ? <Reasons panel={panel} /> : <p>{namesOn(panel.plot)}</p>}
        {worseBelow !== null && <p>A plot below it has {worseBelow.toFixed(2)}.</p>}
        <SampleFlag sample={sample} />
      </footer>
    </article>
  );
}
