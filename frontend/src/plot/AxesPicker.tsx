/** Choosing a plot's channels and scales. */

import type { Channel } from "../types";

interface Choice {
  channel: string;
  scale: string;
  number: string;
}

export type ChosenAxes = [Choice, Choice];

export const usual = (channel: string): Choice => ({ channel, scale: "", number: "" });

/** Each scale, with the name and usual value of the number that it takes. */
const SCALES: Record<string, [string, string?, string?]> = {
  "": ["As usual for the channel"],
  linear: ["Linear"],
  log: ["Log"],
  logicle: ["Logicle", "Width", "1"],
  biex: ["Biex", "Width basis", "-100"],
  arcsinh: ["Arcsinh", "Cofactor", "150"],
};

const typed = ({ scale, number }: Choice) => (SCALES[scale]?.[1] ? `${scale}:${number}` : scale);

export function axesQuery([x, y]: ChosenAxes) {
  return { x: x.channel, xscale: typed(x), y: y.channel, yscale: typed(y) };
}

interface Props {
  channels: Channel[];
  axes: ChosenAxes;
  onChoice: (axes: ChosenAxes) => void;
}

export function AxesPicker({ channels, axes: [x, y], onChoice }: Props) {
  // Choosing the other axis's channel exchanges the two.
  const setX = (to: Choice) => onChoice(to.channel === y.channel ? [y, x] : [to, y]);
  const setY = (to: Choice) => onChoice(to.channel === x.channel && y.channel ? [y, x] : [x, to]);
  return (
    <>
      <AxisPicker name="X" channels={channels} choice={x} onChoice={setX} />
      <AxisPicker name="Y" channels={channels} choice={y} onChoice={setY} />
    </>
  );
}

interface PickerProps {
  name: "X" | "Y";
  channels: Channel[];
  choice: Choice;
  onChoice: (choice: Choice) => void;
}

function AxisPicker({ name, channels, choice, onChoice }: PickerProps) {
  const parameter = SCALES[choice.scale]?.[1];
  return (
    <section class="card fields">
      <h2>{name} axis</h2>
      <select
        aria-label={`${name} channel`}
        value={choice.channel}
        onChange={({ currentTarget: { value } }) => onChoice(usual(value))}
      >
        {name === "Y" && <option value="">None (histogram)</option>}
        {channels.map((each) => (
          <option value={each.name}>
            {each.marker ? `${each.marker} (${each.name})` : each.name}
          </option>
        ))}
      </select>
      <select
        disabled={!choice.channel}
        aria-label={`${name} scale`}
        value={choice.scale}
        onChange={({ currentTarget: { value } }) =>
          onChoice({ ...choice, scale: value, number: SCALES[value]?.[2] ?? "" })
        }
      >
        {Object.entries(SCALES).map(([scale, [words]]) => (
          <option value={scale}>{words}</option>
        ))}
      </select>
      {parameter && (
        <label>
          {parameter}
          <input
            inputMode="decimal"
            value={choice.number}
            onChange={(event) => onChoice({ ...choice, number: event.currentTarget.value })}
          />
        </label>
      )}
    </section>
  );
}
