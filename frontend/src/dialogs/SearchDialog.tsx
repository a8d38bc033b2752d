/** Handing a population to the gate search, and what it found. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { counted, percent } from "../format";
import { population as at } from "../pages/parts";
import { dialog } from "../store";
import type { Population, Search, SearchScores } from "../types";
import { Dialog } from "./Dialog";

export function SearchDialog({ population }: { population: Population }) {
  const [steps, setSteps] = useState("3");
  const [parent, setParent] = useState("");
  const ancestors = [];
  for (let each = at(population.parent); each; each = at(each.parent)) ancestors.unshift(each);
  const search = () => {
    act("search", { population: population.path, steps: Number(steps), parent }).then(
      (answer) => answer && (dialog.value = <Found {...answer.search} />),
    );
  };
  return (
    <Dialog title={`Find gates for ${population.name}`} verb="Find gates" onSubmit={search}>
      <p class="soft">
        Searches all pairs of markers for the few gates that isolate this population on a sorter.
        The run’s own gates stay as they are.
      </p>
      <div class="fields">
        <label>
          Start from
          <select value={parent} onChange={(event) => setParent(event.currentTarget.value)}>
            <option value="">All events</option>
            {ancestors.map((each) => (
              <option value={each.path}>{each.name}</option>
            ))}
          </select>
        </label>
        <label>
          Gates, at most
          <select value={steps} onChange={(event) => setSteps(event.currentTarget.value)}>
            {["1", "2", "3", "4", "5", "6"].map((count) => (
              <option value={count}>{count}</option>
            ))}
          </select>
        </label>
      </div>
    </Dialog>
  );
}

function Scores(scores: SearchScores) {
  return (
    <>
      <td>{percent(100 * scores.purity)}</td>
      <td>{percent(100 * scores.yield_)}</td>
      <td>{scores.f.toFixed(3)}</td>
    </>
  );
}

function Found(search: Search) {
  return (
    <Dialog title={`Gates for ${search.name}`} wide>
      <p>{search.phenotype}</p>
      <table class="counts found">
        <tr>
          <th>Step</th>
          <th>Markers</th>
          <td>Purity</td>
          <td>Yield</td>
          <td>F1</td>
        </tr>
        {search.steps.map((step, index) => (
          <tr>
            <th>{index + 1}</th>
            <th>{step.markers.join(" × ")}</th>
            <Scores {...step} />
          </tr>
        ))}
        <tr>
          <th>Expect</th>
          <th>on held-out {search.heldOut}</th>
          <Scores {...search.expected} />
        </tr>
      </table>
      <p class="soft">
        Each step’s figures are a count of its gate on the {counted(search.samples, "sample")} that
        {search.samples > 1 ? " were" : " was"} searched. The last row is for the whole series.
      </p>
      <div class="pair">
        <a class="button" href={search.sheet} download>
          Sort sheet (PDF)
        </a>
        <a class="button" href={search.archive} download>
          Gating-ML and tables (zip)
        </a>
      </div>
      {search.notes.map((note) => (
        <p class="soft">{note}</p>
      ))}
      <img src={search.figure} alt="Each step's gate, and purity against yield" />
    </Dialog>
  );
}
