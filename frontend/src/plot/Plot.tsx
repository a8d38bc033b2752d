/** A density picture with its axes and gates. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { request } from "../api";
import type { Axis, Picture } from "../types";
import { SIDE, across, border } from "./geometry";
import { labels } from "./labels";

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
          {!problem &&
            gates.map((gate) => (
              <polygon class="gate" stroke={gate.colour} points={border(window, gate).join(" ")} />
            ))}
          {!problem &&
            labels(picture, type, size === "large").map(({ text, colour, x, y }) => (
              <text class="label" fill={colour} stroke-width={type / 3} x={x} y={y}>
                {text}
              </text>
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
