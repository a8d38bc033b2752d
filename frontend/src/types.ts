/** What the server sends and takes, and the page's own names for parts of it. */

import type { Panel, RunSummary, Sample, ShapeMessage } from "./generated";

export type * from "./generated";

/** Coordinates are in display units, and null is an open end. */
export type Outline = ShapeMessage;
export type Point = Outline["points"][number];
export type Kind = Outline["kind"];
export type Status = Panel["state"];
export type Overview = RunSummary & { samples: Sample[] };
