/** What to do next, when nothing is doubtful. A page that carries on the job is linked in `steps`. */

import type { ComponentChild } from "preact";
import { counted } from "../format";
import { placeOf } from "../job/Steps";
import { type Route, link } from "../route";
import { isPartlyGated } from "../store";
import type { Overview } from "../types";

/** A step without a page is done from the top bar. */
interface Step {
  title: string;
  detail: string;
  to?: Route;
}

function steps({ populations, corrected }: Overview): (Step | false | undefined)[] {
  const draw = placeOf("draw");
  if (!populations.length)
    return [
      {
        title: "Look over the sample checks",
        detail: "Clogs, wrong compensation and missing stains are best found before gating.",
        to: { page: "checks" },
      },
      {
        title: "Add or exclude samples",
        detail: "An excluded sample keeps its reason, and can be brought back.",
        to: { page: "samples" },
      },
      {
        title: "Compensate, if the files need it",
        detail: "Make a matrix from single-stain controls, or give one that you have.",
        to: { page: "compensate" },
      },
      {
        title: "Clean up",
        detail: "Finds the steady, single, live cells of every sample, with no example.",
        to: { page: "clean" },
      },
      {
        title: "Draw the first gate",
        detail:
          "Draw the tree on one typical sample. “Gate the rest” then places it on the others.",
        to: draw,
      },
    ];
  return [
    isPartlyGated.value && {
      title: "Some samples lack gates",
      detail:
        "They are blank on the map, and their plots say why. After drawing, press “Gate the rest”.",
    },
    corrected > 0 &&
      !isPartlyGated.value && {
        title: "Learn from your corrections, if you have not yet",
        detail: `The button above learns from ${counted(corrected, "corrected sample")}, and places the unreviewed gates again.`,
      },
    {
      title: "Draw a gate",
      detail: "Or press + beside the population that it lies in.",
      to: draw,
    },
    {
      title: "Make tables and figures, and compare groups",
      detail: "Groups come from the sample sheet, which you can upload or type.",
      to: { page: "results" },
    },
    {
      title: "Download the results",
      detail: "Download, above, has the population table, a FlowJo workspace and the report.",
    },
  ];
}

export function NextSteps({ run }: { run: Overview }) {
  const item = ({ title, detail, to }: Step): ComponentChild => (
    <li>
      <strong>{to ? <a href={link(to)}>{title}</a> : title}</strong>
      <p class="soft">{detail}</p>
    </li>
  );
  return (
    <section class="card next-steps">
      <h2>What to do next</h2>
      <ul>{steps(run).map((step) => step && item(step))}</ul>
    </section>
  );
}
