/** What the server sends. Coordinates are in display units, and null is an open end. */

export type Point = [number | null, number | null];
export type Kind = "polygon" | "rectangle" | "quadrant" | "ellipse";

export interface Outline {
  kind: Kind;
  points: Point[];
}

export interface Gate extends Outline {
  path: string;
  name: string;
  colour: string;
  percent: number | null;
  above?: [boolean, boolean];
  editable?: boolean;
}

export interface Axis {
  label: string;
  channel: string;
  low: number;
  high: number;
  ticks: [number, string][];
}

export interface PlotWindow {
  id: number;
  axes: [Axis, Axis?];
}

export interface Picture {
  sample: string;
  window: PlotWindow;
  image: string | null;
  gates: Gate[];
}

export type Status = "flagged" | "open" | "accepted" | "edited" | "ungated";

export interface Panel extends Picture {
  plot: string | null;
  parent: string;
  events: number | null;
  state: Status;
  confidence: number | null;
  flags: string[];
  canReset: boolean;
}

export interface Population {
  path: string;
  name: string;
  parent: string;
  depth: number;
  plot: string | null;
  axes: string[];
  gated: number;
  flagged: number;
  reviewed: number;
  median: number | null;
  fixed: boolean;
}

export interface Revertible {
  time: string;
  action: string;
}

export interface Finding {
  check: string;
  reason: string;
}

export interface Sample {
  name: string;
  sheet: Record<string, string>;
  checked: boolean;
  findings: Finding[];
}

export interface Overview {
  revision: number;
  name: string;
  samples: Sample[];
  populations: Population[];
  corrected: number;
  failures: string[];
  undo: Revertible | null;
  redo: Revertible | null;
}

export interface GridData {
  revision: number;
  panels: Panel[];
}

export interface PanelData {
  revision: number;
  panel: Panel;
}

export interface SampleData {
  revision: number;
  name: string;
  events: number;
  rows: { population: string; count: number; percent_of_parent: number | null }[];
  panels: (Panel & { examples: Picture[] })[];
}

export interface Channel {
  name: string;
  marker: string;
  isMarker: boolean;
}

export interface Search {
  name: string;
  phenotype: string;
  samples: number;
  heldOut: string;
  steps: { markers: string[]; purity: number; yield_: number; f: number }[];
  figure: string;
  sheet: string;
  archive: string;
}

export interface Answer {
  notices?: string[];
  job?: number;
  population?: string;
  download?: string;
  search?: Search;
}

export interface Job {
  number: number;
  title: string;
  task: string;
  done: number;
  total: number;
  result: Answer | null;
  error: string | null;
}

export interface Step {
  time: string;
  action: string;
  changes: { sample: string; name: string; former: string }[];
}
