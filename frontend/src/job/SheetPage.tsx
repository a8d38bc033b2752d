/** The sample sheet: uploading one, seeing what matched, and typing in it. */

import { useState } from "preact/hooks";
import { act } from "../actions";
import { address } from "../api";
import { NameDialog } from "../dialogs/NameDialog";
import { counted, whole } from "../format";
import { Waiting } from "../pages/parts";
import { dialog, tell, useResource } from "../store";
import type { Overview, SheetPage as Sheet, SomeNames, TypedCell } from "../types";
import { StepHeading } from "./Steps";
import { UploadButton } from "./Upload";

// Cells are sent in turn, since an action is dropped while one like it is under way.
let lastTyped: Promise<unknown> = Promise.resolve();

function type(column: string, cells: TypedCell[]): Promise<unknown> {
  return (lastTyped = lastTyped.then(() => act("type-cells", { column, cells })));
}

export function SheetPage({ run }: { run: Overview }) {
  const [wanted, setSkip] = useState(0);
  const skip = wanted < run.samples.length ? wanted : 0;
  const { data: sheet, error } = useResource(address("sheet", { skip }));
  if (!sheet) return <Waiting error={error} />;
  const described = run.samples.length - sheet.withoutRow.total;
  const addColumn = (column: string) => act("add-column", { column });
  const askName = () =>
    (dialog.value = <NameDialog title="New column" verb="Add" onName={addColumn} />);
  return (
    <>
      <StepHeading
        step="sheet"
        detail={
          sheet.headings.length
            ? `${whole(described)} of ${counted(run.samples.length, "sample")} described`
            : "Say what each sample is, such as its donor and treatment, to compare groups."
        }
        isDone={described > 0}
      />
      <section class="card part">
        <div class="row">
          <UploadButton
            kind="table"
            words="Upload a sheet"
            onUploaded={([upload]) => act("add-sheet", { upload: upload! })}
          />
          <span class="spacer" />
          <button onClick={askName}>Add a column…</button>
        </div>
        <p class="soft">
          A sheet has a row for each sample, and a column with its name or its file’s. You can also
          type in the cells, or paste a column from a spreadsheet.
        </p>
        {described > 0 && <Unmatched of={sheet.withoutRow} words="Samples without a row" />}
        <Unmatched of={sheet.withoutSample} words="Rows that name no sample of this run" />
      </section>
      <section class="card part">
        <Cells sheet={sheet} />
        {run.samples.length > sheet.pageSize && (
          <div class="row">
            <button disabled={!skip} onClick={() => setSkip(skip - sheet.pageSize)}>
              Previous
            </button>
            {whole(skip + 1)} to {whole(skip + sheet.rows.length)}
            <button
              disabled={skip + sheet.pageSize >= run.samples.length}
              onClick={() => setSkip(skip + sheet.pageSize)}
            >
              Next
            </button>
          </div>
        )}
      </section>
    </>
  );
}

function Unmatched({ of: { names, total }, words }: { of: SomeNames; words: string }) {
  if (!total) return null;
  return (
    <p class="warning">
      <strong>
        {words} ({whole(total)}):
      </strong>{" "}
      {names.join(", ")}
      {total > names.length && ", …"}
    </p>
  );
}

function Cells({ sheet: { headings, rows } }: { sheet: Sheet }) {
  const paste = (lines: string[], row: number, column: number) => {
    if (lines.some((line) => line.includes("\t")))
      return tell("Paste one column at a time, or upload the sheet.", true);
    if (row + lines.length > rows.length)
      return tell(
        `That is ${counted(lines.length, "line")} for ${counted(rows.length - row, "sample")}.`,
        true,
      );
    const cells = lines.map((text, below) => {
      const { sample, cells } = rows[row + below]!;
      return { sample, former: cells[column]!, text };
    });
    type(headings[column]!, cells);
  };
  return (
    <div class="scrolling">
      <table class="data sheet">
        <tr>
          <th>Sample</th>
          {headings.map((column) => (
            <th>
              {column}
              <button
                aria-label={`Delete the column ${column}`}
                title="Delete this column. That can be undone."
                onClick={() => act("delete-column", { column })}
              >
                ×
              </button>
            </th>
          ))}
        </tr>
        {rows.map(({ sample, cells }, row) => (
          <tr key={sample}>
            <th>{sample}</th>
            {cells.map((stored, place) => (
              <Cell
                key={headings[place]}
                {...{ sample, stored, column: headings[place]! }}
                onLines={(lines) => paste(lines, row, place)}
              />
            ))}
          </tr>
        ))}
      </table>
    </div>
  );
}

interface CellProps {
  sample: string;
  column: string;
  stored: string;
  onLines: (lines: string[]) => void;
}

/** What is being typed stays while the sheet is fetched again. Enter goes down, Escape gives up. */
function Cell({ sample, column, stored, onLines }: CellProps) {
  const [draft, setDraft] = useState<{ former: string; text: string; isSent?: boolean }>();
  const isCurrent = draft && !(draft.isSent && stored !== draft.former);
  if (draft && !isCurrent) setDraft(undefined);
  const send = async () => {
    if (!draft || draft.isSent) return;
    if (draft.text.trim() === draft.former) return setDraft(undefined);
    const { former, text } = draft;
    setDraft({ former, text, isSent: true });
    if (!(await type(column, [{ sample, former, text }]))) setDraft(undefined);
  };
  const press = (event: KeyboardEvent) => {
    if (event.key === "Escape") setDraft(undefined);
    if (event.key !== "Enter") return;
    const cell = (event.target as HTMLElement).closest("td")!;
    const below = cell.parentElement!.nextElementSibling?.children[cell.cellIndex];
    (event.target as HTMLElement).blur();
    below?.querySelector("input")!.select();
  };
  const paste = (event: ClipboardEvent) => {
    const lines = event
      .clipboardData!.getData("text")
      .replace(/\r?\n$/, "")
      .split(/\r?\n/);
    if (lines.length < 2) return;
    event.preventDefault();
    setDraft(undefined);
    onLines(lines);
  };
  const former = isCurrent ? (draft.isSent ? draft.text : draft.former) : stored;
  return (
    <td>
      <input
        aria-label={`${column} of ${sample}`}
        maxLength={1000}
        value={isCurrent ? draft.text : stored}
        onInput={(event) => setDraft({ former, text: event.currentTarget.value })}
        onBlur={send}
        onKeyDown={press}
        onPaste={paste}
      />
    </td>
  );
}
