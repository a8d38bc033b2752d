/** A population on any axes and scales: to look at it, or to draw a gate within it. */

import { address } from "../api";
import { counted } from "../format";
import { useRemembered } from "../memory";
import { AxesPicker, type ChosenAxes, axesQuery, usual } from "../plot/AxesPicker";
import { Workbench } from "../plot/Workbench";
import { overview, useResource } from "../store";
import type { Channel, PanelData } from "../types";
import { SampleFlag } from "./Checks";
import { Heading, SamplePicker, Waiting, nameOf, population } from "./parts";

/** What the user chose. The axes are the server's suggestion until one is changed. */
interface Choices {
  axes?: ChosenAxes;
  highlight?: string;
}

export function DrawPage({ parent, sample }: { parent: string; sample: string }) {
  const channels = useResource<Channel[]>(address("channels", { sample }));
  const first = useResource<{ x: string; y: string }>(address("first-axes", { sample, parent }));
  const [choices, choose] = useRemembered<Choices>(`axes of ${parent}`, {});
  const [x, y] = choices.axes ?? [usual(first.data?.x ?? ""), usual(first.data?.y ?? "")];
  const highlight = population(choices.highlight)?.path;
  const query = { sample, parent, ...axesQuery([x, y]) };
  const { data, error } = useResource<PanelData>(x.channel ? address("plot", query) : null);
  const events = data?.panel.events == null ? "" : ` · ${counted(data.panel.events, "event")}`;
  return (
    <>
      <Heading
        title={`New plot of ${parent ? nameOf(parent) : "all events"}`}
        detail={sample + events}
      >
        <SamplePicker sample={sample} />
      </Heading>
      <div class="editor">
        {data && !data.panel.image ? (
          <p class="empty">
            {sample} has no gate for {nameOf(parent)} yet. Choose the sample that it was drawn on,
            or press “Gate the rest”.
          </p>
        ) : data ? (
          <Workbench key={sample} {...data} firstTool="polygon" highlight={highlight} />
        ) : (
          <Waiting error={error ?? first.error} />
        )}
        <aside>
          <SampleFlag sample={sample} />
          {x.channel && (
            <AxesPicker
              channels={channels.data ?? []}
              axes={[x, y]}
              onChoice={(axes) => choose({ axes })}
            />
          )}
          {overview.value!.populations.length > 0 && (
            <HighlightPicker path={highlight} onChoice={(path) => choose({ highlight: path })} />
          )}
          <section class="card soft">
            <h2>Drawing a tree</h2>
            <ol>
              <li>Choose axes, and draw a gate on a typical sample.</li>
              <li>Press + beside a population to gate within it.</li>
              <li>Press “Gate the rest”, then check the flagged samples.</li>
            </ol>
          </section>
        </aside>
      </div>
    </>
  );
}

function HighlightPicker({ path, onChoice }: { path?: string; onChoice: (path: string) => void }) {
  return (
    <section class="card fields">
      <h2>Show a population in colour</h2>
      <select
        aria-label="Highlight"
        value={path ?? ""}
        onChange={(event) => onChoice(event.currentTarget.value)}
      >
        <option value="">None</option>
        {overview.value!.populations.map((each) => (
          <option value={each.path}>{"\u00a0".repeat(2 * each.depth) + each.name}</option>
        ))}
      </select>
    </section>
  );
}
