/** Sorting and filtering a plot's samples, also by the sample sheet. */

import { type Arrangement, arrangement, byCell } from "../queue";
import { overview } from "../store";

export function GridFilters() {
  const now = arrangement.value;
  const sheets = overview.value!.samples.map((each) => each.sheet);
  const columns = [...new Set(sheets.flatMap(Object.keys))];
  const values = [...new Set(sheets.flatMap((sheet) => sheet[now.column] || []))].sort(byCell);
  const choice = (label: string, field: keyof Arrangement, options: string[][]) => (
    <label>
      {label}
      <select
        aria-label={label}
        value={now[field]}
        onChange={({ currentTarget: { value } }) =>
          (arrangement.value = { ...now, [field]: value, ...(field === "column" && { value: "" }) })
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
        value={now.text}
        onInput={(event) => (arrangement.value = { ...now, text: event.currentTarget.value })}
      />
    </>
  );
}
