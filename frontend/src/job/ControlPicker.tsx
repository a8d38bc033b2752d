/** Ticking the single-stain controls, and saying which detector is one's own. */

import { useState } from "preact/hooks";
import { counted } from "../format";
import type { CompensationState, ControlFile, ControlDoubt } from "../types";

/** By file, its detector, "unstained", or nothing to have it found. */
export type Controls = Record<string, string>;

// Files listed in one place. The others are reached by searching.
const MOST_SHOWN = 200;

/** The files that are named as controls are, in the first place that has two. */
export function likelyControls(files: ControlFile[]): Controls {
  const likely = byPlace(files.filter((each) => each.isLikely)).find(([, own]) => own.length > 1);
  return Object.fromEntries(likely?.[1].map((each) => [each.key, ""]) ?? []);
}

function byPlace(files: ControlFile[]): [string, ControlFile[]][] {
  const places = new Map<string, ControlFile[]>();
  for (const file of files) places.get(file.place)?.push(file) ?? places.set(file.place, [file]);
  return [...places];
}

interface Props {
  state: CompensationState;
  controls: Controls;
  doubt?: ControlDoubt | null;
  onChange: (controls: Controls) => void;
}

export function ControlPicker({ state, ...shared }: Props) {
  return (
    <div class="places">
      {byPlace(state.files).map(([place, files]) => (
        <Place key={place} {...{ place, files, state }} {...shared} />
      ))}
    </div>
  );
}

function Place(props: Props & { place: string; files: ControlFile[] }) {
  const { place, files, state, controls, doubt, onChange } = props;
  const chosen = files.filter((each) => each.key in controls).length;
  const [startsOpen] = useState(chosen > 0 || !Object.keys(controls).length);
  const [find, setFind] = useState("");
  const shown = files
    .filter((each) => each.name.toLowerCase().includes(find.toLowerCase()))
    .filter((each, position) => position < MOST_SHOWN || each.key in controls);
  const tick = (some: ControlFile[], isOn: boolean) => {
    const next = { ...controls };
    for (const { key } of some) isOn ? (next[key] ??= "") : delete next[key];
    onChange(next);
  };
  return (
    <details open={startsOpen || chosen > 0}>
      <summary>
        {place}{" "}
        <span class="soft">
          {counted(files.length, "file")}
          {chosen > 0 && `, ${chosen} chosen`}
        </span>
      </summary>
      <div class="row">
        <input
          type="search"
          placeholder="Find a file"
          aria-label={`Find in ${place}`}
          value={find}
          onInput={(event) => setFind(event.currentTarget.value)}
        />
        <button onClick={() => tick(shown, true)}>Tick all</button>
        <button onClick={() => tick(files, false)}>Tick none</button>
      </div>
      <div class="tubes">
        {shown.map((file) => (
          <div key={file.key} class={file.key === doubt?.key ? "warning" : undefined}>
            <label title={file.name}>
              <input
                type="checkbox"
                checked={file.key in controls}
                onChange={(event) => tick([file], event.currentTarget.checked)}
              />
              <span>{file.name}</span>
            </label>
            {file.key in controls && (
              <select
                aria-label={`Detector of ${file.name}`}
                value={controls[file.key]}
                onChange={(event) =>
                  onChange({ ...controls, [file.key]: event.currentTarget.value })
                }
              >
                <option value="">Find its detector</option>
                <option value="unstained">Unstained</option>
                {state.detectors.map((name) => (
                  <option value={name}>{name}</option>
                ))}
              </select>
            )}
          </div>
        ))}
      </div>
    </details>
  );
}
