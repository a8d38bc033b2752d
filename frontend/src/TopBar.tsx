/** What applies to the whole run: undo, learning and downloads. */

import { act, saving } from "./actions";
import { HistoryDialog } from "./dialogs/HistoryDialog";
import { KeysDialog } from "./dialogs/KeysDialog";
import { DownloadMenu } from "./Downloads";
import { counted } from "./format";
import { Icon } from "./Icon";
import { Steps } from "./job/Steps";
import { useKeys } from "./keys";
import { go, route } from "./route";
import { connected, dialog, isPartlyGated } from "./store";
import type { Overview, Revertible } from "./types";
import { revert } from "./undoing";

async function learn(event: Event): Promise<void> {
  // Or else the next Enter would learn again.
  (event.currentTarget as HTMLElement).blur();
  if (!(await act("learn", {}))) return;
  // Someone who was at one plot sees it in all samples. Otherwise it is the whole run that is new.
  const { page, queue } = route.value;
  const isAtPlot = page === "grid" || (page === "edit" && !queue);
  go({ page: isAtPlot ? "grid" : "overview", skip: undefined });
}

function titleFor(verb: string, step: Revertible | null): string {
  return step ? `${verb}: ${step.action}${step.by ? `, in ${step.by}` : ""}` : verb;
}

export function TopBar({ run }: { run: Overview }) {
  return (
    <div class="head">
      <RunActions run={run} />
      <Steps run={run} />
    </div>
  );
}

function RunActions({ run }: { run: Overview }) {
  const isNew = run.populations.length === 0 || isPartlyGated.value;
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
        title={titleFor("Undo", run.undo)}
        disabled={!run.undo}
        onClick={undo}
      >
        <Icon name="undo" />
      </button>
      <button
        aria-label="Redo"
        title={titleFor("Redo", run.redo)}
        disabled={!run.redo}
        onClick={redo}
      >
        <Icon name="redo" />
      </button>
      <button onClick={() => (dialog.value = <HistoryDialog />)}>History</button>
      <button onClick={showKeys}>Keys</button>
      <DownloadMenu disabled={!run.populations.length} />
      <button
        class="primary"
        disabled={!run.corrected}
        title={
          run.corrected
            ? `Learn from ${counted(run.corrected, "corrected sample")}, and gate whatever is unreviewed. This can be undone.`
            : "Draw or correct a gate first"
        }
        onClick={learn}
      >
        <Icon name="learn" /> {isNew ? "Gate the rest" : "Learn from my corrections"}
      </button>
    </header>
  );
}
