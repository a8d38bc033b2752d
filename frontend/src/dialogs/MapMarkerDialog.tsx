/** Giving one of a sample's channels the name that the run's gates use. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { Waiting } from "../pages/parts";
import { useResource } from "../store";
import type { Mapping } from "../types";
import { Dialog } from "./Dialog";

export function MapMarkerDialog({ sample, offered }: { sample: string; offered?: Mapping }) {
  const { data, error } = useResource(address("member-channels", { sample }));
  const [picked, pick] = useState<string>();
  const [name, setName] = useState(offered?.new ?? "");
  const [everywhere, setEverywhere] = useState(true);
  const channel = data?.find((each) =>
    picked === undefined ? (each.marker || each.name) === offered?.old : each.name === picked,
  );
  // A marker that is on two channels can be told apart only by its detector.
  const isUnique = data?.filter((each) => each.marker === channel?.marker).length === 1;
  const old = (isUnique && channel?.marker) || channel?.name;
  // In another sample, that detector may hold anything.
  const canSpread = old === channel?.marker || !channel?.marker;
  return (
    <Dialog
      title={`Map a marker of ${sample}`}
      verb="Map and gate again"
      disabled={!old || !name.trim()}
      onSubmit={() =>
        act("map-marker", {
          old: old!,
          new: name,
          samples: everywhere && canSpread ? null : [sample],
        })
      }
    >
      {error && <Waiting error={error} />}
      <label class="stacked">
        <h2>Its channel</h2>
        <select value={channel?.name ?? ""} onChange={(event) => pick(event.currentTarget.value)}>
          <option value="">Choose a channel</option>
          {data?.map(({ name, marker }) => (
            <option value={name}>{marker ? `${marker} (${name})` : name}</option>
          ))}
        </select>
      </label>
      <label class="stacked">
        <h2>Is the marker</h2>
        <input
          maxLength={200}
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
      </label>
      {old && canSpread && (
        <label>
          <input type="checkbox" checked={everywhere} onChange={() => setEverywhere(!everywhere)} />{" "}
          Also in other samples that have {old}, and no {name.trim() || "such marker"}
        </label>
      )}
      <p class="soft">
        Map only what is the same stain. The run keeps the name, and the files are not changed.
      </p>
    </Dialog>
  );
}
