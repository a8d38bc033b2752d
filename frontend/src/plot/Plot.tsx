/** A density picture with its axes and gates. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { request } from "../api";
import type { Axis, Picture } from "../types";
import { type Edged, imageWith, useEdges } from "./edges";
import { SIDE, across, border } from "./geometry";
import { labels } from "./labels";
import { PileBand, PileNote, UPRIGHT } from "./Piles";

/**
 * Type grows as the plot shrinks, so that it stays legible. Pictures are scaled without smoothing,
 * so one with more bins than pixels would lose whole rows of dots.
 */
const SIZES = {
  large: { bins: 400, type: 8.5, left: 54, below: 42 },
  medium: { bins: 160, type: 17, left: 92, below: 64 },
  small: { bins: 80, type: 30, left: 4, below: 4 },
};

interface Props {
  picture: Picture;
  size: keyof typeof SIZES;
  /** The path of a population to show in colour, with the plot's own events in grey. */
  highlight?: string;
  /** Called once the picture has come, or is known not to. */
  onSettled?: () => void;
  children?: ComponentChildren;
}

export function Plot({ picture, ...rest }: Props) {
  return <FramedPlot picture={useEdges(picture, true)} {...rest} />;
}

/** A plot in exactly the window that it is given. */
export function FramedPlot({ picture, size, highlight, ...rest }: Props & { picture: Edged }) {
  const { onSettled, children } = rest;
  const { window, gates, piles } = picture;
  const { bins, type, left, below } = SIZES[size];
  const [x, y] = window.axes;
  const image =
    picture.image &&
    (highlight
      ? imageWith(picture.image, { bins, highlight }, "backgated")
      : imageWith(picture.image, { bins }));
  const [arrived, setArrived] = useState<{ image: string; error?: string }>();
  const explain = (image: string) =>
    request(image).then(
      () => setArrived({ image, error: "The picture did not load." }),
      (error) => setArrived({ image, error: error.message }),
    );
  const isLoading = !!image && arrived?.image !== image;
  useLayoutEffect(() => void (isLoading || onSettled?.()), [isLoading]);
  const problem = image ? !isLoading && arrived?.error : "Its parent has no gate yet.";
  const isEmpty = "events" in picture && picture.events === 0;
  const notes = (axis: 0 | 1, line: number) =>
    piles
      .filter((pile) => pile.axis === axis)
      .map((pile) => <PileNote {...{ pile, gates, line, type }} brief={size !== "large"} />);
  const [xLine, yLine] = [SIDE + below - 0.9 * type, 1.4 * type - left];
  return (
    <div class={`plot ${size}`} aria-busy={isLoading}>
      <svg
        viewBox={`${-left} -6 ${SIDE + left + 12} ${SIDE + below + 6}`}
        font-size={type}
        aria-label={`${picture.sample}: ${x.label} ${y?.label ?? ""}`}
      >
        <rect width={SIDE} height={SIDE} class="paper" />
        {image && !problem && (
          <image
            key={image}
            href={image}
            width={SIDE}
            height={SIDE}
            onLoad={() => setArrived({ image })}
            onError={() => explain(image)}
          />
        )}
        <rect width={SIDE} height={SIDE} class="frame" />
        {piles.map((pile) => (
          <PileBand pile={pile} window={window} width={0.7 * type} />
        ))}
        {!problem && (
          <svg width={SIDE} height={SIDE}>
            {(isLoading || isEmpty) && (
              <text class="status" x={SIDE / 2} y={SIDE / 2}>
                {isLoading ? "Loading…" : "No events"}
              </text>
            )}
            {gates.map((gate) => (
              <polygon class="gate" stroke={gate.colour} points={border(window, gate).join(" ")} />
            ))}
            {labels(picture, type, size === "large").map(({ text, colour, x, y }) => (
              <text class="label" fill={colour} stroke-width={type / 3} x={x} y={y}>
                {text}
              </text>
            ))}
          </svg>
        )}
        {size !== "small" && (
          <g class="scale">
            <Ticks axis={x} type={type} />
            <Title axis={x} line={xLine} />
            {notes(0, xLine)}
            {y && <Ticks axis={y} type={type} upright />}
            <g transform={UPRIGHT}>
              {y && <Title axis={y} line={yLine} />}
              {notes(1, yLine)}
            </g>
            {picture.isWidened && (
              <text class="widened" x={-left} y={xLine}>
                <title>These axes are wider than the other samples’, to hold its events.</title>
                wider
              </text>
            )}
          </g>
        )}
        {children}
      </svg>
      {problem && <p class="problem">{problem}</p>}
    </div>
  );
}

/** A tick without a label is a minor one, and is shorter. */
function Ticks({ axis, type, upright }: { axis: Axis; type: number; upright?: boolean }) {
  const places = axis.ticks.map(([place, label]) => [across(axis, place), label] as const);
  const tick = type / 2.2;
  const marks = places.map(([at, label]) => {
    const length = label ? tick : tick / 2;
    return upright ? `M0 ${SIDE - at}h${-length}` : `M${at} ${SIDE}v${length}`;
  });
  return (
    <>
      <path d={marks.join("")} />
      {places
        .filter(([, label]) => label)
        .map(([at, label]) =>
          upright ? (
            <text x={-1.4 * tick} y={SIDE - at + type / 3} text-anchor="end">
              {label}
            </text>
          ) : (
            <text x={at} y={SIDE + tick + type} text-anchor="middle">
              {label}
            </text>
          ),
        )}
    </>
  );
}

function Title({ axis, line }: { axis: Axis; line: number }) {
  return (
    <text class="title" text-anchor="middle" x={SIDE / 2} y={line}>
      {axis.label}
    </text>
  );
}
