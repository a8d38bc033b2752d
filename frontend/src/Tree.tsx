/** The population tree, with the number of samples to check at each. */

import { useEffect } from "preact/hooks";
import { act } from "./actions";
import { address, request } from "./api";
import { AxesDialog } from "./dialogs/AxesDialog";
import { Dialog } from "./dialogs/Dialog";
import { MoveDialog } from "./dialogs/MoveDialog";
import { NameDialog } from "./dialogs/NameDialog";
import { SearchDialog } from "./dialogs/SearchDialog";
import { counted, percent, whole } from "./format";
import { Icon } from "./Icon";
import { PAGES, type PageName } from "./pages";
import { go, link, route } from "./route";
import { dialog, overview, samples, useLoaded } from "./store";
import type { Overview, Population } from "./types";

export function Tree({ run, chosen }: { run: Overview; chosen?: Population }) {
  const flagged = run.populations.reduce((sum, each) => sum + each.flagged, 0);
  const { page } = route.value;
  useEffect(
    () =>
      void document
        .querySelector(".tree [aria-current=true]")
        ?.scrollIntoView({ block: "nearest" }),
    [chosen?.path],
  );
  return (
    <nav class="tree" aria-label="Populations">
      {[...PAGES].map(
        ([name, { link: own }]) =>
          own && (
            <a class="page" href={link({ page: name as PageName })} aria-current={page === name}>
              <span class="name">{own.title}</span>
              {own.badge?.() && <span class="badge flagged">{own.badge()}</span>}
            </a>
          ),
      )}
      <h2>
        Populations <span>{flagged ? `${counted(flagged, "gate")} to check` : ""}</span>
      </h2>
      <ul>
        <li aria-current={page === "draw" && !chosen}>
          <a href={link({ page: "draw", population: "" })} class="root">
            All events
          </a>
          <NewPlot path="" name="all events" />
        </li>
        {run.populations.map((each) => (
          <li key={each.path} aria-current={each === chosen} data-population={each.path}>
            <a
              href={link({ population: each.path, page: page === "edit" ? "edit" : "grid" })}
              title={`${each.name}: ${each.axes.join(" × ") || "Boolean"}. Reviewed in ${whole(each.reviewed)} of ${counted(each.gated, "sample")}.`}
              style={{ paddingLeft: `${20 + 11 * Math.min(each.depth, 10)}px` }}
            >
              <span class="name">{each.name}</span>
              {each.flagged > 0 && <span class="badge flagged">{whole(each.flagged)}</span>}
              {each.reviewed === run.samples.length && !each.flagged && <Icon name="check" />}
              <span class="share" title="Median percent of parent">
                {percent(each.median)}
              </span>
            </a>
            <NewPlot {...each} />
          </li>
        ))}
      </ul>
      <SampleProblems failures={run.failures.length} />
      {chosen && <Actions population={chosen} />}
    </nav>
  );
}

/** Samples that lack some or all of their gates, wherever the user is. */
function SampleProblems({ failures }: { failures: number }) {
  const counts = address("members", { take: 0 });
  const { data } = useLoaded(`${counts} ${failures}`, () => request(counts), samples.value);
  const { failed = 0, incomplete = 0 } = data?.states ?? {};
  if (!failed && !incomplete) return null;
  return (
    <a class="failures" href={link({ page: "samples" })}>
      {failed > 0 && <p>{counted(failed, "sample")} could not be gated.</p>}
      {incomplete > 0 && <p>Populations are missing in {counted(incomplete, "sample")}.</p>}
      <strong>See why, and map markers</strong>
    </a>
  );
}

function NewPlot({ path, name }: { path: string; name: string }) {
  const words = `New plot of ${name}`;
  return (
    <a class="add" href={link({ page: "draw", population: path })} title={words} aria-label={words}>
      <Icon name="plus" />
    </a>
  );
}

function Actions({ population }: { population: Population }) {
  const { path, name, fixed, parent } = population;
  const place = overview.value!.populations.indexOf(population);
  const rename = async (name: string) => {
    const from = route.value;
    const answer = await act("rename", { population: path, name });
    if (answer) go({ ...from, population: overview.value!.populations[place]?.path }, true);
    return answer;
  };
  const remove = () =>
    void act("delete", { population: path }).then(
      (answer) => answer && go({ page: "grid", population: parent }, true),
    );
  const confirm = (
    <Dialog title={`Delete ${name}?`} verb="Delete" onSubmit={remove}>
      <p>
        This removes it, and all populations that depend on it, from every sample. It can be undone.
      </p>
      {fixed && (
        <p class="soft">
          It stays out of this run when more samples are gated. The original model or gate file, if
          there is one, is not changed.
        </p>
      )}
    </Dialog>
  );
  return (
    <footer>
      <h2>{name}</h2>
      <button onClick={() => go({ page: "draw", population: path })}>
        Plot it, or gate within it…
      </button>
      <button onClick={() => (dialog.value = <SearchDialog population={population} />)}>
        Find sort gates…
      </button>
      <div class="pair">
        {population.plot && (
          <button onClick={() => (dialog.value = <AxesDialog population={population} />)}>
            Axes…
          </button>
        )}
        <button onClick={() => (dialog.value = <MoveDialog population={population} />)}>
          Move…
        </button>
      </div>
      <div class="pair">
        <button
          onClick={() =>
            (dialog.value = (
              <NameDialog title={`Rename ${name}`} verb="Rename" initial={name} onName={rename} />
            ))
          }
        >
          Rename
        </button>
        <button onClick={() => (dialog.value = confirm)}>Delete</button>
      </div>
    </footer>
  );
}
