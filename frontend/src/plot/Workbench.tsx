/** The large plot with its tools: edits go from here to the server. */

import { useEffect, useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { NameDialog } from "../dialogs/NameDialog";
import { Icon } from "../Icon";
import { useKeys } from "../keys";
import { useReshaping } from "../reshaping";
import { go } from "../route";
import { dialog, useResource } from "../store";
import type { Gate, Kind, Outline, Panel, PanelData } from "../types";
import { GateHandles } from "./GateHandles";
import { SIDE, border, toPoint } from "./geometry";
import { Plot } from "./Plot";
import { Sketch } from "./Sketch";

const TOOLS: Record<Kind, { key: string; name: string; hint: string }> = {
  polygon: {
    key: "g",
    name: "Polygon",
    hint: "Click each vertex. Click the first again, or press Enter, to finish.",
  },
  rectangle: { key: "b", name: "Rectangle", hint: "Drag from one corner or end to the other." },
  ellipse: { key: "e", name: "Ellipse", hint: "Drag across the population." },
  quadrant: { key: "q", name: "Quadrants", hint: "Click where the dividers are to cross." },
};
const POLYGON_HINT =
  "Drag the gate or a vertex. Drag a small dot to add a vertex; double-click a vertex to remove it.";

interface Props extends PanelData {
  population?: string;
  firstTool?: Kind;
}

export function Workbench({ population, firstTool, ...usual }: Props) {
  const { sample, parent, window: usualWindow } = usual.panel;
  const [view, setView] = useState<
    { window: number; factor: number; x: number; y: number } | "fitted"
  >();
  const where = { sample, parent, window: usualWindow.id };
  const other = useResource<PanelData>(
    view
      ? view === "fitted"
        ? address(view, where)
        : address("zoomed", { ...where, ...view })
      : null,
  );
  const { panel, revision } = other.data ?? usual;
  const isFlat = !panel.window.axes[1];
  const [wanted, setTool] = useState(firstTool);
  const tool = wanted && isFlat ? "rectangle" : wanted;
  const [clicked, setClicked] = useState<string>();
  const { gates, isBehind, preview, change } = useReshaping(panel, revision);
  const chosen =
    [clicked, population].map((path) => gates.find((g) => g.path === path)).find(Boolean) ??
    gates[0];
  useEffect(() => setClicked(undefined), [population]);

  const draw = async (outline: Outline, name = "") => {
    const answer = await act(
      "draw",
      { sample, parent, name, window: panel.window.id, outline },
      revision,
    );
    if (answer) {
      setTool(undefined);
      go({ page: "edit", population: answer.population, sample });
    }
    return answer;
  };
  const drawn = (outline: Outline) => {
    if (outline.kind === "quadrant") draw(outline);
    else
      dialog.value = (
        <NameDialog
          title="Name the new population"
          verb="Add"
          onName={(name) => draw(outline, name)}
        />
      );
  };
  const zoomBy = (factor: number) => () => {
    const [x, y] = centreOf(panel, factor < 1 ? chosen : undefined);
    setView({ window: panel.window.id, factor, x, y });
  };
  const fit = () => setView(view ? undefined : "fitted");
  const choose = (gate: Gate) =>
    gate.editable ? setClicked(gate.path) : go({ population: gate.path });
  const kinds = (Object.keys(TOOLS) as Kind[]).filter(
    (kind) => panel.image && (!isFlat || kind === "rectangle"),
  );
  useKeys({
    ...Object.fromEntries(kinds.map((kind) => [TOOLS[kind].key, () => setTool(kind)])),
    escape: tool ? () => setTool(undefined) : population ? () => go({ page: "grid" }) : undefined,
    "=": zoomBy(0.5),
    "+": zoomBy(0.5),
    "shift++": zoomBy(0.5),
    "-": zoomBy(2),
    f: fit,
  });

  return (
    <section class="workbench card">
      <div class="tools" role="toolbar">
        <button aria-pressed={!tool} onClick={() => setTool(undefined)}>
          <Icon name="pointer" /> Adjust
        </button>
        <span class="divider" />
        {kinds.map((kind) => (
          <button
            aria-pressed={tool === kind}
            title={`Draw a new population (${TOOLS[kind].key.toUpperCase()})`}
            onClick={() => setTool(kind)}
          >
            <Icon name={kind} /> {isFlat ? "Range" : TOOLS[kind].name}
          </button>
        ))}
        <span class="spacer" />
        <button title="Fit the axes to this sample, or go back to those of all (F)" onClick={fit}>
          {view ? "Unzoom" : "Fit"}
        </button>
        <button aria-label="Zoom out" title="Zoom out (−)" onClick={zoomBy(2)}>
          <Icon name="minus" />
        </button>
        <button aria-label="Zoom in" title="Zoom in on the gate (+)" onClick={zoomBy(0.5)}>
          <Icon name="plus" />
        </button>
      </div>
      <Plot picture={{ ...panel, gates }} size="large">
        {tool && panel.image ? (
          <Sketch
            key={`${tool} ${panel.window.id}`}
            kind={tool}
            window={panel.window}
            onDrawn={drawn}
          />
        ) : (
          !isBehind && (
            <GateHandles
              picture={{ ...panel, gates }}
              chosen={chosen}
              onChoose={choose}
              onPreview={preview}
              onChange={change}
            />
          )
        )}
      </Plot>
      <p class="hint">{panel.image && (tool ? TOOLS[tool].hint : hintFor(chosen))}</p>
    </section>
  );
}

function hintFor(gate?: Gate): string {
  if (!gate?.editable) return gate ? "A gate on more than two axes cannot be edited." : "";
  return gate.kind === "polygon"
    ? POLYGON_HINT
    : "Drag the gate or a handle. Shift and an arrow key nudge it.";
}

function centreOf({ window }: Panel, gate?: Gate): [number, number] {
  if (gate?.kind === "quadrant") return gate.points[0] as [number, number];
  const corners = gate ? border(window, gate) : [[SIDE / 2, SIDE / 2]];
  const middle = (axis: 0 | 1) => {
    const places = corners.map((corner) => Math.min(Math.max(corner[axis]!, 0), SIDE));
    return (Math.min(...places) + Math.max(...places)) / 2;
  };
  return toPoint(window, [middle(0), middle(1)]);
}
