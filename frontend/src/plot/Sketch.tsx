/** Drawing a new gate. */

import { useState } from "preact/hooks";
import { useKeys } from "../keys";
import type { Kind, Outline, PlotWindow } from "../types";
import { Crossings } from "./crossings";
import type { Draft } from "./draft";
import { SIDE, type Spot, border, box, opened, toPoint, toSpot } from "./geometry";
import { follow, spotOf } from "./pointer";

interface Props {
  kind: Kind;
  window: PlotWindow;
  draft: Draft;
  /** The finished shape, while it is named and saved. Nothing else can be drawn meanwhile. */
  finished?: Outline;
  onDrawn: (outline: Outline) => void;
}

const NEAR = 6;
const BEYOND = 8;
const near = (a: Spot | undefined, b: Spot) => !!a && Math.hypot(a[0] - b[0], a[1] - b[1]) < NEAR;

export function Sketch({ kind, window, draft, finished, onDrawn }: Props) {
  const [pointer, setPointer] = useState<Spot>();
  const [dragged, setDragged] = useState<Outline>();
  const spots = draft.vertices.map((vertex) => toSpot(window, vertex));
  const closes = (spot: Spot) => near(spots[0], spot) || near(spots.at(-1), spot);

  const close = () => draft.tryClosing() && onDrawn({ kind, points: draft.vertices });
  const between = (to: Spot, from: Spot): Outline | undefined => {
    const [[x, y], [farX, farY]] = [toPoint(window, from), toPoint(window, to)];
    if (x === farX) return undefined;
    if (!window.axes[1]) return opened(window, box([x, null], [farX, null]));
    if (y === farY) return undefined;
    if (kind === "rectangle") return opened(window, box([x, y], [farX, farY]));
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
  // On the click and not the press, whose release would take the focus from the name field.
  const click = (event: MouseEvent) => {
    const spot = spotOf(event);
    if (kind === "quadrant") {
      if (event.detail <= 1) onDrawn({ kind, points: [toPoint(window, spot)] });
    } else if (closes(spot)) close();
    else draft.add(toPoint(window, spot));
  };
  const press = (event: PointerEvent) => {
    let outline: Outline | undefined;
    follow(
      event,
      (to, from) => setDragged((outline = between(to, from))),
      (kept) => {
        setDragged(undefined);
        if (kept && outline) onDrawn(outline);
      },
    );
  };
  useKeys({ enter: !finished && spots.length > 0 && close });

  const isClicked = kind === "polygon" || kind === "quadrant";
  const outline = finished ?? dragged;
  const cross = kind === "quadrant" && (finished ? toSpot(window, finished.points[0]!) : pointer);
  const path = pointer && !closes(pointer) ? [...spots, pointer] : spots;
  const isClosing = !!pointer && spots.length > 2 && near(spots[0], pointer);
  return (
    <g class="sketch">
      <svg width={SIDE} height={SIDE}>
        {cross && <path d={`M0 ${cross[1]}H${SIDE}M${cross[0]} 0V${SIDE}`} />}
        {!cross && outline && <polygon points={border(window, outline).join(" ")} />}
        {!finished && spots.length > 0 && (
          <>
            <polyline points={path.join(" ")} />
            <polyline class="closing" points={[path.at(-1), path[0]].join(" ")} />
            <Crossings spots={path} closed={isClosing || !!draft.problem} />
          </>
        )}
        {spots.map(([x, y], index) => (
          <circle cx={x} cy={y} r={index === 0 && isClosing ? 4.5 : 2.5} />
        ))}
      </svg>
      {!finished && (
        <rect
          class="surface"
          x={-BEYOND}
          y={-BEYOND}
          width={SIDE + 2 * BEYOND}
          height={SIDE + 2 * BEYOND}
          onClick={isClicked ? click : undefined}
          onPointerDown={isClicked ? undefined : press}
          onPointerMove={(event) => setPointer(spotOf(event))}
          onPointerLeave={() => setPointer(undefined)}
        />
      )}
    </g>
  );
}
