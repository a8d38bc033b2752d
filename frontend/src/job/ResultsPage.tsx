/** Tables, comparisons between groups, figures and the report. */

import { act } from "../actions";
import { offer } from "../Downloads";
import { Icon } from "../Icon";
import { useRemembered } from "../memory";
import { link, route } from "../route";
import type { Analysis, CompareRequest, Overview, TableRequest } from "../types";
import {
  AnalysisFields,
  groupingColumns,
  measureEntries,
  sheetColumns,
  useChannels,
  valuesOf,
} from "./choices";
import { Select, Several, asEntries } from "./fields";
import { FigureForm } from "./FigureForm";
import { Outcome } from "./Outcome";
import { StepHeading } from "./Steps";

type Format = NonNullable<TableRequest["format"]>;
type Own<Request> = Omit<Request, "id" | "tab" | "revision">;

const TABLES: Format[] = ["csv", "xlsx"];
const FIGURES: Format[] = ["pdf", "svg", "png"];
const TABS = new Map([
  ["table", { title: "Table", Form: TableForm }],
  ["compare", { title: "Compare groups", Form: CompareForm }],
  ["figures", { title: "Figures", Form: FigureForm }],
]);
const TESTS = {
  welch: "Welch’s t",
  student: "Student’s t",
  "mann-whitney": "Mann-Whitney",
  paired: "Paired t",
  wilcoxon: "Wilcoxon signed-rank",
};

export function ResultsPage({ run }: { run: Overview }) {
  const shown = TABS.get(route.value.result ?? "") ?? TABS.get("table")!;
  const hasGates = run.populations.length > 0;
  return (
    <>
      <StepHeading step="results" detail="Every download is also left in the run’s exports folder.">
        <nav class="tabs">
          {[...TABS].map(([result, tab]) => (
            <a href={link({ result })} aria-current={tab === shown}>
              {tab.title}
            </a>
          ))}
        </nav>
        <button
          disabled={!hasGates}
          title="One page with the gates, the frequencies and the comparisons that you made"
          onClick={() => act("export", { kind: "report" }).then(offer)}
        >
          <Icon name="download" /> Report
        </button>
      </StepHeading>
      {hasGates ? (
        <shown.Form />
      ) : (
        <p class="empty soft">There are no gates yet. Clean up, or draw one.</p>
      )}
    </>
  );
}

function TableForm() {
  const [form, change] = useRemembered<Own<TableRequest>>("table", {
    measures: [],
    options: {},
  });
  const setOptions = (options: Analysis) => change({ options });
  return (
    <Outcome
      verb="Make the table"
      request={form}
      formats={form.against ? [...TABLES, ...FIGURES] : TABLES}
      make={(format) => act("table", { ...form, format })}
      onAnswer={setOptions}
    >
      <Several
        label="Measures"
        none="% of parent"
        values={form.measures}
        entries={measureEntries(useChannels().markers)}
        onChoice={(measures) => change({ measures })}
      />
      <Select
        label="A row for each"
        none="Sample and population"
        value={form.wide ? "wide" : ""}
        entries={[["wide", "Sample, as for Prism"]]}
        onChoice={(wide) => change({ wide: Boolean(wide) })}
      />
      <AnalysisFields options={form.options} onChange={setOptions} />
      <Select
        label="Plot against a dose or time"
        none="No figure"
        value={form.against}
        entries={asEntries(sheetColumns())}
        onChoice={(against) => change({ against: against || null })}
      />
      {form.against && (
        <Select
          label="A line for each"
          none="One line"
          value={form.split}
          entries={asEntries(groupingColumns())}
          onChoice={(split) => change({ split: split || null })}
        />
      )}
    </Outcome>
  );
}

function CompareForm() {
  const [form, change] = useRemembered<Own<CompareRequest>>("compare", {
    by: "",
    measure: "percent_of_parent",
    options: {},
  });
  const [columns, { markers }] = [groupingColumns(), useChannels()];
  if (!columns.length)
    return (
      <p class="empty soft">
        Groups come from the{" "}
        <a class="link" href={link({ page: "sheet" })}>
          sample sheet
        </a>
        . It needs a column in which several samples have the same value, and others another.
      </p>
    );
  const [request, { options }] = [{ ...form, by: form.by || columns[0]! }, form];
  const setOptions = (options: Analysis) => change({ options });
  return (
    <Outcome
      verb="Compare"
      request={request}
      formats={[...TABLES, ...FIGURES]}
      make={(format) => act("compare", { ...request, format })}
      onAnswer={setOptions}
    >
      <Select
        label="Groups"
        value={request.by}
        entries={asEntries(columns)}
        onChoice={(by) => change({ by, reference: null })}
      />
      <Select
        label="Reference group"
        none="The first"
        value={form.reference}
        entries={asEntries(valuesOf(request.by))}
        onChoice={(reference) => change({ reference: reference || null })}
      />
      <Select
        label="Measure"
        value={form.measure}
        entries={measureEntries(markers)}
        onChoice={(measure) => change({ measure })}
      />
      <Select
        label="Donors"
        none="Find their column"
        value={options.donor}
        entries={[["none", "None: all are independent"], ...asEntries(sheetColumns())]}
        onChoice={(donor) => setOptions({ ...options, donor: donor || null })}
      />
      <Select
        label="Test"
        none="Chosen by the donors"
        value={options.test}
        entries={Object.entries(TESTS)}
        onChoice={(test) => setOptions({ ...options, test: (test || null) as Analysis["test"] })}
      />
      <AnalysisFields averages options={options} onChange={setOptions} />
    </Outcome>
  );
}
