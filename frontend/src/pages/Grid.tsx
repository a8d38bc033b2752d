/** One plot in all samples, the least confident first. */

import { useEffect, useState } from "preact/hooks";
import { address } from "../api";
import { counted, percent, whole } from "../format";
import { Icon } from "../Icon";
import { arrangement, isReviewed, queued, requeue } from "../queue";
import { link } from "../route";
import { act, overview, useResource } from "../store";
import type { GridData, Panel, Population } from "../types";
import { SampleFlag } from "./Checks";
import { GridFilters } from "./GridFilters";
import { Badge, Heading, Waiting, PlotWhenSeen, gateFlags, nameOf, namesOn } from "./parts";

const PAGE = 120;
// Long names tend to differ at their ends, so it is the middle that is cut.
const TAIL = 8;

export function Grid({ population }: { population: Population }) {
  const { path, plot } = population;
  const { data, error } = useResource<GridData>(address("grid", { population: path }));
  const [most, setMost] = useState(PAGE);
  const [ticked, setTicked] = useState(new Set<string>());
  useState(requeue);
  useEffect(() => setTicked(new Set()), [plot]);

  const all = data ? queued(data.panels, path) : [];
  const open = all.filter((panel) => !isReviewed(panel) && panel.state !== "ungated");
  const samples = open.map((panel) => panel.sample).filter((name) => ticked.has(name));
  const toggle = (name: string) => {
    const next = new Set(ticked);
    if (!next.delete(name)) next.add(name);
    setTicked(next);
  };
  const accept = () =>
    act("accept", { population: path, samples }, data!.revision).then(() => setTicked(new Set()));
  const tickUnflagged = () =>
    setTicked(new Set(open.filter((p) => p.state === "open").map((p) => p.sample)));
  const flagged = all.filter((panel) => panel.state === "flagged").length;
  const tally = data ? ` · ${counted(all.length, "sample")}, ${whole(flagged)} to check` : "";
  const ungated =
    data?.panels.filter((panel) => panel.state === "ungated" && !panel.flags.length).length ?? 0;
  return (
    <>
      <Heading
        title={namesOn(plot)}
        detail={`${population.axes.join(" × ")} of ${nameOf(population.parent)}${tally}`}
      />
      <div class="filters">
        <GridFilters />
        <span class="spacer" />
        {samples.length ? (
          <>
            <button onClick={() => setTicked(new Set())}>Clear</button>
            <button class="primary" onClick={accept}>
              <Icon name="check" /> Accept {whole(samples.length)}
            </button>
          </>
        ) : (
          <button disabled={!open.some((panel) => panel.state === "open")} onClick={tickUnflagged}>
            Select unflagged
          </button>
        )}
      </div>
      {ungated > 0 && (
        <p class="notice">
          No gate here yet on {counted(ungated, "sample")}. Finish the tree, then press “Gate the
          rest”.
        </p>
      )}
      {!data && <Waiting error={error} />}
      {data && !all.length && <p class="empty">No sample fits these filters.</p>}
      <div class="grid">
        {all.slice(0, most).map((panel) => (
          <Tile
            key={`${plot} ${panel.sample}`}
            panel={panel}
            path={path}
            ticked={ticked.has(panel.sample)}
            onTick={() => toggle(panel.sample)}
          />
        ))}
      </div>
      {all.length > most && (
        <button class="more" onClick={() => setMost(most + 2 * PAGE)}>
          Show more ({whole(all.length - most)} left)
        </button>
      )}
    </>
  );
}

function Tile({
  panel,
  path,
  ticked,
  onTick,
}: {
  panel: Panel;
  path: string;
  ticked: boolean;
  onTick: () => void;
}) {
  const { sample, state, events } = panel;
  const flags = gateFlags(panel);
  const gate = panel.gates.find((each) => each.path === path);
  const { sort, column } = arrangement.value;
  const heading = sort.startsWith("column:") ? sort.slice("column:".length) : column;
  const cell =
    heading && overview.value!.samples.find((each) => each.name === sample)?.sheet[heading];
  return (
    <article class={`tile card ${state} ${ticked ? "ticked" : ""}`} data-sample={sample}>
      <header>
        {(state === "open" || state === "flagged") && (
          <input
            type="checkbox"
            aria-label={`Select ${sample}`}
            checked={ticked}
            onChange={onTick}
          />
        )}
        <a href={link({ page: "sample", sample })} title={`${sample}: all plots`}>
          <span>{sample.slice(0, -TAIL)}</span>
          {sample.slice(-TAIL)}
        </a>
        <Badge panel={panel} />
      </header>
      <a href={link({ page: "edit", sample })} aria-label={`Edit ${sample}`}>
        <PlotWhenSeen picture={panel} />
      </a>
      <footer>
        <p>
          {gate && (
            <>
              <strong>{percent(gate.percent)}</strong> {gate.name} of{" "}
            </>
          )}
          {events !== null && counted(events, "event")}
        </p>
        {cell && (
          <p>
            {heading}: {cell}
          </p>
        )}
        {flags.length > 0 && <p class="reasons">{flags.join(" · ")}</p>}
        <SampleFlag sample={sample} />
      </footer>
    </article>
  );
}
