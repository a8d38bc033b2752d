/** Choosing the samples that get a copy of a sample's gates. */

import { useState } from "preact/hooks";
import { Badge } from "../pages/parts";
import { isReviewed } from "../queue";
import type { Standing } from "../types";
import { Copying, type Source } from "./Copying";

export function CopyDialog({ targets, ...from }: Source & { targets: Standing[] }) {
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
  return (
    <Copying {...from} chosen={targets.filter((each) => chosen.has(each.sample))}>
      <p class="soft">
        These are the samples that the grid’s filters leave. Copies are locked, like edits.
      </p>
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
    </Copying>
  );
}
