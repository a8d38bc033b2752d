/** Making a matrix from single-stain controls, or reading one, and applying it to the run. */

import { useEffect, useRef, useState } from "preact/hooks";
import { act } from "../actions";
import { address, request } from "../api";
import { offer } from "../Downloads";
import { counted, whole } from "../format";
import { useRemembered } from "../memory";
import { Waiting } from "../pages/parts";
import { overview, useLoaded } from "../store";
import type { CompensationState, ControlDoubt, Matrix, Proposal, Proposed } from "../types";
import { ControlPicker, type Controls, likelyControls } from "./ControlPicker";
import { Notes, Select } from "./fields";
import { StepHeading } from "./Steps";
import { UploadButton } from "./Upload";

interface Form {
  controls?: Controls;
  instrument: string;
  proposal?: Proposal | null;
  doubt?: ControlDoubt | null;
}

const SOURCES: Record<CompensationState["source"], (sample: string) => string> = {
  given: () => "The samples are compensated with the matrix below.",
  file: (sample) =>
    `${sample} has a matrix from the cytometer. Each file’s own is used until you apply another.`,
  exported: (sample) => `${sample} was exported already compensated, as its channels’ names show.`,
  none: (sample) =>
    `${sample} has no matrix. Make one, unless its values were compensated or unmixed before.`,
  mass: () => "These files are from a mass cytometer, and need no matrix from controls.",
};

export function CompensatePage() {
  // An upload changes the list of files, though not the run.
  const [lastUpload, setLastUpload] = useState<number>();
  const version = `${overview.value!.revision} ${lastUpload}`;
  const load = () => request(address("compensation"));
  const { data: state, error } = useLoaded("compensation", load, version);
  const [form, change] = useRemembered<Form>("compensate", { instrument: "" });
  if (!state) return <Waiting error={error} />;
  const listed = new Set(state.files.map((each) => each.key));
  const ticked = Object.entries(form.controls ?? likelyControls(state.files));
  const controls = Object.fromEntries(ticked.filter(([key]) => listed.has(key)));
  const count = Object.keys(controls).length;
  const show = (made: Proposed | null) => change({ proposal: made?.proposal, doubt: made?.doubt });
  const spectral = form.instrument ? form.instrument === "spectral" : null;
  const tickUploads = (uploads: number[]) => {
    setLastUpload(uploads.at(-1));
    const added = uploads.map((upload) => [`upload:${upload}`, ""]);
    change({ controls: Object.fromEntries([...ticked, ...added]), proposal: null });
  };
  const inRun = state.files.filter((f) => f.isSample && f.key in controls).map((f) => f.name);
  const read = async (upload: number) => {
    const made = await act("read-matrix", { upload });
    show(made?.proposal ? { ...made, proposal: { ...made.proposal, samples: inRun } } : made);
  };
  const close = () => {
    show(null);
    document.querySelector("main")!.scrollTo(0, 0);
  };
  const isSettled = state.source !== "file" && state.source !== "none";
  return (
    <>
      <StepHeading
        step="compensate"
        detail={SOURCES[state.source](state.sample)}
        isDone={isSettled}
      />
      {state.fault && <p class="warning">{state.fault}</p>}
      {state.matrix && (
        <details class="card part" open={state.source === "given" && !form.proposal}>
          <summary>
            {state.source === "given" ? "The run’s matrix" : `The matrix of ${state.sample}`}
          </summary>
          <MatrixTable matrix={state.matrix} />
          <div class="row">
            <DownloadMatrix matrix={state.matrix} />
          </div>
        </details>
      )}
      <details
        class="card part"
        hidden={state.source === "mass"}
        open={!isSettled || Boolean(form.proposal || form.doubt)}
      >
        <summary>Make a matrix from controls</summary>
        <p class="soft">
          Tick one single-stain tube for each dye, and any unstained tube. Leave out FMO controls.
        </p>
        <ControlPicker
          state={state}
          controls={controls}
          doubt={form.doubt}
          onChange={(controls) => change({ controls, proposal: null })}
        />
        {form.doubt && (
          <p class="warning" role="alert">
            {form.doubt.problem} Choose its detector above, or take its tick away.
          </p>
        )}
        <div class="row">
          <button
            class={form.proposal ? undefined : "primary"}
            disabled={count < 2}
            onClick={() => act("make-matrix", { controls, spectral }).then(show)}
          >
            Make a matrix from {counted(count, "control")}
          </button>
          <Select
            label="Cytometer"
            none="Judge by the detectors"
            value={form.instrument}
            entries={[
              ["conventional", "Conventional"],
              ["spectral", "Spectral"],
            ]}
            onChoice={(instrument) => change({ instrument, proposal: null })}
          />
          <span class="spacer" />
          <UploadButton kind="control" words="Upload controls" onUploaded={tickUploads} />
        </div>
      </details>
      {state.matrix && inRun.length > 0 && (
        <section class="card part">
          <div class="row">
            <strong>Keep the present matrix</strong>
            <span class="spacer" />
            <button onClick={() => act("exclude-controls", { controls: inRun })}>
              Take {counted(inRun.length, "ticked control")} out of the samples
            </button>
          </div>
        </section>
      )}
      <section class="card part">
        <div class="row">
          <strong>Use a matrix that you have</strong>
          <span class="spacer" />
          <UploadButton
            kind="table"
            words="Upload a matrix"
            onUploaded={([upload]) => read(upload!)}
          />
        </div>
      </section>
      {form.proposal && <NewMatrix proposal={form.proposal} onApplied={close} />}
    </>
  );
}

function NewMatrix({ proposal, onApplied }: { proposal: Proposal; onApplied: () => void }) {
  const { matrix, controls = [], samples = [], notes, picture } = proposal;
  const card = useRef<HTMLElement>(null);
  useEffect(() => void card.current!.scrollIntoView({ block: "start" }), [proposal]);
  const run = overview.value!;
  const leaving = run.samples.filter((each) => samples.includes(each.name)).length;
  const apply = async () =>
    (await act("apply-matrix", { matrix, controls: samples })) && onApplied();
  return (
    <section ref={card} class="card part" aria-label="New matrix">
      <div class="row">
        <strong>The new matrix</strong>
        <span class="soft">
          Not applied yet.
          {leaving > 0 && ` The ${counted(leaving, "ticked control")} will leave the samples.`}
          {run.populations.length > 0 && " Gates will be counted again."}
        </span>
        <span class="spacer" />
        <DownloadMatrix matrix={matrix} />
        <button class="primary" onClick={apply}>
          Apply to {counted(run.samples.length - leaving, "sample")}
        </button>
      </div>
      {controls.length > 0 && (
        <table class="data">
          <tr>
            {["Control", "Detector", "Chosen by", "Flags"].map((words) => (
              <th>{words}</th>
            ))}
            <th class="number">Positives</th>
            <th class="number">Stain index</th>
          </tr>
          {controls.map((each) => (
            <tr>
              <td>{each.name}</td>
              <td>{each.detector}</td>
              <td>{each.chosenBy}</td>
              <td class="reasons">{each.flags.join(", ")}</td>
              <td class="number">{each.positives !== null && whole(each.positives)}</td>
              <td class="number">
                {each.stainIndex !== null && whole(Math.round(each.stainIndex))}
              </td>
            </tr>
          ))}
        </table>
      )}
      <Notes notes={notes} />
      <MatrixTable matrix={matrix} />
      {picture && (
        <a key={picture} class="link" href={picture} download={`${run.name}-matrix.png`}>
          Download this picture
          <img
            onError={(event) => (event.currentTarget.parentElement!.hidden = true)}
            class="drawn"
            srcset={`${picture} 1.5x`}
            alt="Each control, before and after"
          />
        </a>
      )}
    </section>
  );
}

function DownloadMatrix({ matrix }: { matrix: Matrix }) {
  return (
    <button onClick={() => act("export-matrix", { matrix }).then(offer)}>
      Download the matrix
    </button>
  );
}

function MatrixTable({ matrix: { sources, detectors, rows } }: { matrix: Matrix }) {
  const shade = (value: number) => Math.round(60 * Math.sqrt(Math.min(Math.abs(value), 1)));
  return (
    <div class="scrolling">
      <table class="data matrix">
        <tr>
          <th class="soft">% of the row’s dye in</th>
          {detectors.map((name) => (
            <th class="number">{name}</th>
          ))}
        </tr>
        {rows.map((row, place) => (
          <tr>
            <th>{sources[place]}</th>
            {row.map((value, column) =>
              sources[place] === detectors[column] || !value ? (
                <td class="number soft">{Number((100 * value).toFixed(1))}</td>
              ) : (
                <td class="number" style={{ "--shade": `${shade(value)}%` }}>
                  {(100 * value).toFixed(1).replace(/^-(?=0\.0)/, "")}
                </td>
              ),
            )}
          </tr>
        ))}
      </table>
    </div>
  );
}
