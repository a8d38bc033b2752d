/** All of one sample's plots, each beside the examples that the model learned it from. */

import { address } from "../api";
import { counted } from "../format";
import { link } from "../route";
import { samplesByName, useResource } from "../store";
import { Findings } from "./Checks";
import {
  Badge,
  Examples,
  Heading,
  SamplePicker,
  Waiting,
  PlotWhenSeen,
  Reasons,
  nameOf,
  namesOn,
} from "./parts";

const BESIDE = 3;

export function SamplePage({ sample }: { sample: string }) {
  const { data, error } = useResource(address("sample", { name: sample }));
  const sheet = samplesByName.value.get(sample)?.sheet ?? {};
  const cells = Object.entries(sheet).filter(([, cell]) => cell && !cell.startsWith(sample));
  const facts = [
    data ? counted(data.events, "event") : "",
    ...cells.map((pair) => pair.join(": ")),
  ];
  const hasExamples = data?.panels.some((panel) => panel.examples.length);
  return (
    <>
      <Heading title={sample} detail={facts.join(" · ")}>
        <SamplePicker sample={sample} />
      </Heading>
      <Findings
        key={sample}
        sample={sample}
        title="This sample is flagged. Its counts may be wrong, however well its gates fit."
        opened
      />
      {!data && <Waiting error={error} />}
      <div class={hasExamples ? "strips" : "grid"}>
        {data?.panels.map((panel) => (
          <article key={panel.plot} class={`strip card ${panel.state}`}>
            <div class="tile">
              <header>
                <a href={link({ page: "edit", sample, population: panel.plot! })}>
                  {namesOn(panel.plot)}
                </a>
                <Badge panel={panel} />
              </header>
              <a
                href={link({ page: "edit", sample, population: panel.plot! })}
                aria-label={`Edit ${namesOn(panel.plot)}`}
              >
                <PlotWhenSeen picture={panel} />
              </a>
              <footer>
                <p>
                  {nameOf(panel.parent)}
                  {panel.events !== null && `: ${counted(panel.events, "event")}`}
                </p>
                <Reasons panel={panel} />
              </footer>
            </div>
            {panel.examples.length > 0 && (
              <div class="beside">
                <h2>Training examples</h2>
                <Examples pictures={panel.examples.slice(0, BESIDE)} size="small" />
              </div>
            )}
          </article>
        ))}
      </div>
    </>
  );
}
