/** Choosing another parent for a population. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { counted } from "../format";
import { go } from "../route";
import { overview } from "../store";
import type { Population } from "../types";
import { Dialog } from "./Dialog";

export function MoveDialog({ population }: { population: Population }) {
  const [{ populations, revision }] = useState(overview.value!);
  const [parent, setParent] = useState(population.parent);
  const branch = new Set([population.path]);
  for (const each of populations) if (branch.has(each.parent)) branch.add(each.path);
  const places = [{ path: "", name: "All events", depth: -1 }, ...populations];
  const move = async () => {
    const answer = await act("move", { population: population.path, parent }, revision);
    if (answer) go({ page: "grid", population: answer.population }, true);
    return answer;
  };
  return (
    <Dialog
      title={`Move ${population.name} under…`}
      verb="Move"
      disabled={parent === population.parent}
      onSubmit={move}
    >
      <div class="choices">
        {places
          .filter((each) => !branch.has(each.path))
          .map(({ path, name, depth }) => (
            <label key={path} style={{ paddingLeft: `${24 + 14 * Math.min(depth, 12)}px` }}>
              <input
                type="radio"
                name="parent"
                autofocus={path === population.parent}
                checked={parent === path}
                onChange={() => setParent(path)}
              />
              <span>{name}</span>
              {path === population.parent && <span class="badge">now</span>}
            </label>
          ))}
      </div>
      <p class="soft">
        {branch.size > 1 && `It takes along the ${counted(branch.size - 1, "population")} below. `}
        Every sample is counted again. Reviewed gates keep their shapes, and predicted ones are
        placed on the new parent’s events. It can be undone.
      </p>
    </Dialog>
  );
}
