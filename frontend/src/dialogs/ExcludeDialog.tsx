/** Leaving samples out of all results, for a reason that the run keeps. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { counted } from "../format";
import { findingsOf } from "../store";
import { Dialog } from "./Dialog";

export function ExcludeDialog({ samples }: { samples: string[] }) {
  const only = samples.length === 1 ? samples[0]! : "";
  const checks = findingsOf(only).map((each) => each.check);
  const [reason, setReason] = useState(checks.join(", "));
  return (
    <Dialog
      title={`Exclude ${only || counted(samples.length, "sample")}`}
      verb="Exclude"
      disabled={!reason.trim()}
      onSubmit={() => act("exclude", { samples, reason })}
    >
      <label class="stacked">
        <h2>Reason</h2>
        <input
          autofocus
          maxLength={500}
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
      </label>
      <p class="soft">
        Tables, comparisons and exports leave out an excluded sample, and name it with this reason.
        Its corrections are unlearned. It can be brought back, with its edits.
      </p>
    </Dialog>
  );
}
