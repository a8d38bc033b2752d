/** A population's events on the plot of each gate that they passed. */

import { address } from "../api";
import { counted } from "../format";
import { Waiting, nameOf, population } from "../pages/parts";
import { Plot } from "../plot/Plot";
import { useResource } from "../store";
import type { SampleData } from "../types";
import { Dialog } from "./Dialog";

// A gate's own colour may be that of the highlighted events.
const OUTLINE = "#111111";

export function BackgateDialog({ sample, path }: { sample: string; path: string }) {
  const { data, error } = useResource<SampleData>(address("sample", { name: sample }));
  const count = data?.rows.find((row) => row.population === path)?.count;
  const steps = lineage(path).flatMap((step) => {
    const panel = data?.panels.find((each) => each.gates.some((gate) => gate.path === step));
    const gate = panel?.gates.find((each) => each.path === step);
    return panel && gate ? { ...panel, gates: [{ ...gate, colour: OUTLINE }] } : [];
  });
  return (
    <Dialog title={`Back-gating of ${nameOf(path)}`} wide>
      {data ? (
        <p class="soft">
          {sample}: its {counted(count ?? 0, "event")} in colour, on each plot that leads to it.
        </p>
      ) : (
        <Waiting error={error} />
      )}
      <div class="grid backgating">
        {steps.map((panel) => (
          <figure key={panel.plot}>
            <figcaption>
              <strong>{panel.gates[0]!.name}</strong> of {nameOf(panel.parent)}
            </figcaption>
            <Plot picture={panel} size="medium" highlight={path} />
          </figure>
        ))}
      </div>
    </Dialog>
  );
}

/** The paths from the top of the tree down to a population. */
function lineage(path: string): string[] {
  const own = population(path);
  return own ? [...lineage(own.parent), path] : [];
}
