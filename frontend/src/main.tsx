/** The page: the tree on the left, and beside it the view that the address names. */

import { render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { saving } from "./actions";
import { NoticesDialog } from "./dialogs/NoticesDialog";
import { Banners, Progress, Toasts } from "./Messages";
import { PAGES, corrected } from "./pages";
import { Waiting, population } from "./pages/parts";
import { go, route } from "./route";
import { useKeptScroll } from "./scrolling";
import { connected, dialog, job, keepInStep, notices, overview } from "./store";
import { TopBar } from "./TopBar";
import { Tree } from "./Tree";
import type { Overview } from "./types";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/plots.css";
import "./styles/overview.css";
import "./styles/overlays.css";
import "./styles/structure.css";
import "./styles/job.css";
import "./styles/dark.css";

function App() {
  const run = overview.value;
  const correction = run && corrected(run, route.value);
  const main = useRef<HTMLElement>(null);
  useKeptScroll(main);
  // An action may yet go to where it has put a population, so the address is judged afresh.
  useEffect(() => {
    const still = correction && !saving.value && corrected(overview.value!, route.value);
    if (still) go(still, true);
  }, [correction, correction && saving.value]);
  useEffect(() => void (document.title = `${run?.name ?? ""} · Gatewright`), [run?.name]);
  const isOfWholeRun = PAGES.get(route.value.page)?.link;
  return (
    <>
      {run && <TopBar run={run} />}
      <Banners />
      {run && (
        <Tree run={run} chosen={isOfWholeRun ? undefined : population(route.value.population)} />
      )}
      <main ref={main}>{run && !correction ? <Page run={run} /> : <Waiting />}</main>
      {dialog.value ?? (notices.value.length > 0 && <NoticesDialog />)}
      <Progress />
      <Toasts />
    </>
  );
}

function Page({ run }: { run: Overview }) {
  const first = run.samples.find((each) => !each.findings.length) ?? run.samples[0];
  const sample = route.value.sample ?? first?.name;
  if (!sample) return <Waiting error="This run has no gated samples." />;
  return <>{PAGES.get(route.value.page)!.view({ run, route: route.value, sample })}</>;
}

addEventListener(
  "beforeunload",
  (event) => saving.value && connected.value && !job.value && event.preventDefault(),
);
keepInStep();
render(<App />, document.body);
