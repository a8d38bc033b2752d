/** Undo and redo. The run has one history, so another tab's step goes only after a question. */

import { act } from "./actions";
import { Dialog } from "./dialogs/Dialog";
import { endKeyRepeat } from "./keys";
import { catchUp, dialog, overview, tell } from "./store";
import type { Revertible } from "./types";

const WORDS = {
  undo: { verb: "Undo", past: "Undid", made: "The last step was made" },
  redo: { verb: "Redo", past: "Redid", made: "This step was undone" },
};
type Direction = keyof typeof WORDS;

export async function revert(direction: Direction): Promise<void> {
  let step = null as Revertible | null;
  // Read when its turn comes, so that it undoes an edit that is still being saved.
  const answer = await act("revert", async () => {
    await catchUp();
    step = overview.value![direction];
    if (step?.by) ask(direction, step);
    return step && !step.by ? { time: step.time } : null;
  });
  if (answer) tell(`${WORDS[direction].past}: ${step?.action}`);
}

function ask(direction: Direction, { time, action, by }: Revertible): void {
  const [{ verb, past, made }, { revision }] = [WORDS[direction], overview.value!];
  const insist = async () => {
    if (await act("revert", { time, insists: true }, revision)) tell(`${past}: ${action}`);
  };
  endKeyRepeat();
  dialog.value ??= (
    <Dialog title={`${made} in ${by}`} verb={`${verb} it anyway`} onSubmit={() => void insist()}>
      <p>{action}.</p>
    </Dialog>
  );
}
