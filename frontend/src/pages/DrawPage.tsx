/** A new plot: choosing its axes and scales, and drawing its first gate. */

import { useState } from "preact/hooks";
import { address } from "../api";
import { counted } from "../format";
import { Workbench } from "../plot/Workbench";
import { overview, useResource } from "../store";
import type { Channel, PanelData } from "../types";
import { SampleFlag } from "./Checks";
import { Heading, SamplePicker, Waiting, nameOf } from "./parts";

interface Choice {
  channel?: string;
  scale: string;
  number: string;
}

/** Each scale, with the name and usual value of the number that it takes. */
const SCALES: Record<string, [string, string?, string?]> = {
  "": ["As usual for the channel"],
  linear: ["Linear"],
  log: ["Log"],
  logicle: ["Logicle", "Width", "1"],
  biex: ["Biex", "Width basis", "-100"],
  arcsinh: ["Arcsinh", "Cofactor", "150"],
};

export function DrawPage({ parent, sample }: { parent: string; sample: string }) {
  const channels = useResource<Channel[]>(address("channels", { sample }));
  const [x, setX] = useState<Choice>({ scale: "", number: "" });
  const [y, setY] = useState<Choice>({ scale: "", number: "" });
  const [likelyX = "", likelyY = ""] = likely(channels.data ?? [], parent);
  const [across, up] = [x.channel ?? likelyX, y.channel ?? likelyY];
  const typed = ({ scale, number }: Choice) => (SCALES[scale]?.[1] ? `${scale}:${number}` : scale);
  const query = { sample, parent, x: across, xscale: typed(x), y: up, yscale: typed(y) };
  const { data, error } = useResource<PanelData>(across ? address("plot", query) : null);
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
        {data ? (
          <Workbench key={sample} {...data} firstTool="polygon" />
        ) : (
          <Waiting error={error ?? channels.error} />
        )}
        <aside>
          <SampleFlag sample={sample} />
          <AxisPicker
            name="X"
            channels={channels.data ?? []}
            choice={{ ...x, channel: across }}
            onChoice={setX}
          />
          <AxisPicker
            name="Y"
            channels={channels.data ?? []}
            choice={{ ...y, channel: up }}
            onChoice={setY}
          />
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

/** Scatter at the top of a new tree, and else the first markers that no gate is on yet. */
function likely(channels: Channel[], parent: string): string[] {
  const used = new Set(overview.value!.populations.flatMap((each) => each.axes));
  const scatter = [/^FSC?[- _]?(A|INT)/i, /^SSC?[- _]?(A|INT)/i, /^FS/i, /^SS/i].flatMap(
    (kind) => channels.find((each) => kind.test(each.name)) ?? [],
  );
  const markers = channels.filter((each) => each.isMarker);
  const unused = markers.filter((each) => each.marker && !used.has(each.marker));
  return [...new Set([...(parent ? [] : scatter), ...unused, ...markers, ...channels])].map(
    (each) => each.name,
  );
}

interface PickerProps {
  name: "X" | "Y";
  channels: Channel[];
  choice: Choice;
  onChoice: (choice: Choice) => void;
}

function AxisPicker({ name, channels, choice, onChoice }: PickerProps) {
  const parameter = SCALES[choice.scale]?.[1];
  return (
    <section class="card fields">
      <h2>{name} axis</h2>
      <select
        aria-label={`${name} channel`}
        value={choice.channel}
        onChange={({ currentTarget: { value } }) =>
          onChoice({ channel: value, scale: "", number: "" })
        }
      >
        {name === "Y" && <option value="">None (histogram)</option>}
        {channels.map((each) => (
          <option value={each.name}>
            {each.marker ? `${each.marker} (${each.name})` : each.name}
          </option>
        ))}
      </select>
      <select
        aria-label={`${name} scale`}
        value={choice.scale}
        onChange={({ currentTarget: { value } }) =>
          onChoice({ ...choice, scale: value, number: SCALES[value]?.[2] ?? "" })
        }
      >
        {Object.entries(SCALES).map(([scale, [words]]) => (
          <option value={scale}>{words}</option>
        ))}
      </select>
      {parameter && (
        <label>
          {parameter}
          <input
            inputMode="decimal"
            value={choice.number}
            onChange={(event) => onChoice({ ...choice, number: event.currentTarget.value })}
          />
        </label>
      )}
    </section>
  );
}
