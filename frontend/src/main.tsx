/** The page: the tree on the left, and beside it the view that the address names. */

import { render } from "preact";
import { useEffect } from "preact/hooks";
import { NoticesDialog } from "./dialogs/NoticesDialog";
import { whole } from "./format";
import { ChecksPage } from "./pages/Checks";
import { DrawPage } from "./pages/DrawPage";
import { Editor } from "./pages/Editor";
import { Grid } from "./pages/Grid";
import { Waiting, population } from "./pages/parts";
import { SamplePage } from "./pages/SamplePage";
import { type Route, go, route } from "./route";
import {
  cancelJob,
  connected,
  dialog,
  dismiss,
  job,
  keepInStep,
  notices,
  overview,
  saving,
  toasts,
} from "./store";
import { TopBar } from "./TopBar";
import { Tree } from "./Tree";
import type { Job, Overview } from "./types";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/plots.css";
import "./styles/overlays.css";

function App() {
  const run = overview.value;
  const correction = run && corrected(run, route.value);
  useEffect(() => void (correction && !saving.value && go(correction, true)));
  useEffect(() => void (document.title = `${run?.name ?? ""} · Gatewright`), [run?.name]);
  return (
    <>
      {run && <TopBar run={run} />}
      {!connected.value && (
        <p class="stopped" role="alert">
          Gatewright has stopped, and your edits are saved. Run <code>gatewright review</code>{" "}
          again, and open the new address.
        </p>
      )}
      {run && (
        <Tree
          run={run}
          chosen={route.value.page === "checks" ? undefined : population(route.value.population)}
        />
      )}
      <main>{run && !correction ? <Page run={run} /> : <Waiting />}</main>
      {dialog.value ?? (notices.value.length > 0 && <NoticesDialog />)}
      {job.value && <Progress job={job.value} />}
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
    </>
  );
}

/** Where to go instead, if the address names nothing that is in the run. */
function corrected(run: Overview, { page, population: path, sample }: Route): Route | null {
  if (sample !== undefined && !run.samples.some((each) => each.name === sample))
    return { sample: undefined };
  if (page === "checks" || (page === "sample" && !path)) return null;
  if (page === "draw" ? !path || population(path) : page && population(path)) return null;
  const first =
    run.populations.find((each) => each.flagged) ?? run.populations.find((each) => each.plot);
  return first ? { page: "grid", population: first.path } : { page: "draw", population: "" };
}

function Page({ run }: { run: Overview }) {
  const { page, population: path = "", sample } = route.value;
  const first = run.samples.find((each) => !each.findings.length) ?? run.samples[0];
  const [chosen, shown] = [population(path), sample ?? first?.name];
  if (!shown) return <Waiting error="This run has no gated samples." />;
  if (page === "checks") return <ChecksPage run={run} />;
  if (page === "sample") return <SamplePage sample={shown} />;
  if (page === "draw" || !chosen) return <DrawPage key={path} parent={path} sample={shown} />;
  if (!chosen.plot)
    return (
      <p class="empty">
        {chosen.name} is a Boolean combination of other populations, and has no plot.
      </p>
    );
  return page === "edit" ? (
    <Editor population={chosen} sample={sample} />
  ) : (
    <Grid population={chosen} />
  );
}

function Progress({ job }: { job: Job }) {
  return (
    <div class="veil">
      <section class="card" role="dialog" aria-label={job.title}>
        <h1>{job.title}</h1>
        <progress max={job.total || 1} value={job.done || undefined} />
        <p class="soft">
          {job.task || "Starting"}
          {job.total > 1 && `: ${whole(job.done)} of ${whole(job.total)}`}
        </p>
        <button onClick={cancelJob}>Cancel</button>
      </section>
    </div>
  );
}

addEventListener("beforeunload", (event) => saving.value && !job.value && event.preventDefault());
keepInStep();
render(<App />, document.body);
