/** The downloads. One that lacks something is given only after a question, and leaves a note. */

import { act } from "./actions";
import { Dialog } from "./dialogs/Dialog";
import { Icon } from "./Icon";
import { dialog, pin, unpin } from "./store";
import type { Download, Export } from "./types";

const KINDS: Record<Export["kind"], string> = {
  table: "Population table (CSV)",
  xlsx: "Counts and medians (Excel)",
  wsp: "FlowJo workspace",
  report: "Report (HTML)",
  gatingml: "Gating-ML (zip)",
  log: "Log of edits (CSV)",
};

export function DownloadMenu({ disabled }: { disabled: boolean }) {
  const choose = (kind: Export["kind"]) => {
    document.getElementById("downloads")!.hidePopover();
    act("export", { kind }).then(offer);
  };
  return (
    <>
      <button popovertarget="downloads" disabled={disabled}>
        <Icon name="download" /> Download
      </button>
      <div id="downloads" popover="auto" class="menu card">
        {(Object.keys(KINDS) as Export["kind"][]).map((kind) => (
          <button onClick={() => choose(kind)}>{KINDS[kind]}</button>
        ))}
      </div>
    </>
  );
}

/** Hand over the file that an action has made. */
export function offer(made: Download | null): void {
  if (!made) return;
  const { download: href, name, notices } = made;
  const save = () => {
    Object.assign(document.createElement("a"), { href, download: "" }).click();
    if (notices.length) pin(`About the download ${name}`, notices);
    else unpin(`About the download ${name}`);
  };
  if (!notices.length) return save();
  dialog.value = (
    <Dialog title={`Before you use ${name}`} verb="Download anyway" onSubmit={save}>
      {notices.map((notice) => (
        <p>{notice}</p>
      ))}
    </Dialog>
  );
}
