/** A form beside its result, which is shown only while the form and the run are as they were. */

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { offer } from "../Downloads";
import { counted, whole } from "../format";
import { overview, toasts } from "../store";
import type { Analysis, Result, ShownRows } from "../types";
import { Notes } from "./fields";

interface Props<Format> {
  verb: string;
  /** Everything that the result depends on. */
  request: object;
  formats: Format[];
  make: (format?: Format) => Promise<Result | null>;
  onAnswer?: (options: Analysis) => void;
  children: ComponentChildren;
}

export function Outcome<Format extends string>(props: Props<Format>) {
  const { verb, request, formats, make, onAnswer, children } = props;
  const keyNow = () => JSON.stringify([request, overview.value!.revision]);
  const [made, setMade] = useState<{ key: string; result?: Result | null; refusal?: string }>();
  const [answers, setAnswers] = useState(0);
  const show = async () => {
    const result = await make();
    // A refusal stays beside the form, where it can be read while the form is corrected.
    const refusal = result ? undefined : toasts.value.filter((each) => each.isError).at(-1);
    toasts.value = toasts.value.filter((each) => each !== refusal);
    setMade({ key: keyNow(), result, refusal: refusal?.text });
  };
  useEffect(() => void (answers && show()), [answers]);
  const { result, refusal } = made?.key === keyNow() ? made : ({} as Partial<typeof made & {}>);
  const download = async (format: Format) => offer((await make(format))?.file ?? null);
  return (
    <div class="outcome">
      <section class="card form">
        <div>{children}</div>
        <button class="primary" onClick={show}>
          {verb}
        </button>
      </section>
      <section class="card part" aria-label="Result">
        {refusal && (
          <p class="warning" role="alert">
            {refusal}
          </p>
        )}
        {result?.question ? (
          <div class="question" role="group" aria-label="Question">
            <p>{result.question.problem}</p>
            {result.question.choices.map(({ words, options }) => (
              <button onClick={() => (onAnswer!(options), setAnswers(answers + 1))}>{words}</button>
            ))}
          </div>
        ) : result ? (
          <>
            <div class="row">
              <span class="soft">Download</span>
              {formats.map((format) => (
                <button onClick={() => download(format)}>
                  {format === "xlsx" ? "Excel" : format.toUpperCase()}
                </button>
              ))}
            </div>
            <Notes notes={result.notes} />
            {result.rows && <RowsTable rows={result.rows} />}
            {result.picture && (
              <img class="drawn" srcset={`${result.picture} 1.25x`} alt="The figure" />
            )}
          </>
        ) : (
          !refusal && (
            <p class="empty soft">
              {made ? "The choices or the run have changed. " : ""}Press “{verb}”.
            </p>
          )
        )}
      </section>
    </div>
  );
}

function RowsTable({ rows: { header, cells, totalRows, totalColumns } }: { rows: ShownRows }) {
  const kinds = header.map((_, column) =>
    cells.some((row) => typeof row[column] === "number") ? "number" : undefined,
  );
  const isCut = cells.length < totalRows || header.length < totalColumns;
  return (
    <>
      <div class="scrolling rows">
        <table class="data">
          <tr>
            {header.map((heading, column) => (
              <th class={kinds[column]}>{heading}</th>
            ))}
          </tr>
          {cells.map((row) => (
            <tr>
              {row.map((cell, column) => (
                <td class={kinds[column]}>{typeof cell === "number" ? rounded(cell) : cell}</td>
              ))}
            </tr>
          ))}
        </table>
      </div>
      {isCut && (
        <p class="soft">
          These are {whole(cells.length)} of {counted(totalRows, "row")} and {whole(header.length)}{" "}
          of {counted(totalColumns, "column")}. A download has them all.
        </p>
      )}
    </>
  );
}

function rounded(value: number): string {
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return whole(Math.round(value));
  return Math.abs(value) < 1e-4 ? value.toExponential(1) : String(Number(value.toPrecision(3)));
}
