/** The large plot with its tools: edits go from here to the server. */

import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { act } from "../actions";
import { BackgateDialog } from "../dialogs/BackgateDialog";
import { NameDialog } from "../dialogs/NameDialog";
import { useKeys } from "../keys";
import { useReshaping } from "../reshaping";
import { go, route } from "../route";
import { dialog } from "../store";
import type { Gate, Kind, Outline, PanelData } from "../types";
import { useDraft } from "./draft";
import { unjudged } from "./edges";
import { GateHandles } from "./GateHandles";
import { FramedPlot } from "./Plot";
import { Sketch } from "./Sketch";
import { TOOLS, Toolbar } from "./Toolbar";
import { centreOf, useZoom } from "./zoom";

const POLYGON_HINT =
  "Drag the gate or a vertex. A small dot adds a vertex, and a double click removes one.";

interface Props extends PanelData {
  population?: string;
  firstTool?: Kind;
  highlight?: string;
  /** Told which gate has the handles. */
  onChosen?: (path?: string) => void;
  onSettled?: () => void;
}

export function Workbench(props: Props) {
  const { population, firstTool, highlight, onChosen, onSettled, ...usual } = props;
  const { panel, revision, isZoomed, zoom, fit } = useZoom(usual);
  const { sample, parent } = panel;
  const isFlat = !panel.window.axes[1];
  const [wanted, setWanted] = useState(firstTool);
  const tool = wanted && isFlat ? "rectangle" : wanted;
  const draft = useDraft();
  const [finished, setFinished] = useState<Outline>();
  const [clicked, setClicked] = useState<string>();
  const { gates, isPreviewed, isBehind, preview, change } = useReshaping(panel, revision);
  const piles = isPreviewed ? unjudged(panel.piles) : panel.piles;
  const chosen =
    [clicked, population].map((path) => gates.find((g) => g.path === path)).find(Boolean) ??
    gates[0];
  useEffect(() => setClicked(undefined), [population]);
  useLayoutEffect(() => void onChosen?.(chosen?.path), [chosen?.path]);

  const setTool = (kind?: Kind) => {
    if (kind !== tool) draft.clear();
    setWanted(kind);
  };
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
    const resume = () => setFinished(undefined);
    setFinished(outline);
    if (outline.kind === "quadrant") draw(outline).then(resume);
    else
      dialog.value = (
        <NameDialog
          title="Name the new population"
          verb="Add"
          onName={(name) => draw(outline, name)}
          onClose={resume}
        />
      );
  };
  const zoomBy = (factor: number) => {
    const usualCentre = centreOf(panel.window, factor < 1 && !tool ? chosen : undefined);
    zoom(factor, (factor < 1 && draft.vertices.at(-1)) || usualCentre);
  };
  const traced = population ? chosen?.path : parent;
  const backgate = (path: string) => () =>
    (dialog.value = <BackgateDialog sample={sample} path={path} />);
  const choose = (gate: Gate) =>
    gate.editable ? setClicked(gate.path) : go({ population: gate.path });
  const kinds = (Object.keys(TOOLS) as Kind[]).filter(
    (kind) => panel.image && (!isFlat || kind === "rectangle"),
  );
  const leave = () => go({ page: route.value.queue ? "overview" : "grid" });
  useKeys({
    escape: tool ? () => setTool(undefined) : population ? leave : undefined,
  });

  return (
    <section class="workbench card">
      <Toolbar
        {...{ kinds, tool, isFlat, isZoomed }}
        onTool={setTool}
        onZoom={zoomBy}
        onFit={fit}
        onBackgate={traced && panel.image ? backgate(traced) : undefined}
      />
      <FramedPlot picture={{ ...panel, gates, piles }} size="large" {...{ highlight, onSettled }}>
        {tool && panel.image ? (
          <Sketch kind={tool} window={panel.window} {...{ draft, finished }} onDrawn={drawn} />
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
      </FramedPlot>
      <p class={draft.problem ? "hint error" : "hint"} aria-live="polite">
        {draft.problem || (panel.image && (tool ? TOOLS[tool].hint : hintFor(chosen)))}
      </p>
    </section>
  );
}

function hintFor(gate?: Gate): string {
  if (!gate?.editable) return gate ? "A gate on more than two axes cannot be edited." : "";
  return gate.kind === "polygon"
    ? POLYGON_HINT
    : "Drag the gate or a handle. Shift and an arrow key nudge it.";
}
