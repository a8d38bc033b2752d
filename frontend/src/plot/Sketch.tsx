/** Drawing a new gate. */

import { useState } from "preact/hooks";
import { useKeys } from "../keys";
import type { Kind, Outline, PlotWindow } from "../types";
import { SIDE, type Spot, border, box, toPoint } from "./geometry";
import { follow, spotOf } from "./pointer";

interface Props {
  kind: Kind;
  window: PlotWindow;
  onDrawn: (outline: Outline) => void;
}

const NEAR = 6;
const BEYOND = 8;
const near = (a: Spot | undefined, b: Spot) => !!a && Math.hypot(a[0] - b[0], a[1] - b[1]) < NEAR;

export function Sketch({ kind, window, onDrawn }: Props) {
  const [spots, setSpots] = useState<Spot[]>([]);
  const [pointer, setPointer] = useState<Spot>();
  const [dragged, setDragged] = useState<Outline>();

  const close = () => {
    if (spots.length < 3) return;
    onDrawn({ kind, points: spots.map((spot) => toPoint(window, spot)) });
    setSpots([]);
  };
  const between = (to: Spot, from: Spot): Outline => {
    const [[x, y], [farX, farY]] = [toPoint(window, from), toPoint(window, to)];
    if (!window.axes[1]) return box([x, null], [farX, null]);
    if (kind === "rectangle") return box([x, y], [farX, farY]);
    const [middleX, middleY] = [(x + farX) / 2, (y + farY) / 2];
    return {
      kind,
      points: [
        [middleX, middleY],
        [farX, middleY],
        [middleX, farY],
      ],
    };
  };
  const press = (event: PointerEvent) => {
    if (event.button !== 0) return;
    const spot = spotOf(event);
    if (kind === "quadrant") onDrawn({ kind, points: [toPoint(window, spot)] });
    else if (kind === "polygon") {
      if (near(spots[0], spot) || near(spots.at(-1), spot)) close();
      else setSpots([...spots, spot]);
    } else {
      let outline: Outline | undefined;
      follow(
        event,
        (to, from) => setDragged((outline = between(to, from))),
        (kept) => {
          setDragged(undefined);
          if (kept && outline) onDrawn(outline);
        },
      );
    }
  };
  useKeys({ enter: spots.length > 2 && close, backspace: () => setSpots(spots.slice(0, -1)) });

  return (
    <g class="sketch">
      <svg width={SIDE} height={SIDE}>
        {dragged && <polygon points={border(window, dragged).join(" ")} />}
        {kind === "quadrant" && pointer && (
          <path d={`M0 ${pointer[1]}H${SIDE}M${pointer[0]} 0V${SIDE}`} />
        )}
        <polyline points={[...spots, ...(pointer ? [pointer] : [])].join(" ")} />
        {spots.map(([x, y]) => (
          <circle cx={x} cy={y} r={2.5} />
        ))}
      </svg>
      <rect
        class="surface"
        x={-BEYOND}
        y={-BEYOND}
        width={SIDE + 2 * BEYOND}
        height={SIDE + 2 * BEYOND}
        onPointerDown={press}
        onPointerMove={(event) => setPointer(spotOf(event))}
      />
    </g>
  );
}
