/** Sorting and filtering a plot's samples, also by the sample sheet. */

import { computed } from "@preact/signals";
import { byCell } from "../queue";
import { go, route } from "../route";
import { samples, sheetColumns } from "../store";

const chosenColumn = computed(() => route.value.column ?? "");
const cells = computed(() =>
  [...new Set(samples.value.flatMap((s) => s.sheet[chosenColumn.value] || []))].sort(byCell),
);

export function GridFilters() {
  const [now, columns, values] = [route.value, sheetColumns.value, cells.value];
  const choice = (
    label: string,
    field: "sort" | "show" | "column" | "value",
    options: string[][],
  ) => (
    <label>
      {label}
      <select
        aria-label={label}
        value={now[field] ?? options[0]![0]}
        onChange={({ currentTarget: { value } }) =>
          go({ ...(field === "column" && { value: undefined }), [field]: value || undefined }, true)
        }
      >
        {options.map(([value, words]) => (
          <option value={value}>{words ?? value}</option>
        ))}
      </select>
    </label>
  );
  return (
    <>
      {choice("Sort", "sort", [
        ["worst", "Least confident first"],
        ["name", "Sample name"],
        ["percent", "Frequency"],
        ...columns.map((column) => [`column:${column}`, column]),
      ])}
      {choice("Show", "show", [
        ["all", "All"],
        ["flagged", "Flagged"],
        ["unreviewed", "Unreviewed"],
        ["reviewed", "Reviewed"],
      ])}
      {columns.length > 0 &&
        choice("Where", "column", [["", "Any"], ...columns.map((each) => [each])])}
      {now.column && choice("is", "value", [["", "Any"], ...values.map((each) => [each])])}
      <input
        type="search"
        aria-label="Find a sample"
        placeholder="Find a sample"
        value={now.find ?? ""}
        onInput={(event) => go({ find: event.currentTarget.value || undefined }, true)}
      />
    </>
  );
}
