/** The fields that the steps' forms are made of. */

import { useState } from "preact/hooks";

/** Each value with its words. */
export type Entries = (readonly [string, string])[];
export const asEntries = (values: string[]): Entries => values.map((value) => [value, value]);

interface SelectProps {
  label: string;
  value?: string | null;
  entries: Entries;
  /** The words for choosing nothing, if that is allowed. */
  none?: string;
  onChoice: (value: string) => void;
}

export function Select({ label, value, entries, none, onChoice }: SelectProps) {
  // A choice that the run no longer has stays in sight, since it is still what would be sent.
  const isLost = value && !entries.some(([each]) => each === value);
  return (
    <label class="field">
      <span>{label}</span>
      <select
        aria-label={label}
        value={value ?? ""}
        onChange={(event) => onChoice(event.currentTarget.value)}
      >
        {none !== undefined && <option value="">{none}</option>}
        {isLost && <option value={value}>{value} (missing)</option>}
        {entries.map(([each, words]) => (
          <option value={each}>{words}</option>
        ))}
      </select>
    </label>
  );
}

interface SeveralProps {
  label: string;
  values?: string[];
  entries: Entries;
  /** What choosing nothing means. */
  none: string;
  onChoice: (values: string[]) => void;
}

/** A list to add from, and the chosen values as buttons that take them out. */
export function Several({ label, values = [], entries, none, onChoice }: SeveralProps) {
  const wordsOf = new Map(entries);
  return (
    <div class="several">
      <Select
        key={values.length}
        label={label}
        none={values.length ? "Add another…" : none}
        entries={entries.filter(([each]) => !values.includes(each))}
        onChoice={(value) => onChoice([...values, value])}
      />
      {values.map((value) => (
        <button
          class="chip"
          title="Take this out"
          onClick={() => onChoice(values.filter((each) => each !== value))}
        >
          <span>{wordsOf.get(value)?.trim() ?? value}</span> ×
        </button>
      ))}
    </div>
  );
}

// Letters. A longer note is a list of names, which would push the result out of sight.
const LONG_NOTE = 280;

function Note({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(text.length <= LONG_NOTE);
  if (isWhole) return <li>{text}</li>;
  return (
    <li>
      {text.slice(0, LONG_NOTE / 2)}… <button onClick={() => setWhole(true)}>Show all</button>
    </li>
  );
}

export function Notes({ notes = [] }: { notes?: string[] }) {
  if (!notes.length) return null;
  return (
    <ul class="remarks">
      {notes.map((note) => (
        <Note key={note} text={note} />
      ))}
    </ul>
  );
}
