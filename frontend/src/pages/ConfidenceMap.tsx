/** Samples by populations, worst first, a page at a time or summed up by a column of the sheet. */

import { useRef } from "preact/hooks";
import { address } from "../api";
import { counted, whole } from "../format";
import { type Route, go, link, route } from "../route";
import { findingsOf, groupColumns, useResource } from "../store";
import type { MapCell, MapData, MapRow } from "../types";
import { Pager } from "./Pager";
import { STATUS_WORDS, SampleName, Waiting, askedSkip, nameOf } from "./parts";

const PAGE = 25;
// A flagged gate's cell is darkest at this confidence and below.
const WORST = 0.3;
const SIGNS = { flagged: "!", open: "", accepted: "✓", edited: "✎", ungated: "" };

export function ConfidenceMap() {
  const { find } = route.value;
  const by = groupColumns.value.find((each) => each === route.value.by);
  const { data, error } = useResource(address("map", { by, find, skip: askedSkip(), most: PAGE }));
  // The former page stays until the next has come, so that what is below it does not jump.
  const latest = useRef<{ map: MapData; by?: string } | undefined>(undefined);
  if (data) latest.current = { map: data, by };
  const shown = latest.current;
  return (
    <section class="card map">
      <div class="filters">
        <h2>Confidence</h2>
        {groupColumns.value.length > 0 && (
          <select
            aria-label="Rows"
            value={by ?? ""}
            onChange={(event) => go({ by: event.currentTarget.value || undefined }, true)}
          >
            <option value="">Each sample</option>
            {groupColumns.value.map((each) => (
              <option value={each}>By {each}</option>
            ))}
          </select>
        )}
        <input
          type="search"
          aria-label="Find a row"
          placeholder={by ? "Find a group" : "Find a sample"}
          value={find ?? ""}
          onInput={(event) => go({ find: event.currentTarget.value || undefined }, true)}
        />
        <span class="spacer" />
        {shown && (askedSkip() > 0 || shown.map.total > PAGE) && (
          <Pager
            skip={askedSkip()}
            size={PAGE}
            total={shown.map.total}
            onTurn={(to) => go({ skip: String(to) }, true)}
          />
        )}
      </div>
      {shown && !error ? <Table {...shown} /> : <Waiting error={error} />}
    </section>
  );
}

function Table({ map, by }: { map: MapData; by?: string }) {
  if (!map.rows.length) return <p class="soft">Nothing fits.</p>;
  const unfiltered: Route = { show: undefined, column: undefined, value: undefined };
  const grid = (population: string, value?: string) =>
    link({ ...unfiltered, page: "grid", population, column: value && by, value });
  const target = ({ name }: MapRow, population: string) =>
    by ? grid(population, name || undefined) : link({ page: "edit", sample: name, population });
  return (
    <>
      <div class="scrolls">
        <table>
          <tr>
            <td />
            {map.populations.map((path) => (
              <th scope="col">
                <a href={grid(path)} title={path}>
                  {nameOf(path)}
                </a>
              </th>
            ))}
          </tr>
          {map.rows.map((row) => (
            <tr key={row.name} data-row={row.name}>
              <th scope="row" class={!by && findingsOf(row.name).length ? "reasons" : undefined}>
                {by ? (
                  `${row.name || "None given"} (${whole(row.samples)})`
                ) : (
                  <SampleName sample={row.name} />
                )}
              </th>
              {row.cells.map((cell, place) => {
                const path = map.populations[place]!;
                return <Cell {...{ cell, row, path }} href={target(row, path)} isGroup={!!by} />;
              })}
            </tr>
          ))}
        </table>
      </div>
      <p class="legend">
        {(["flagged", "open", "accepted", "edited", "ungated"] as const).map((state) => (
          <span>
            <span class={`cell ${state}`}>{state !== "flagged" && SIGNS[state]}</span>
            {STATUS_WORDS[state]}
          </span>
        ))}
        <span>
          Numbers are {by && "mean"} confidence, in hundredths.
          {by && " The darker, the more of a group is flagged."}
        </span>
      </p>
    </>
  );
}

interface CellProps {
  cell: MapCell;
  row: MapRow;
  path: string;
  href: string;
  isGroup: boolean;
}

function Cell({ cell: { state, confidence, flagged }, row, path, href, isGroup }: CellProps) {
  const doubt = isGroup ? flagged / row.samples : (1 - (confidence ?? 0.5)) / (1 - WORST);
  const verdict =
    isGroup && flagged
      ? `flagged in ${whole(flagged)} of ${counted(row.samples, "sample")}`
      : STATUS_WORDS[state];
  const score = confidence === null ? "" : `, confidence ${confidence.toFixed(2)}`;
  return (
    <td>
      <a
        href={href}
        class={`cell ${state}`}
        style={{ "--doubt": Math.min(doubt, 1) }}
        title={`${nameOf(path)} on ${row.name}: ${verdict}${score}`}
        tabIndex={-1}
      >
        {confidence === null ? SIGNS[state] : Number(confidence.toFixed(2).replace(".", ""))}
      </a>
    </td>
  );
}
