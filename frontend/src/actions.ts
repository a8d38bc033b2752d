/** Sending the user's actions: one at a time, each done once, and each with what it is based on. */

import { signal } from "@preact/signals";
import { Unreachable, pause, request } from "./api";
import { endKeyRepeat } from "./keys";
import { tab } from "./memory";
import { catchUp, connected, notices, overview, tell } from "./store";
import type { Actions } from "./types";

type Path = keyof Actions;
type Fields<P extends Path> = Actions[P]["request"];
type Answer<P extends Path> = Actions[P]["answer"];

/** The number of actions that are not over yet. */
export const saving = signal(0);
/** Whether the latest action replaces the shapes that are on the screen. */
export const rewinding = signal(false);

// Any other action is ignored while one like it is under way, as it is then a double press.
const REPEATABLE = new Set<Path>(["reshape", "accept", "reset", "revert"]);
const RETRY_MS = 500;
const underWay = new Set<Path>();
let lastAction: Promise<unknown> = Promise.resolve();
let cancellations = 0;

/**
 * Act on the run, after this tab's earlier actions. Gives null if that was refused.
 *
 * `fields` may be a function, which is called when the action's turn comes, and may give null.
 * `revision` is that of the data that the user saw. A refusal is shown, and so are the answer's
 * notices, unless the answer is a download.
 */
export async function act<P extends Path>(
  path: P,
  fields: Fields<P> | (() => Fields<P> | null | Promise<Fields<P> | null>),
  revision = overview.value!.revision,
): Promise<Answer<P> | null> {
  if (underWay.has(path)) return null;
  if (!connected.value) {
    tell("Gatewright does not answer, so this was not done.", true);
    return null;
  }
  const cancelledBefore = cancellations;
  const inTurn = async () => {
    try {
      if (cancellations > cancelledBefore) return null;
      const body = typeof fields === "function" ? await fields() : fields;
      const answer = body && (await send(path, body, revision));
      if (answer && !("download" in answer)) announce(answer.notices);
      return answer;
    } catch (error) {
      endKeyRepeat();
      tell((error as Error).message, true);
      return null;
    } finally {
      await catchUp();
      underWay.delete(path);
      saving.value--;
    }
  };
  if (!REPEATABLE.has(path)) underWay.add(path);
  saving.value++;
  rewinding.value = path === "revert" || path === "reset";
  const done = lastAction.then(inTurn);
  lastAction = done;
  return done;
}

/** Stop a task, and drop whatever this tab has waiting behind it. */
export function cancel(job: string): void {
  cancellations++;
  send("cancel", { job }, 0).catch((error) => tell(error.message, true));
}

/** Ask until the outcome is known. The server does an action once, however often its id comes. */
async function send<P extends Path>(path: P, fields: Fields<P>, revision: number) {
  const body = { ...fields, id: crypto.randomUUID(), tab, revision };
  for (;;) {
    try {
      const { result } = await request<{ result: Answer<P> | null }>(`api/${path}`, body);
      if (result) return result;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      await pause(RETRY_MS);
    }
    await catchUp();
  }
}

function announce(texts: string[]): void {
  if (texts.length > 2) notices.value = texts;
  else texts.forEach((text) => tell(text));
}

// The second half of a double click, or a held Enter, must not act on what the first brought up.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target as Element).closest(".primary, .veil button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);
addEventListener(
  "keydown",
  (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
);
