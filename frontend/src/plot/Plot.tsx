/** A density picture with its axes and gates. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { request } from "../api";
import { percent } from "../format";
import type { Axis, Gate, Picture, PlotWindow } from "../types";
import { SIDE, across, border, clamp } from "./geometry";

/** Type grows as the plot shrinks, so that it stays legible. */
const SIZES = {
  large: { bins: 400, type: 8.5, left: 44, below: 36 },
  medium: { bins: 180, type: 17, left: 86, below: 56 },
  small: { bins: 110, type: 30, left: 4, below: 4 },
};

interface Props {
  picture: Picture;
  size: keyof typeof SIZES;
  children?: ComponentChildren;
}

export function Plot({ picture, size, children }: Props) {
  const { window, gates } = picture;
  const { bins, type, left, below } = SIZES[size];
  const [x, y] = window.axes;
  const image = picture.image && `${picture.image}&bins=${bins}`;
  const [failed, setFailed] = useState<{ image: string; reason: string }>();
  const explain = () =>
    image && request(image).catch((e) => setFailed({ image, reason: e.message }));
  const problem = image ? failed?.image === image && failed.reason : "Its parent has no gate yet.";
  const viewBox = `${-left} -6 ${SIDE + left + 12} ${SIDE + below + 6}`;
  return (
    <div class={`plot ${size}`}>
      <svg
        viewBox={viewBox}
        font-size={type}
        aria-label={`${picture.sample}: ${x.label} ${y?.label ?? ""}`}
      >
        <svg width={SIDE} height={SIDE}>
          <rect width={SIDE} height={SIDE} class="paper" />
          {image && !problem && (
            <image key={picture.sample} href={image} width={SIDE} height={SIDE} onError={explain} />
          )}
          {gates.map((gate) => (
            <polygon class="gate" stroke={gate.colour} points={border(window, gate).join(" ")} />
          ))}
          {gates.map((gate) => (
            <Label gate={gate} window={window} type={type} named={size === "large"} />
          ))}
        </svg>
        <rect width={SIDE} height={SIDE} class="frame" />
        {size !== "small" && <Scale axis={x} type={type} room={below} />}
        {size !== "small" && y && <Scale axis={y} type={type} room={left} upright />}
        {children}
      </svg>
      {problem && <p class="problem">{problem}</p>}
    </div>
  );
}

function Scale({
  axis,
  type,
  room,
  upright,
}: {
  axis: Axis;
  type: number;
  room: number;
  upright?: boolean;
}) {
  const places = axis.ticks.map(([place, label]) => [across(axis, place), label] as const);
  const tick = type / 2.5;
  const marks = places.map(([at]) =>
    upright ? `M0 ${SIDE - at}h${-tick}` : `M${at} ${SIDE}v${tick}`,
  );
  return (
    <g class="scale">
      <path d={marks.join("")} />
      {places.map(([at, label]) =>
        upright ? (
          <text x={-1.5 * tick} y={SIDE - at + type / 3} text-anchor="end">
            {label}
          </text>
        ) : (
          <text x={at} y={SIDE + tick + type} text-anchor="middle">
            {label}
          </text>
        ),
      )}
      <text
        class="title"
        text-anchor="middle"
        x={upright ? -SIDE / 2 : SIDE / 2}
        y={upright ? 1.1 * type - room : SIDE + room - 0.4 * type}
        transform={upright ? "rotate(-90)" : undefined}
      >
        {axis.label}
      </text>
    </g>
  );
}

/** Above the gate where there is room, and for an open gate at the plot's edge. */
function Label({
  gate,
  window,
  type,
  named,
}: {
  gate: Gate;
  window: PlotWindow;
  type: number;
  named: boolean;
}) {
  if (!gate.name) return null;
  const corners = border(window, gate);
  const [xs, ys] = [corners.map(([x]) => clamp(x)), corners.map(([, y]) => clamp(y))];
  const text = named ? `${gate.name}  ${percent(gate.percent)}` : percent(gate.percent);
  const [half, margin] = [Math.min(0.31 * type * text.length, SIDE / 2), 0.5 * type];
  const [left, right, top, bottom] = [
    Math.min(...xs),
    Math.max(...xs),
    Math.min(...ys),
    Math.max(...ys),
  ];
  const isOpen = gate.kind === "quadrant" || gate.points.flat().includes(null);
  const toEdge = (low: number, high: number, otherwise: number) =>
    low > 0 && high === SIDE ? SIDE : low === 0 && high < SIDE ? 0 : otherwise;
  const x = isOpen ? toEdge(left, right, (left + right) / 2) : (left + right) / 2;
  const y = isOpen ? toEdge(top, bottom, top + 1.3 * type) : top - 0.8 * type;
  return (
    <text
      class="label"
      fill={gate.colour}
      stroke-width={type / 3}
      x={clamp(x, half + margin, SIDE - half - margin)}
      y={clamp(y, type + margin, SIDE - margin)}
    >
      {text}
    </text>
  );
}
