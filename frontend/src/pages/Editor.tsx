/** One plot of one sample, to correct and accept, and then on to the next. */

import { useEffect, useMemo } from "preact/hooks";
import { act, saving } from "../actions";
import { address } from "../api";
import { CopyDialog } from "../dialogs/CopyDialog";
import { counted, percent, whole } from "../format";
import { Icon } from "../Icon";
import { useKeys } from "../keys";
import { Plot } from "../plot/Plot";
import { Workbench } from "../plot/Workbench";
import { queued } from "../queue";
import { go, link } from "../route";
import { useStandings } from "../standings";
import { dialog, overview, tell, useResource } from "../store";
import type { Panel, Population, SampleData } from "../types";
import { SampleFlag } from "./Checks";
import {
  Badge,
  Examples,
  Heading,
  Waiting,
  gateFlags,
  nameOf,
  namesOn,
  population as at,
} from "./parts";

const MOST_BELOW = 6;

export function Editor({ population, sample }: { population: Population; sample?: string }) {
  const { path, plot } = population;
  const grid = useStandings(path);
  const { data, error } = useResource(
    sample ? address("sample", { name: sample, population: path }) : null,
  );
  const queue = grid.data ? queued(grid.data, path) : [];
  const first = queue[0]?.sample ?? grid.data?.rows.keys().next().value;
  useEffect(() => void (!sample && first && go({ sample: first }, true)), [sample, first]);

  const panel = data?.panels.find((each) => each.plot === plot);
  const place = queue.findIndex((each) => each.sample === sample);
  const [previous, next] = [queue[place - 1], queue[place + 1]].map(
    (to) => to && (() => go({ sample: to.sample })),
  );
  // They may not be saved yet, and must not come round again.
  const justAccepted = useMemo(() => new Set<string>(), [plot]);
  const hasGates = data && panel && panel.gates.length > 0;
  const accept =
    hasGates &&
    grid.data &&
    (() => {
      act("accept", { population: path, samples: [data.name] }, data.revision);
      justAccepted.add(data.name);
      const earlier = queue.filter(
        (each, index) => index < place && !justAccepted.has(each.sample),
      );
      const others = [...queue.slice(place + 1), ...earlier];
      const open = others.find((each) => each.state === "open" || each.state === "flagged");
      if (open) return go({ sample: open.sample });
      tell(`That was the last sample for ${namesOn(plot)}.`);
      go({ page: "grid" });
    });
  const reset =
    data &&
    (panel?.canReset || saving.value > 0) &&
    (() => act("reset", { sample: data.name, population: path }, data.revision));
  const copy =
    hasGates &&
    grid.data &&
    (() => {
      const others = queue.filter((each) => each.sample !== sample);
      dialog.value = (
        <CopyDialog
          source={data.name}
          population={path}
          hasSiblings={panel.gates.length > 1}
          targets={others}
          revision={Math.min(data.revision, grid.data!.revision)}
        />
      );
    });
  useKeys({
    a: accept,
    n: next,
    arrowright: next,
    p: previous,
    arrowleft: previous,
    r: reset,
    c: copy,
  });

  const events = panel?.events == null ? "" : ` · ${counted(panel.events, "event")}`;
  return (
    <>
      <Heading
        title={sample ?? ""}
        detail={`${namesOn(plot)} of ${nameOf(population.parent)}${events}`}
      >
        <div class="stepper">
          <button aria-label="Previous sample" disabled={!previous} onClick={previous}>
            <Icon name="left" />
          </button>
          <span>
            {place < 0 ? "–" : whole(place + 1)} of {whole(queue.length)}
          </span>
          <button aria-label="Next sample" disabled={!next} onClick={next}>
            <Icon name="right" />
          </button>
        </div>
      </Heading>
      {data && panel ? (
        <div class="editor">
          <Workbench
            key={`${sample} ${plot}`}
            panel={panel}
            revision={data.revision}
            population={path}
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
            </section>
            <Descendants data={data} panel={panel} />
            {panel.examples.length > 0 && (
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
  const flags = gateFlags(panel);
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
function Descendants({ data, panel }: { data: SampleData; panel: Panel }) {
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
              <Plot picture={each} size="small" />
              <figcaption>{namesOn(each.plot)}</figcaption>
            </figure>
          </a>
        ))}
      </div>
    </section>
  );
}
