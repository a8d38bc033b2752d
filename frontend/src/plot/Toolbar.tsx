/** The tools above the large plot, with their keys. */

import { Icon } from "../Icon";
import { useKeys } from "../keys";
import type { Kind } from "../types";

export const TOOLS: Record<Kind, { key: string; name: string; hint: string }> = {
  polygon: {
    key: "g",
    name: "Polygon",
    hint: "Click each vertex; Ctrl-Z takes one back. Double-click or press Enter to finish.",
  },
  rectangle: {
    key: "b",
    name: "Rectangle",
    hint: "Drag from one corner or end to the other. A side that is past the plot’s edge stays open.",
  },
  ellipse: { key: "e", name: "Ellipse", hint: "Drag across the population." },
  quadrant: { key: "q", name: "Quadrants", hint: "Click where the dividers are to cross." },
};

interface Props {
  kinds: Kind[];
  tool?: Kind;
  isFlat: boolean;
  isZoomed: boolean;
  onTool: (tool?: Kind) => void;
  onZoom: (factor: number) => void;
  onFit: () => void;
  onBackgate?: () => void;
}

export function Toolbar(props: Props) {
  const { kinds, tool, isFlat, isZoomed, onTool, onZoom, onFit, onBackgate } = props;
  const [zoomIn, zoomOut] = [() => onZoom(0.5), () => onZoom(2)];
  useKeys({
    ...Object.fromEntries(kinds.map((kind) => [TOOLS[kind].key, () => onTool(kind)])),
    "=": zoomIn,
    "+": zoomIn,
    "shift++": zoomIn,
    "-": zoomOut,
    f: onFit,
  });
  return (
    <div class="tools" role="toolbar">
      <button aria-pressed={!tool} onClick={() => onTool()}>
        <Icon name="pointer" /> Adjust
      </button>
      <span class="divider" />
      {kinds.map((kind) => {
        const name = isFlat ? "Range" : TOOLS[kind].name;
        return (
          <button
            aria-label={name}
            aria-pressed={tool === kind}
            title={`${name}: draw a new population (${TOOLS[kind].key.toUpperCase()})`}
            onClick={() => onTool(kind)}
          >
            <Icon name={kind} /> <span class="tool-name">{name}</span>
          </button>
        );
      })}
      <span class="spacer" />
      {onBackgate && (
        <button title="Show this population on each plot above it" onClick={onBackgate}>
          Back-gate
        </button>
      )}
      <button title="Fit the axes to this sample, or go back to those of all (F)" onClick={onFit}>
        {isZoomed ? "Unzoom" : "Fit"}
      </button>
      <button aria-label="Zoom out" title="Zoom out (−)" onClick={zoomOut}>
        <Icon name="minus" />
      </button>
      <button aria-label="Zoom in" title="Zoom in on the gate (+)" onClick={zoomIn}>
        <Icon name="plus" />
      </button>
    </div>
  );
}
