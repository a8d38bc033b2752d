/** What the page tells the user: messages that stay, ones that pass, and a task's progress. */

import { cancel, saving } from "./actions";
import { whole } from "./format";
import { connected, dismiss, job, pinned, toasts, unpin } from "./store";

/** Downloads that lack the same things share one note, or they would crowd out the page. */
function notes() {
  const byText = new Map<string, { headings: string[]; lines: string[] }>();
  for (const [heading, lines] of Object.entries(pinned.value)) {
    const text = lines.join("\n") || heading;
    byText.set(text, { headings: [...(byText.get(text)?.headings ?? []), heading], lines });
  }
  return [...byText.values()];
}

export function Banners() {
  return (
    <div class="banners">
      {!connected.value && (
        <p class="stopped" role="alert">
          {saving.value
            ? "Gatewright does not answer, so it is not yet known whether your last change was saved. Earlier ones are. If it has stopped, "
            : "Gatewright has stopped, and your edits are saved. To go on, "}
          run <code>gatewright review</code> again, and open the new address.
        </p>
      )}
      {notes().map(({ headings, lines }) => (
        <section key={headings[0]} class="pinned" role="status">
          <div>
            <strong>{headings.join(" · ")}</strong>
            {lines.map((line) => (
              <p>{line}</p>
            ))}
          </div>
          <button onClick={() => headings.forEach(unpin)}>Dismiss</button>
        </section>
      ))}
    </div>
  );
}

export function Toasts() {
  return (
    <div class="toasts">
      {toasts.value.map((toast) => (
        <p
          role={toast.isError ? "alert" : "status"}
          class={toast.isError ? "error" : undefined}
          onClick={() => dismiss(toast)}
        >
          {toast.text}
        </p>
      ))}
    </div>
  );
}

export function Progress() {
  if (!job.value) return null;
  const { id, title, stage, done, total } = job.value;
  return (
    <div class="veil">
      <section class="card" role="dialog" aria-label={title}>
        <h1>{title}</h1>
        <progress max={total || 1} value={done || undefined} />
        <p class="soft">
          {stage || "Starting"}
          {total > 1 && `: ${whole(done)} of ${whole(total)}`}
        </p>
        <button onClick={() => cancel(id)}>Cancel</button>
      </section>
    </div>
  );
}
