/** The sample checks: which samples are flagged and why, and each marker's levels. */

import { useState } from "preact/hooks";
import { address } from "../api";
import { counted, whole } from "../format";
import { link } from "../route";
import { findingsOf, overview } from "../store";
import type { Overview } from "../types";

// Each picture reads two files, so those of a long list are drawn only when asked for.
const OPENED = 3;

export function ChecksPage({ run }: { run: Overview }) {
  const flagged = run.samples.filter((each) => each.findings.length);
  const unchecked = run.samples.filter((each) => !each.checked).length;
  const verdict = flagged.length
    ? `${whole(flagged.length)} of ${counted(run.samples.length, "sample")} flagged`
    : "No sample is flagged";
  return (
    <>
      <div class="heading">
        <div class="titles">
          <h1>Sample checks</h1>
          <p>
            {verdict}
            {unchecked > 0 && ` · ${whole(unchecked)} not checked until gated again`}
          </p>
        </div>
        {flagged.length > 0 && (
          <button onClick={() => document.getElementById("levels")!.scrollIntoView()}>
            Marker levels
          </button>
        )}
      </div>
      {flagged.map(({ name }, place) => (
        <Findings key={name} sample={name} title={name} opened={place < OPENED} />
      ))}
      <section id="levels" class="card evidence">
        <Figure at={address("levels")} words="Each marker’s levels in every sample" />
      </section>
    </>
  );
}

/** A flagged sample's reasons, with their picture. */
export function Findings(props: { sample: string; title: string; opened: boolean }) {
  const { sample, title } = props;
  const [open, setOpen] = useState(props.opened);
  const findings = findingsOf(sample);
  if (!findings.length) return null;
  return (
    <section class="card flagged evidence" data-findings={sample}>
      <h2>
        <a href={link({ page: "sample", sample })}>{title}</a>
        <button onClick={() => setOpen(!open)}>{open ? "Hide" : "Show"} the picture</button>
      </h2>
      <ul>
        {findings.map(({ check, reason }) => (
          <li>
            <strong>{check}.</strong> {reason}
          </li>
        ))}
      </ul>
      {open && <Figure at={address("checks", { sample })} words={`The evidence in ${sample}`} />}
    </section>
  );
}

/** One line for a flagged sample, which leads to its evidence. Reviewing a gate leaves it. */
export function SampleFlag({ sample }: { sample: string }) {
  const findings = findingsOf(sample);
  if (!findings.length) return null;
  return (
    <a
      class="sample-flag"
      href={link({ page: "sample", sample })}
      title={findings.map((each) => each.reason).join(" ")}
    >
      <strong>Flagged sample:</strong> {findings.map((each) => each.check).join(", ")}
    </a>
  );
}

/** A picture that the server draws, which is fetched again whenever the run changes. */
export function Figure({ at, words }: { at: string; words: string }) {
  const source = `${at}&v=${overview.value!.revision}`;
  const [state, setState] = useState<"loading" | "drawn" | "failed">("loading");
  return (
    <>
      {state === "loading" && <p class="loading">Drawing…</p>}
      {state === "failed" && <p class="error">The picture could not be drawn.</p>}
      <img
        loading="lazy"
        srcset={`${source} 1.5x`}
        alt={state === "drawn" ? words : ""}
        onLoad={() => setState("drawn")}
        onError={() => setState("failed")}
      />
    </>
  );
}
