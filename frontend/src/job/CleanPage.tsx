/** Cleaning up: steady stretches, cells, singlets and live cells. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { counted, percent, whole } from "../format";
import { Waiting, population } from "../pages/parts";
import { link } from "../route";
import { useResource } from "../store";
import type { CleanUpState, Overview } from "../types";
import { Notes, Select } from "./fields";
import { StepHeading } from "./Steps";

export function CleanPage({ run }: { run: Overview }) {
  const { data: state, error } = useResource(address("clean-up-state"));
  if (!state) return <Waiting error={error} />;
  const steps = state.steps.flatMap((path) => population(path) ?? []);
  return (
    <>
      <StepHeading
        step="clean"
        detail="Gates out clogs, debris, doublets and dead cells, and a mass cytometer’s beads."
        isDone={steps.length > 0}
      />
      {state.refusal ? <p class="warning">{state.refusal}</p> : <Start run={run} state={state} />}
      {steps.length > 0 && (
        <section class="card part" aria-label="Clean-up gates">
          <table class="data">
            <tr>
              <th>Gate</th>
              <th>Axes</th>
              <th class="number">Samples</th>
              <th class="number">Keeps (median)</th>
              <th />
            </tr>
            {steps.map((each) => (
              <tr>
                <td title={each.path}>{each.name}</td>
                <td>{each.axes.join(" × ")}</td>
                <td class="number">{whole(each.gated)}</td>
                <td class="number">{percent(each.median)}</td>
                <td>
                  <a class="link" href={link({ page: "grid", population: each.path })}>
                    See the plots
                  </a>{" "}
                  {each.flagged > 0 && (
                    <span class="badge flagged">{whole(each.flagged)} to check</span>
                  )}
                </td>
              </tr>
            ))}
          </table>
          <Notes notes={state.notes} />
        </section>
      )}
    </>
  );
}

// Stands for the answer that the panel has no dye. No channel has an empty name or this one.
const NO_DYE = " ";

function Start({ run, state }: { run: Overview; state: CleanUpState }) {
  const [chosen, setChosen] = useState<string>();
  const isAgain = state.steps.length > 0;
  const isKnown = state.dyes.length > 0;
  const viability = chosen ?? "";
  const channels = Object.entries(state.channels).map(
    ([name, marker]) => [name, marker && marker !== name ? `${marker} (${name})` : name] as const,
  );
  const hasOwnGates = run.populations.length > state.steps.length;
  return (
    <section class="card part">
      <div class="row">
        <Select
          label="Viability dye"
          value={viability}
          none={
            isKnown
              ? `${state.dyes.join(", ")}${state.viability ? "" : " (recognised)"}`
              : "Choose…"
          }
          entries={isKnown ? channels : [[NO_DYE, "There is none"], ...channels]}
          onChoice={setChosen}
        />
        <button
          class={isAgain ? undefined : "primary"}
          disabled={!isKnown && !viability}
          onClick={() => act("clean-up", { viability: viability.trim() })}
        >
          Clean up {counted(run.samples.length, "sample")}
          {isAgain && " again"}
        </button>
      </div>
      {state.doubt && (
        <p class="soft">
          {isKnown ? "In some samples, " : "In these files, "}
          {state.doubt}. Without a dye, dead cells stay.
        </p>
      )}
      {hasOwnGates && (
        <p class="soft">
          Your own populations keep their shapes, go under the last clean-up gate, and are counted
          again. This can be undone.
        </p>
      )}
    </section>
  );
}
