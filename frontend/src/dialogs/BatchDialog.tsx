/** Giving one sample's gate to its whole batch, as the sample sheet defines that. */

import { useState } from "preact/hooks";
import { address } from "../api";
import { counted } from "../format";
import { memorize, recall } from "../memory";
import { Waiting } from "../pages/parts";
import { groupColumns, samplesByName, useResource } from "../store";
import type { Standing } from "../types";
import { Copying, type Source } from "./Copying";

export function BatchDialog({ rows, ...from }: Source & { rows: Map<string, Standing> }) {
  const sheet = samplesByName.value.get(from.source)?.sheet ?? {};
  const columns = groupColumns.value.filter((each) => sheet[each]);
  const [column, setColumn] = useState(
    columns.find((each) => each === recall("batch")) ?? columns.find((c) => /batch/i.test(c)) ?? "",
  );
  const { data, error } = useResource(
    column ? address("batch", { sample: from.source, column }) : null,
  );
  const chosen = data?.samples.flatMap((name) => rows.get(name) ?? []) ?? [];
  return (
    <Copying {...from} chosen={chosen} keepsAtFirst>
      {columns.length ? (
        <div class="fields">
          <label>
            Same
            <select
              aria-label="Batch column"
              value={column}
              onChange={({ currentTarget: { value } }) => (
                memorize("batch", value),
                setColumn(value)
              )}
            >
              {!column && <option value="">Choose a column of the sheet</option>}
              {columns.map((each) => (
                <option value={each}>
                  {each}: {sheet[each]}
                </option>
              ))}
            </select>
          </label>
        </div>
      ) : (
        <p>
          The sample sheet says which samples are one batch, and this run has none for {from.source}
          . Add a sheet with a column such as “batch”, or choose the samples with “Copy to…”.
        </p>
      )}
      {error && <Waiting error={error} />}
      {data && (
        <p class="soft">
          {counted(chosen.length, "other sample")} with this {column}. Copies are locked, like
          edits.
        </p>
      )}
    </Copying>
  );
}
