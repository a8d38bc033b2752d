/** The frame of the dialogs that copy a gate. It says beforehand what would be replaced. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { counted } from "../format";
import { Waiting } from "../pages/parts";
import { isReviewed } from "../queue";
import { useResource } from "../store";
import type { Standing } from "../types";
import { Dialog } from "./Dialog";

/** `revision` is that of the source's gates as the user saw them. */
export interface Source {
  source: string;
  population: string;
  hasSiblings: boolean;
  revision: number;
}

interface Props extends Source {
  chosen: Standing[];
  keepsAtFirst?: boolean;
  children: ComponentChildren;
}

const MOST_NAMED = 8;

export function Copying(props: Props) {
  const { source, population, hasSiblings, revision, chosen, children } = props;
  const [wholePlot, setWholePlot] = useState(false);
  const [keeps, setKeeps] = useState(props.keepsAtFirst ?? false);
  const what = { sample: source, population };
  const { data, error } = useResource(address("copy-preview", { ...what, whole_plot: wholePlot }));
  const replaces = new Map(Object.entries(data?.replaces ?? {}));
  const samples = chosen.map((each) => each.sample);
  const corrected = samples.filter((name) => replaces.has(name));
  const reviewed = chosen.filter((each) => isReviewed(each) && !replaces.has(each.sample));
  const count = samples.length - (keeps ? corrected.length : 0);
  const verb = keeps ? "Keeps" : "Replaces";
  return (
    <Dialog
      title={`Copy ${data ? list(data.copied) : "gates"} from ${source}`}
      verb={`Copy to ${counted(count, "sample")}`}
      disabled={!data || !count}
      onSubmit={() =>
        void act("copy", { ...what, samples, wholePlot, keepsCorrections: keeps }, revision)
      }
    >
      {children}
      {error && <Waiting error={error} />}
      {hasSiblings && (
        <label>
          <input type="checkbox" checked={wholePlot} onChange={() => setWholePlot(!wholePlot)} />{" "}
          Also the other gates of this plot
        </label>
      )}
      {corrected.length > 0 && (
        <label>
          <input type="checkbox" checked={keeps} onChange={() => setKeeps(!keeps)} /> Leave out
          samples that have corrections of their own
        </label>
      )}
      {corrected.length + reviewed.length > 0 && (
        <div class="warning" role="status">
          {corrected.slice(0, MOST_NAMED).map((name) => (
            <p>
              {verb} the corrected {list(replaces.get(name)!)} on {name}.
            </p>
          ))}
          {corrected.length > MOST_NAMED && (
            <p>
              {verb} corrections on {counted(corrected.length - MOST_NAMED, "other sample")} too.
            </p>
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
