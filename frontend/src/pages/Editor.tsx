/** One plot of one sample, to correct and accept, and then on to the next plot. */

import { useEffect, useRef, useState } from "preact/hooks";
import { act, saving } from "../actions";
import { address } from "../api";
import { BatchDialog } from "../dialogs/BatchDialog";
import { CopyDialog } from "../dialogs/CopyDialog";
import { counted, percent, whole } from "../format";
import { Icon } from "../Icon";
import { useKeys } from "../keys";
import { Plot } from "../plot/Plot";
import { Workbench } from "../plot/Workbench";
import { queued } from "../queue";
import { go, link, route } from "../route";
import { loadStandings, useStandings } from "../standings";
import { dialog, leave, overview, useResource } from "../store";
import type { Panel, Population, SampleData } from "../types";
import { useWalk, whileHere } from "../walk";
import { SampleFlag } from "./Checks";
import { Badge, Examples, Heading, Waiting, nameOf, namesOn, population as at } from "./parts";

const MOST_BELOW = 6;

export function Editor({ population, sample }: { population: Population; sample?: string }) {
  const { path, plot } = population;
  // The queue changes plots at each step, and does without a line for every sample.
  const grid = useStandings(route.value.queue && sample ? null : path);
  const { data, error } = useResource(
    sample ? address("sample", { name: sample, population: path }) : null,
  );
  const first = grid.data && (queued(grid.data, path)[0]?.sample ?? [...grid.data.rows.keys()][0]);
  useEffect(() => void (!sample && first && go({ sample: first }, true)), [sample, first]);

  const panel = data?.panels.find((each) => each.plot === plot);
  const { noun, position, previous, next, onward } = useWalk(population, sample, grid.data);
  const hasGates = data && panel && panel.gates.length > 0;
  const isAccepting = useRef(false);
  // What comes next depends on this, since accepting a parent can clear its children.
  const accept =
    hasGates &&
    (async () => {
      if (isAccepting.current) return;
      isAccepting.current = true;
      const fields = { population: path, samples: [data.name] };
      await leave(async () => {
        if (await whileHere(act("accept", fields, data.revision))) await onward();
      });
      isAccepting.current = false;
    });
  const reset =
    data &&
    (panel?.canReset || saving.value > 0) &&
    (() => act("reset", { sample: data.name, population: path }, data.revision));
  const chosen = useRef<string | undefined>(undefined);
  const copyTo = (whom: "chosen" | "batch") =>
    hasGates &&
    (async () => {
      const all = await whileHere(loadStandings(path));
      if (!all) return;
      const from = {
        source: data.name,
        population: chosen.current ?? path,
        hasSiblings: panel.gates.length > 1,
        revision: data.revision,
      };
      const others = () => queued(all, path).filter((each) => each.sample !== sample);
      dialog.value ??=
        whom === "batch" ? (
          <BatchDialog {...from} rows={all.rows} />
        ) : (
          <CopyDialog {...from} targets={others()} />
        );
    });
  const [copy, copyToBatch] = [copyTo("chosen"), copyTo("batch")];
  useKeys({
    a: accept,
    n: next,
    arrowright: next,
    p: previous,
    arrowleft: previous,
    r: reset,
    c: copy,
    w: copyToBatch,
  });

  // The small plots wait for the large one, which they would slow down.
  const [settled, setSettled] = useState<string>();
  const here = `${sample} ${plot}`;
  const events = panel?.events == null ? "" : ` · ${counted(panel.events, "event")}`;
  return (
    <>
      <Heading
        title={sample ?? ""}
        detail={`${namesOn(plot)} of ${nameOf(population.parent)}${events}`}
      >
        <div class="stepper">
          <button aria-label={`Previous ${noun}`} disabled={!previous} onClick={previous}>
            <Icon name="left" />
          </button>
          <span>{position}</span>
          <button aria-label={`Next ${noun}`} disabled={!next} onClick={next}>
            <Icon name="right" />
          </button>
        </div>
      </Heading>
      {data && panel ? (
        <div class="editor">
          <Workbench
            key={here}
            panel={panel}
            revision={data.revision}
            population={path}
            onChosen={(gate) => (chosen.current = gate)}
            onSettled={() => setSettled(here)}
          />
          <aside>
            <section class="card">
              <h2>
                This plot <Badge panel={panel} />
              </h2>
              <SampleFlag sample={panel.sample} />
              <Verdict panel={panel} />
              <button class="primary wide" disabled={!accept} onClick={accept || undefined}>
                <Icon name="check" /> Accept and next <kbd>A</kbd>
              </button>
              <div class="pair">
                <button
                  disabled={!reset}
                  onClick={reset || undefined}
                  title="Go back to the prediction"
                >
                  Reset <kbd>R</kbd>
                </button>
                <button disabled={!copy} onClick={copy || undefined}>
                  Copy to… <kbd>C</kbd>
                </button>
              </div>
              <button disabled={!copyToBatch} onClick={copyToBatch || undefined}>
                Copy to the whole batch… <kbd>W</kbd>
              </button>
            </section>
            <Descendants data={data} panel={panel} pictured={settled === here} />
            {settled === here && panel.examples.length > 0 && (
              <section class="card">
                <h2>Training examples</h2>
                <Examples pictures={panel.examples} size="small" />
              </section>
            )}
          </aside>
        </div>
      ) : (
        <Waiting error={error ?? grid.error} />
      )}
    </>
  );
}

function Verdict({ panel }: { panel: Panel }) {
  const words = {
    flagged: "A gate can fit this plot and still count the wrong cells.",
    open: "Nothing is doubtful.",
    accepted: "Locked: no prediction will move it.",
    edited: "Saved and locked: no prediction will move it.",
    ungated: "Press “Gate the rest”, or copy another sample’s gate to this one.",
  }[panel.state];
  const { flags } = panel;
  return flags.length ? (
    <ul class="reasons">
      {flags.map((flag) => (
        <li>{flag}</li>
      ))}
    </ul>
  ) : (
    <p class="soft">{words}</p>
  );
}

/** The plot's own populations and all below them. */
function Descendants(props: { data: SampleData; panel: Panel; pictured: boolean }) {
  const { data, panel, pictured } = props;
  const paths = new Set<string>();
  for (const { path, parent, plot } of overview.value!.populations) {
    if (plot === panel.plot || paths.has(parent)) paths.add(path);
  }
  const below = data.panels.filter((each) => paths.has(each.parent)).slice(0, MOST_BELOW);
  const top = at(panel.plot!)?.depth ?? 0;
  return (
    <section class="card">
      <h2>Counts</h2>
      <div class="scrolls">
        <table class="counts">
          {data.rows
            .filter((row) => paths.has(row.population))
            .map((row) => (
              <tr data-population={row.population}>
                <th style={{ paddingLeft: `${10 * ((at(row.population)?.depth ?? top) - top)}px` }}>
                  {nameOf(row.population)}
                </th>
                <td>{whole(row.count)}</td>
                <td>{percent(row.percent)}</td>
              </tr>
            ))}
        </table>
      </div>
      <div class="examples small">
        {below.map((each) => (
          <a key={each.plot} href={link({ population: each.plot! })}>
            <figure>
              {pictured ? <Plot picture={each} size="small" /> : <div class="unseen" />}
              <figcaption>{namesOn(each.plot)}</figcaption>
            </figure>
          </a>
        ))}
      </div>
    </section>
  );
}
