/** Adding folders and files of this machine. The server reads them where they are. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { counted } from "../format";
import { useResource } from "../store";
import { Dialog } from "./Dialog";

export function AddSamplesDialog() {
  const { folders = [], batches = [] } = useResource(address("sources")).data ?? {};
  const [ticked, setTicked] = useState<string[]>([]);
  const [typed, setTyped] = useState("");
  const [like, setLike] = useState("");
  const paths = [...ticked, ...typed.split("\n").filter((line) => line.trim())];
  const toggle = (path: string) =>
    setTicked(ticked.includes(path) ? ticked.filter((each) => each !== path) : [...ticked, path]);
  return (
    <Dialog
      title="Add samples"
      verb="Add and gate"
      disabled={!paths.length || (batches.length > 0 && !like)}
      onSubmit={() => act("add-samples", { paths, like: like || null })}
    >
      {folders.length > 0 && (
        <>
          <h2>Beside this run’s samples</h2>
          <div class="choices">
            {folders.map(({ path, files }) => (
              <label key={path} title={path}>
                <input
                  type="checkbox"
                  checked={ticked.includes(path)}
                  onChange={() => toggle(path)}
                />
                <span>{path.split(/[/\\]/).at(-1)}</span>
                <span class="badge">{counted(files, "new file")}</span>
              </label>
            ))}
          </div>
        </>
      )}
      <label class="stacked">
        <h2>Paths of folders or files, one a line</h2>
        <textarea
          rows={3}
          spellcheck={false}
          placeholder="/data/week2"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      {batches.length > 0 && (
        <label class="stacked">
          <h2>Read them with the scales and matrix of</h2>
          <select value={like} onChange={(event) => setLike(event.currentTarget.value)}>
            <option value="">Choose a sample</option>
            {batches.map((name) => (
              <option value={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      <p class="soft">
        They are gated as the others were, with what has been learned since. The files stay where
        they are, on the machine that runs Gatewright.
      </p>
    </Dialog>
  );
}
