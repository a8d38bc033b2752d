/** Choosing the samples that get a copy of a sample's gates. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { counted } from "../format";
import { Badge, Waiting } from "../pages/parts";
import { isReviewed } from "../queue";
import { useResource } from "../store";
import type { Standing } from "../types";
import { Dialog } from "./Dialog";

/** `revision` is that of the source's gates as the user saw them. */
interface Props {
  source: string;
  population: string;
  hasSiblings: boolean;
  targets: Standing[];
  revision: number;
}

const MOST_NAMED = 8;

export function CopyDialog({ source, population, hasSiblings, targets, revision }: Props) {
  const [wholePlot, setWholePlot] = useState(false);
  const what = { sample: source, population };
  const { data, error } = useResource(address("copy-preview", { ...what, whole_plot: wholePlot }));
  const [samples, setSamples] = useState<string[]>([]);
  const chosen = new Set(samples);
  const choose = (words: string, wanted: (target: Standing) => boolean) => (
    <button
      type="button"
      onClick={() => setSamples(targets.filter(wanted).map((each) => each.sample))}
    >
      {words}
    </button>
  );
  const toggle = (name: string) =>
    setSamples(chosen.has(name) ? samples.filter((each) => each !== name) : [...samples, name]);
  const losses = Object.entries(data?.replaces ?? {}).filter(([name]) => chosen.has(name));
  const reviewed = targets.filter(
    (each) => chosen.has(each.sample) && isReviewed(each) && !data?.replaces[each.sample]?.length,
  );
  return (
    <Dialog
      title={`Copy ${data ? list(data.copied) : "gates"} from ${source}`}
      verb={`Copy to ${counted(samples.length, "sample")}`}
      disabled={!data || !samples.length}
      onSubmit={() => void act("copy", { ...what, samples, wholePlot }, revision)}
    >
      <p class="soft">
        These are the samples that the grid’s filters leave. Copies are locked, like edits.
      </p>
      {hasSiblings && (
        <label>
          <input type="checkbox" checked={wholePlot} onChange={() => setWholePlot(!wholePlot)} />{" "}
          Also the other gates of this plot
        </label>
      )}
      {error && <Waiting error={error} />}
      <div class="pair">
        {choose("Flagged", (target) => target.state === "flagged")}
        {choose("Unreviewed", (target) => !isReviewed(target))}
        {choose("None", () => false)}
      </div>
      <div class="choices">
        {targets.map((target) => (
          <label key={target.sample}>
            <input
              type="checkbox"
              checked={chosen.has(target.sample)}
              onChange={() => toggle(target.sample)}
            />
            <span>{target.sample}</span>
            <Badge panel={target} />
          </label>
        ))}
      </div>
      {losses.length + reviewed.length > 0 && (
        <div class="warning" role="status">
          {losses.slice(0, MOST_NAMED).map(([name, gates]) => (
            <p>
              Replaces the corrected {list(gates)} on {name}.
            </p>
          ))}
          {losses.length > MOST_NAMED && (
            <p>Also corrections on {counted(losses.length - MOST_NAMED, "other sample")}.</p>
          )}
          {reviewed.length > 0 && (
            <p>Replaces accepted or copied gates on {counted(reviewed.length, "sample")}.</p>
          )}
        </div>
      )}
    </Dialog>
  );
}

const list = (words: string[]) => new Intl.ListFormat("en-GB").format(words);
