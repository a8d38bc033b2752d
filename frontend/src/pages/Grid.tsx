/** One plot in all samples, the least confident first. */

import { useEffect, useState } from "preact/hooks";
import { act } from "../actions";
import { counted, percent, whole } from "../format";
import { Icon } from "../Icon";
import { isReviewed, queued, requeue, sortedColumn } from "../queue";
import { go, link, route, visit } from "../route";
import { usePanels, useStandings } from "../standings";
import { samplesByName } from "../store";
import type { Panel, Population } from "../types";
import { SampleFlag } from "./Checks";
import { GridFilters } from "./GridFilters";
import { Pager } from "./Pager";
import { Badge, Heading, Waiting, PlotWhenSeen, gateFlags, nameOf, namesOn } from "./parts";

// It fills whole rows of two to six plots, and is the most that the server sends at once.
const PAGE = 60;
// Long names tend to differ at their ends, so it is the middle that is cut.
const TAIL = 8;

/** `since` is the revision that was shown at the first tick, which accepting is based on. */
interface Ticks {
  names: Set<string>;
  since?: number;
}
const NO_TICKS: Ticks = { names: new Set() };

export function Grid({ population }: { population: Population }) {
  const { path, plot, gated } = population;
  const standings = useStandings(path);
  const [ticks, setTicks] = useState(NO_TICKS);
  useState(() => visit.value.isReturn || requeue());
  useEffect(() => setTicks(NO_TICKS), [plot]);

  const all = standings.data ? queued(standings.data, path) : [];
  const asked = Math.max(Math.floor(Number(route.value.skip)) || 0, 0);
  const skip = asked < all.length ? asked : 0;
  const { data, error } = usePanels(path, all.slice(skip, skip + PAGE), standings.data);
  const open = all.filter((row) => !isReviewed(row) && row.state !== "ungated");
  const unflagged = open.filter((row) => row.state === "open");
  const ticked = ticks.names;
  const samples = open.filter((row) => ticked.has(row.sample)).map((row) => row.sample);
  const tick = (names: Set<string>) =>
    setTicks({ names, since: samples.length ? ticks.since : data?.revision });
  const toggle = (name: string) => {
    const next = new Set(ticked);
    if (!next.delete(name)) next.add(name);
    tick(next);
  };
  const accept = () =>
    act("accept", { population: path, samples }, ticks.since).then(() => setTicks(NO_TICKS));
  const tickUnflagged = () => tick(new Set(unflagged.map((row) => row.sample)));
  const flagged = all.filter((row) => row.state === "flagged").length;
  const tally = data ? ` · ${counted(all.length, "sample")}, ${whole(flagged)} to check` : "";
  const ungated = samplesByName.value.size - gated;
  const pager = all.length > PAGE && (
    <Pager skip={skip} size={PAGE} total={all.length} onTurn={(to) => go({ skip: String(to) })} />
  );
  return (
    <>
      <Heading
        title={namesOn(plot)}
        detail={`${population.axes.join(" × ")} of ${nameOf(population.parent)}${tally}`}
      />
      <div class="filters">
        <GridFilters />
        <span class="spacer" />
        {pager}
        {samples.length ? (
          <>
            <button onClick={() => setTicks(NO_TICKS)}>Clear</button>
            <button class="primary" onClick={accept}>
              <Icon name="check" /> Accept {whole(samples.length)}
            </button>
          </>
        ) : (
          <button disabled={!data || !unflagged.length} onClick={tickUnflagged}>
            Select unflagged
          </button>
        )}
      </div>
      {ungated > 0 && (
        <p class="notice">
          No gate here on {counted(ungated, "sample")}. Unless its plot gives a reason, finish the
          tree, then press “Gate the rest”.
        </p>
      )}
      {!data && <Waiting error={standings.error ?? error} />}
      {data && !all.length && <p class="empty">No sample fits these filters.</p>}
      <div class="grid">
        {data?.panels.map((panel) => (
          <Tile
            key={`${plot} ${panel.sample}`}
            panel={panel}
            path={path}
            ticked={ticked.has(panel.sample)}
            onTick={() => toggle(panel.sample)}
          />
        ))}
      </div>
      {data && pager}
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
  const heading = sortedColumn() ?? route.value.column;
  const cell = heading && samplesByName.value.get(sample)?.sheet[heading];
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
