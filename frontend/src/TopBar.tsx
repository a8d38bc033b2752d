/** What applies to the whole run: undo, learning and downloads. */

import { HistoryDialog } from "./dialogs/HistoryDialog";
import { KeysDialog } from "./dialogs/KeysDialog";
import { counted } from "./format";
import { Icon } from "./Icon";
import { useKeys } from "./keys";
import { arrangement, requeue } from "./queue";
import { go } from "./route";
import { act, connected, dialog, overview, saving, tell } from "./store";
import type { Overview } from "./types";

const DOWNLOADS = {
  table: "Population table (CSV)",
  xlsx: "Counts and medians (Excel)",
  wsp: "FlowJo workspace",
  report: "Report (HTML)",
  gatingml: "Gating-ML (zip)",
  log: "Log of edits (CSV)",
};

async function download(kind: string): Promise<void> {
  document.getElementById("downloads")!.hidePopover();
  const answer = await act("export", { kind });
  if (answer?.download)
    Object.assign(document.createElement("a"), { href: answer.download, download: "" }).click();
}

async function revert(which: "undo" | "redo"): Promise<void> {
  // Read when its turn comes, so that it undoes an edit that is still being saved.
  let step = overview.value![which];
  if (!step && !saving.value) return;
  const answer = await act("revert", () => (step = overview.value![which]) && { time: step.time });
  if (answer) tell(`${which === "undo" ? "Undid" : "Redid"}: ${step?.action}`);
}

async function learn(): Promise<void> {
  if (!(await act("learn", {}))) return;
  requeue();
  arrangement.value = { ...arrangement.value };
  go({ page: "grid" });
}

export function TopBar({ run }: { run: Overview }) {
  const isNew =
    run.populations.length === 0 || run.populations.some((each) => each.gated < run.samples.length);
  const showKeys = () => (dialog.value = <KeysDialog />);
  const [undo, redo] = [() => revert("undo"), () => revert("redo")];
  useKeys({ "mod+z": undo, "mod+shift+z": redo, "mod+y": redo, "?": showKeys });
  return (
    <header class="top">
      <img src="icon.svg" alt="" />
      <strong>Gatewright</strong>
      <span class="run">
        {run.name} · {counted(run.samples.length, "sample")}
      </span>
      <span class="spacer" />
      <span class="saved" role="status">
        {!connected.value ? "" : saving.value ? "Working…" : "All changes saved"}
      </span>
      <button
        aria-label="Undo"
        title={run.undo ? `Undo: ${run.undo.action}` : "Undo"}
        disabled={!run.undo}
        onClick={undo}
      >
        <Icon name="undo" />
      </button>
      <button
        aria-label="Redo"
        title={run.redo ? `Redo: ${run.redo.action}` : "Redo"}
        disabled={!run.redo}
        onClick={redo}
      >
        <Icon name="redo" />
      </button>
      <button onClick={() => (dialog.value = <HistoryDialog />)}>History</button>
      <button onClick={showKeys}>Keys</button>
      <button popovertarget="downloads" disabled={!run.populations.length}>
        <Icon name="download" /> Download
      </button>
      <div id="downloads" popover="auto" class="menu card">
        {Object.entries(DOWNLOADS).map(([kind, words]) => (
          <button onClick={() => download(kind)}>{words}</button>
        ))}
      </div>
      <button
        class="primary"
        disabled={!run.corrected}
        title={
          run.corrected
            ? `Take ${counted(run.corrected, "sample")} as examples, and gate whatever is unreviewed. This can be undone.`
            : "Draw or correct a gate first"
        }
        onClick={learn}
      >
        <Icon name="learn" /> {isNew ? "Gate the rest" : "Learn from my corrections"}
      </button>
    </header>
  );
}
