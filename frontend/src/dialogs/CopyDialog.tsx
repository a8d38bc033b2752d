/** Choosing the samples that get a copy of a plot's gates. */

import { useState } from "preact/hooks";
import { counted } from "../format";
import { Badge } from "../pages/parts";
import { isReviewed } from "../queue";
import { act } from "../store";
import type { Panel } from "../types";
import { Dialog } from "./Dialog";

interface Props {
  from: string;
  population: string;
  panels: Panel[];
  revision: number;
}

export function CopyDialog({ from, population, panels, revision }: Props) {
  const [samples, setSamples] = useState<string[]>([]);
  const chosen = new Set(samples);
  const choose = (words: string, wanted: (panel: Panel) => boolean) => (
    <button
      type="button"
      onClick={() => setSamples(panels.filter(wanted).map((each) => each.sample))}
    >
      {words}
    </button>
  );
  const toggle = (name: string) =>
    setSamples(chosen.has(name) ? samples.filter((each) => each !== name) : [...samples, name]);
  return (
    <Dialog
      title={`Copy the gates of ${from}`}
      verb={`Copy to ${counted(samples.length, "sample")}`}
      disabled={!samples.length}
      onSubmit={() => void act("copy", { sample: from, population, samples }, revision)}
    >
      <p class="soft">
        These are the samples that the grid’s filters leave. Copies are locked, like edits.
      </p>
      <div class="pair">
        {choose("Flagged", (panel) => panel.state === "flagged")}
        {choose("Unreviewed", (panel) => !isReviewed(panel))}
        {choose("None", () => false)}
      </div>
      <div class="choices">
        {panels.map((panel) => (
          <label key={panel.sample}>
            <input
              type="checkbox"
              checked={chosen.has(panel.sample)}
              onChange={() => toggle(panel.sample)}
            />
            <span>{panel.sample}</span>
            <Badge panel={panel} />
          </label>
        ))}
      </div>
    </Dialog>
  );
}
