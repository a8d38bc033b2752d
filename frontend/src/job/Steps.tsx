/** The steps from raw files to results, in order, with a tick on those that are done. */

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { address, request } from "../api";
import { Icon } from "../Icon";
import type { PageName } from "../pages";
import { type Route, go, link, route } from "../route";
import { samples, useLoaded } from "../store";
import type { Overview } from "../types";

const TITLES = {
  compensate: "Compensate",
  clean: "Clean up",
  draw: "Draw gates",
  sheet: "Sample sheet",
  results: "Results",
} satisfies Partial<Record<PageName, string>>;
type Step = keyof typeof TITLES;
const STEPS = Object.keys(TITLES) as Step[];

const cleanCells = signal("");

/** Drawing starts in the last clean-up gate that every sample has. */
export const placeOf = (step: Step): Route => ({
  page: step,
  population: step === "draw" ? cleanCells.value : undefined,
});

export function Steps({ run }: { run: Overview }) {
  const { data } = useLoaded("steps", () => request(address("steps-done")), samples.value);
  useLayoutEffect(() => void (cleanCells.value = data?.cleanCells ?? ""), [data]);
  const beyondCleanUp = run.populations.filter((each) => !(data?.cleanCells && each.fixed));
  const done: Partial<Record<Step, boolean>> = {
    ...data,
    draw: beyondCleanUp.length > 0 && beyondCleanUp.every((p) => p.gated === run.samples.length),
  };
  return (
    <nav class="steps" aria-label="Steps">
      {STEPS.map((step, place) => (
        <a href={link(placeOf(step))} aria-current={route.value.page === step}>
          <span class={done[step] ? "number done" : "number"} title={done[step] ? "Done" : ""}>
            {done[step] ? <Icon name="check" /> : place + 1}
          </span>
          {TITLES[step]}
        </a>
      ))}
    </nav>
  );
}

interface Props {
  step: Step;
  detail: string;
  isDone?: boolean;
  children?: ComponentChildren;
}

/** A step's title, and the way to the next one. */
export function StepHeading({ step, detail, isDone, children }: Props) {
  const next = STEPS[STEPS.indexOf(step) + 1];
  return (
    <div class="heading">
      <div class="titles">
        <h1>{TITLES[step]}</h1>
        <p>{detail}</p>
      </div>
      {children}
      {next && (
        <button class={isDone ? "primary" : undefined} onClick={() => go(placeOf(next))}>
          {isDone ? "Next:" : "Skip to"} {TITLES[next]} <Icon name="right" />
        </button>
      )}
    </div>
  );
}
