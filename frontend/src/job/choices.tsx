/** What a table, a comparison or a figure can be asked for, and the fields that they share. */

import { address } from "../api";
import { byCell } from "../queue";
import { overview, samples, useResource } from "../store";
import type { Analysis } from "../types";
import { type Entries, Select, Several, asEntries } from "./fields";

type Values = Record<string, string[]>;

// Values of one column that are offered. A column with more is a measurement or a name.
const MOST_VALUES = 100;

export const sheetColumns = () => [...new Set(samples.value.flatMap((s) => Object.keys(s.sheet)))];

export function valuesOf(column: string): string[] {
  return [...new Set(samples.value.flatMap((each) => each.sheet[column] ?? []))].sort(byCell);
}

/** The columns that put the samples in at least two groups, of which one has several. */
export function groupingColumns(): string[] {
  return sheetColumns().filter((column) => {
    const groups = valuesOf(column).length;
    return groups > 1 && groups < samples.value.filter((each) => column in each.sheet).length;
  });
}

export function populationEntries(): Entries {
  return overview.value!.populations.map((p) => [p.path, "\u00a0".repeat(2 * p.depth) + p.name]);
}

/** The first sample's channels, each by its marker if no other has that too. */
export function useChannels(): { all: Entries; markers: Entries } {
  const channels = useResource(address("channels", { sample: samples.value[0]!.name })).data ?? [];
  const isOwn = (marker: string) => channels.filter((each) => each.marker === marker).length === 1;
  const entries = (some: typeof channels): Entries =>
    some.map(({ name, marker }) =>
      marker && marker !== name
        ? [isOwn(marker) ? marker : name, `${marker} (${name})`]
        : [name, name],
    );
  return { all: entries(channels), markers: entries(channels.filter((each) => each.isMarker)) };
}

export function measureEntries(markers: Entries): Entries {
  const { populations } = overview.value!;
  const parents = populations.filter((each) => populations.some((p) => p.parent === each.path));
  const ofMarkers = (kind: string, title: string) =>
    markers.map(([marker, words]) => [`${kind}:${marker}`, `${title} ${words}`] as const);
  return [
    ["percent_of_parent", "% of parent"],
    ["percent_of_grandparent", "% of grandparent"],
    ["percent_of_total", "% of all events"],
    ["count", "Count"],
    ...parents.map((each) => [`percent_of:${each.path}`, `% of ${each.name}`] as const),
    ...ofMarkers("median", "Median"),
    ...ofMarkers("mean", "Mean"),
    ...ofMarkers("geometric_mean", "Geometric mean"),
    ...ofMarkers("robust_cv", "Robust CV of"),
  ];
}

const asKey = (column: string, value: string) => JSON.stringify([column, value]);
const keysOf = (values: Values = {}) =>
  Object.entries(values).flatMap(([column, own]) => own.map((value) => asKey(column, value)));

function fromKeys(keys: string[]): Values {
  const values = new Map<string, string[]>();
  for (const [column, value] of keys.map((key) => JSON.parse(key) as [string, string]))
    values.set(column, [...(values.get(column) ?? []), value]);
  return Object.fromEntries(values);
}

/** Each value of these columns, and those that are chosen already. */
function valueEntries(columns: string[], chosen?: Values): Entries {
  const offered = columns.map((column) => [column, valuesOf(column).slice(0, MOST_VALUES)]);
  const keys = new Set([...keysOf(Object.fromEntries(offered)), ...keysOf(chosen)]);
  return [...keys].map((key) => [key, JSON.parse(key).join(": ")]);
}

export function Only({ where, onChoice }: { where?: Values; onChoice: (where: Values) => void }) {
  return (
    <Several
      label="Only samples with"
      none="Any values"
      values={keysOf(where)}
      entries={valueEntries(groupingColumns(), where)}
      onChoice={(keys) => onChoice(fromKeys(keys))}
    />
  );
}

interface Props {
  options: Analysis;
  /** A comparison averages a donor's replicates, also without a control. */
  averages?: boolean;
  onChange: (options: Analysis) => void;
}

export function AnalysisFields({ options, averages, onChange }: Props) {
  const change = (part: Analysis) => onChange({ ...options, ...part });
  const [control] = keysOf(options.subtract);
  const columns = groupingColumns();
  const names = { sample: samples.value.slice(0, 10 * MOST_VALUES).map((each) => each.name) };
  const excluded = {
    ...options.exclude,
    sample: [...names.sample, ...(options.exclude?.sample ?? [])],
  };
  return (
    <>
      <Several
        label="Populations"
        none="All"
        values={options.populations}
        entries={populationEntries()}
        onChoice={(populations) => change({ populations })}
      />
      <Only where={options.where} onChoice={(where) => change({ where })} />
      <Several
        label="Leave out"
        none="No sample"
        values={keysOf(options.exclude)}
        entries={valueEntries(columns, excluded)}
        onChoice={(keys) => change({ exclude: fromKeys(keys) })}
      />
      <Select
        label="Subtract the control"
        none="No control"
        value={control}
        entries={valueEntries(columns, options.subtract)}
        onChoice={(key) => change({ subtract: fromKeys(key ? [key] : []) })}
      />
      {control && (
        <Several
          label="A control shares"
          none={averages ? "The donor and the group" : "No column"}
          values={options.within}
          entries={asEntries(columns)}
          onChoice={(within) => change({ within })}
        />
      )}
      {(control || averages) && (
        <Several
          label="Average over"
          none="No column"
          values={options.average}
          entries={asEntries(columns)}
          onChoice={(average) => change({ average })}
        />
      )}
      <label class="field">
        <span>Blank under this many events</span>
        <input
          type="number"
          min={0}
          value={options.minEvents ?? 0}
          onInput={({ currentTarget: { valueAsNumber } }) =>
            change({ minEvents: Math.max(Math.round(valueAsNumber) || 0, 0) })
          }
        />
      </label>
    </>
  );
}
