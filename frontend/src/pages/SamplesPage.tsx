/** Every sample of the run with its state, and adding, excluding and mapping them. */

import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { act } from "../actions";
import { address, request } from "../api";
import { AddSamplesDialog } from "../dialogs/AddSamplesDialog";
import { ExcludeDialog } from "../dialogs/ExcludeDialog";
import { MapMarkerDialog } from "../dialogs/MapMarkerDialog";
import { counted, whole } from "../format";
import { useRemembered } from "../memory";
import { link } from "../route";
import { dialog, overview, useLoaded } from "../store";
import type { Mapping, Member } from "../types";
import { Pager } from "./Pager";
import { Waiting } from "./parts";

const PAGE = 50;
const STATES: Record<Member["state"], [words: string, badge: string]> = {
  gated: ["Gated", "accepted"],
  ungated: ["No gates yet", ""],
  incomplete: ["Incomplete", "flagged"],
  failed: ["Not gated", "flagged"],
  excluded: ["Excluded", ""],
  removed: ["Removed", ""],
};
const ALL = { show: "", find: "", skip: 0 };

const isOut = ({ state }: Member) => state === "excluded" || state === "removed";

export function SamplesPage() {
  const [view, setView] = useRemembered("samples page", ALL);
  const [ticked, setTicked] = useState<string[]>([]);
  const { revision } = overview.value!;
  const url = address("members", { ...view, take: PAGE });
  // One key for all filters, so that the table stays while the next is loaded.
  const { data, error } = useLoaded("members", () => request(url), `${url} ${revision}`);
  const look = (change: Partial<typeof ALL>) => setView({ skip: 0, ...change });
  // Before the paint, or a tick that follows at once would be cleared too.
  useLayoutEffect(() => setTicked([]), [url, revision]);
  useEffect(() => void (data && view.skip && view.skip >= data.total && look({})), [data]);
  if (!data) return <Waiting error={error} />;
  const chosen = data.rows.filter((row) => ticked.includes(row.name));
  const summary = Object.entries(STATES).flatMap(([state, [words]]) =>
    data.states[state] ? `${whole(data.states[state])} ${words.toLowerCase()}` : [],
  );
  const toggle = (name: string) =>
    setTicked(ticked.includes(name) ? ticked.filter((each) => each !== name) : [...ticked, name]);
  const isAll = chosen.length > 0 && chosen.length === data.rows.length;
  return (
    <>
      <div class="heading">
        <div class="titles">
          <h1>Samples</h1>
          <p>{summary.join(" · ")}</p>
        </div>
        <button onClick={() => (dialog.value = <AddSamplesDialog />)}>Add samples…</button>
      </div>
      <div class="filters">
        <select
          aria-label="Show"
          value={view.show}
          onChange={(event) => look({ show: event.currentTarget.value })}
        >
          <option value="">All samples</option>
          <option value="problems">Incomplete or not gated</option>
          <option value="out">Excluded or removed</option>
        </select>
        <input
          type="search"
          aria-label="Find a sample"
          placeholder="Find a sample"
          value={view.find}
          onInput={(event) => look({ find: event.currentTarget.value })}
        />
        <span class="spacer" />
        <Actions chosen={chosen} />
      </div>
      <section class="card members">
        <table>
          <thead>
            <tr>
              <th>
                <input
                  type="checkbox"
                  aria-label="Select this page"
                  checked={isAll}
                  onChange={() => setTicked(isAll ? [] : data.rows.map((row) => row.name))}
                />
              </th>
              <th>Sample</th>
              <th>State</th>
              <th class="number">Events</th>
              <th class="number">Populations</th>
              <th>Notes</th>
            </tr>
          </thead>
          <tbody>
            {data.rows.map((row) => (
              <Row key={row.name} row={row} ticked={chosen.includes(row)} onTick={toggle} />
            ))}
          </tbody>
        </table>
        {!data.total && <p class="empty">No sample fits these filters.</p>}
      </section>
      {data.total > PAGE && (
        <Pager skip={view.skip} size={PAGE} total={data.total} onTurn={(skip) => look({ skip })} />
      )}
    </>
  );
}

function Actions({ chosen }: { chosen: Member[] }) {
  const names = (fits: (row: Member) => boolean) => chosen.filter(fits).map((row) => row.name);
  const [present, out] = [names((row) => !isOut(row)), names(isOut)];
  return (
    <>
      {chosen.length > 0 && <span class="soft">{counted(chosen.length, "sample")} selected</span>}
      <button
        disabled={present.length !== 1}
        onClick={() => (dialog.value = <MapMarkerDialog sample={present[0]!} />)}
      >
        Map a marker…
      </button>
      <button
        disabled={!present.length}
        title="Leave out for a reason, until it is brought back"
        onClick={() => (dialog.value = <ExcludeDialog samples={present} />)}
      >
        Exclude…
      </button>
      <button
        disabled={!present.length}
        title="Take out what does not belong to the study, until its file is added again"
        onClick={() => act("remove", { samples: present })}
      >
        Remove
      </button>
      <button disabled={!out.length} onClick={() => act("bring-back", { samples: out })}>
        Bring back
      </button>
    </>
  );
}

function Row(props: { row: Member; ticked: boolean; onTick: (name: string) => void }) {
  const { row, ticked, onTick } = props;
  const { name, state, events } = row;
  const hasCounts = !isOut(row) && state !== "failed";
  const [words, badge] = STATES[state];
  return (
    <tr data-sample={name} class={isOut(row) ? "soft" : undefined}>
      <td>
        <input type="checkbox" aria-label={name} checked={ticked} onChange={() => onTick(name)} />
      </td>
      <th title={row.file}>
        {hasCounts ? <a href={link({ page: "sample", sample: name })}>{name}</a> : name}
      </th>
      <td>
        <span class={`badge ${badge}`}>{words}</span>
      </td>
      <td class="number">{events === null ? "–" : whole(events)}</td>
      <td class="number">
        {hasCounts ? `${row.populations} of ${overview.value!.populations.length}` : "–"}
      </td>
      <td class="notes">
        <Notes row={row} />
      </td>
    </tr>
  );
}

function Notes({ row: { name, state, reason, missing, mapped, checks } }: { row: Member }) {
  const map = (offered: Mapping) => () =>
    (dialog.value = <MapMarkerDialog sample={name} offered={offered} />);
  return (
    <>
      {missing.length > 0 ? (
        <p>
          <span class="reasons">Lacks</span>
          {missing.map((each) => (
            <button onClick={map(each)}>
              {each.new}: {each.old ? `is it ${each.old}?` : "choose its channel"}
            </button>
          ))}
        </p>
      ) : (
        reason && (
          <p>
            <span class={state === "excluded" ? undefined : "reasons"}>{reason}</span>
            {state !== "excluded" && (
              <button onClick={() => act("gate-again", { samples: [name] })}>Gate again</button>
            )}
          </p>
        )
      )}
      {checks.length > 0 && <p class="reasons">Flagged: {checks.join(", ")}</p>}
      {mapped.length > 0 && (
        <p class="soft">Mapped: {mapped.map((each) => `${each.old} is ${each.new}`).join(", ")}</p>
      )}
    </>
  );
}
