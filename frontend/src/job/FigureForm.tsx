/** Figures for a manuscript. */

import { act } from "../actions";
import { useRemembered } from "../memory";
import { overview, samples } from "../store";
import type { FigureRequest } from "../types";
import { Only, populationEntries, sheetColumns, useChannels } from "./choices";
import { Select, Several, asEntries } from "./fields";
import { Outcome } from "./Outcome";

type Kind = FigureRequest["kind"];

interface Form {
  kind: Kind;
  population?: string;
  populations: string[];
  x?: string;
  y?: string;
  markers: string[];
  sample?: string;
  where: Record<string, string[]>;
  rows?: string;
  columns?: string;
  style: NonNullable<FigureRequest["style"]>;
}

const KINDS: Record<Kind, string> = {
  strategy: "The gating strategy",
  gate: "A gate: one plot or a grid",
  events: "Events on any channels",
  histograms: "Histograms",
  markers: "Heat map of markers",
};

export function FigureForm() {
  const [form, change] = useRemembered<Form>("figure", {
    kind: "strategy",
    populations: [],
    markers: [],
    where: {},
    style: "pseudocolour",
  });
  const { kind, where, style } = form;
  const channels = useChannels();
  const isOfOne = kind === "gate" || kind === "events";
  const sound = samples.value.find((each) => !each.findings.length) ?? samples.value[0]!;
  const sample = form.sample || (kind === "strategy" ? sound.name : null);
  const population = form.population || overview.value!.populations.at(-1)!.path;
  const x = form.x || channels.markers[0]?.[0] || "";
  const request = {
    kind,
    sample,
    where,
    style,
    populations: isOfOne ? [population] : form.populations,
    markers: kind === "events" ? [x, form.y ?? ""].filter(Boolean) : form.markers,
    rows: (!sample && form.rows) || null,
    columns: (!sample && form.columns) || null,
  };
  const byColumn = (label: string, field: "rows" | "columns") => (
    <Select
      label={label}
      none="No column"
      value={form[field]}
      entries={asEntries(sheetColumns())}
      onChoice={(column) => change({ [field]: column })}
    />
  );
  return (
    <Outcome
      verb="Draw the figure"
      request={request}
      formats={["pdf", "svg", "png"] as const}
      make={(format) => act("figure", { ...request, format })}
    >
      <Select
        label="Figure"
        value={kind}
        entries={Object.entries(KINDS)}
        onChoice={(kind) => change({ kind: kind as Kind, sample: "" })}
      />
      {isOfOne ? (
        <Select
          label="Population"
          value={population}
          entries={populationEntries()}
          onChoice={(population) => change({ population })}
        />
      ) : (
        <Several
          label="Populations"
          none={kind === "histograms" ? "All events" : "All"}
          values={form.populations}
          entries={populationEntries()}
          onChoice={(populations) => change({ populations })}
        />
      )}
      {kind === "events" && (
        <>
          <Select label="Across" value={x} entries={channels.all} onChoice={(x) => change({ x })} />
          <Select
            label="Up"
            none="None (histogram)"
            value={form.y}
            entries={channels.all}
            onChoice={(y) => change({ y })}
          />
        </>
      )}
      {(kind === "histograms" || kind === "markers") && (
        <Several
          label="Markers"
          none={kind === "markers" ? "All" : "Choose…"}
          values={form.markers}
          entries={channels.markers}
          onChoice={(markers) => change({ markers })}
        />
      )}
      <Select
        label="Sample"
        none={kind === "strategy" ? undefined : "All samples"}
        value={sample}
        entries={samples.value.map((s) => [
          s.name,
          s.name + (s.findings.length ? " (flagged)" : ""),
        ])}
        onChoice={(sample) => change({ sample })}
      />
      {!sample && <Only where={where} onChoice={(where) => change({ where })} />}
      {!sample && isOfOne && [byColumn("Rows", "rows"), byColumn("Columns", "columns")]}
      {!sample && kind === "histograms" && byColumn("Colour by", "rows")}
      {(isOfOne || kind === "strategy") && (
        <Select
          label="Style"
          value={style}
          entries={[
            ["pseudocolour", "Pseudocolour"],
            ["contours", "Contours"],
            ["dots", "Dots"],
          ]}
          onChoice={(style) => change({ style: style as Form["style"] })}
        />
      )}
    </Outcome>
  );
}
