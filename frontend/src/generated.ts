// Generated from gatewright.review by `npm run types`. Do not edit.

export interface Accept {
  id: string;
  tab: string;
  revision: number;
  population: string;
  samples: Array<string>;
}

export interface Action {
  id: string;
  tab: string;
  revision: number;
}

export interface Add {
  id: string;
  tab: string;
  revision: number;
  paths: Array<string>;
  like: string | null;
}

export interface Analysis {
  populations?: Array<string>;
  where?: Record<string, Array<string>>;
  exclude?: Record<string, Array<string>>;
  subtract?: Record<string, Array<string>>;
  within?: Array<string>;
  average?: Array<string>;
  minEvents?: number;
  donor?: string | null;
  test?: "welch" | "student" | "mann-whitney" | "paired" | "wilcoxon" | null;
}

export interface Answer {
  notices: Array<string>;
}

export interface ApplyMatrix {
  id: string;
  tab: string;
  revision: number;
  controls: Array<string>;
  matrix: Matrix;
}

export interface AxesPreview {
  revision: number;
  panel: Panel;
  channelsDiffer: boolean;
  isChanged: boolean;
  reopened: number;
}

export interface Axis {
  label: string;
  channel: string;
  low: number;
  high: number;
  ticks: Array<[number, string]>;
}

export interface Batch {
  samples: Array<string>;
}

export interface Cancel {
  id: string;
  tab: string;
  revision: number;
  job: string;
}

export interface ChangeAxes {
  id: string;
  tab: string;
  revision: number;
  population: string;
  sample: string;
  window: number;
}

export interface Channel {
  name: string;
  marker: string;
  isMarker: boolean;
}

export interface CleanUp {
  id: string;
  tab: string;
  revision: number;
  viability?: string;
}

export interface CleanUpState {
  refusal: string;
  viability: string;
  dyes: Array<string>;
  doubt: string;
  channels: Record<string, string>;
  steps: Array<string>;
  notes: Array<string>;
}

export interface CompareRequest {
  id: string;
  tab: string;
  revision: number;
  options: Analysis;
  format?: "csv" | "xlsx" | "pdf" | "svg" | "png" | null;
  measure: string;
  by: string;
  reference?: string | null;
}

export interface CompensationState {
  source: "given" | "file" | "exported" | "none" | "mass";
  sample: string;
  matrix: Matrix | null;
  fault: string;
  detectors: Array<string>;
  files: Array<ControlFile>;
}

export interface ControlDoubt {
  key: string;
  problem: string;
}

export interface ControlFile {
  key: string;
  name: string;
  place: string;
  isSample: boolean;
  isLikely: boolean;
}

export interface ControlRow {
  name: string;
  detector: string;
  chosenBy: string;
  positives: number | null;
  stainIndex: number | null;
  flags: Array<string>;
}

export interface Copy {
  id: string;
  tab: string;
  revision: number;
  population: string;
  sample: string;
  samples: Array<string>;
  wholePlot?: boolean;
  keepsCorrections?: boolean;
}

export interface CopyPreview {
  revision: number;
  copied: Array<string>;
  replaces: Record<string, Array<string>>;
}

export interface Count {
  population: string;
  count: number;
  percent: number | null;
}

export interface Download {
  notices: Array<string>;
  download: string;
  name: string;
}

export interface Draw {
  id: string;
  tab: string;
  revision: number;
  sample: string;
  parent: string;
  name: string;
  window: number;
  outline: ShapeMessage;
}

export interface Drawn {
  notices: Array<string>;
  population: string;
}

export interface Exclude {
  id: string;
  tab: string;
  revision: number;
  samples: Array<string>;
  reason: string;
}

export interface Export {
  id: string;
  tab: string;
  revision: number;
  kind: "table" | "xlsx" | "wsp" | "report" | "gatingml" | "log";
}

export interface FigureRequest {
  id: string;
  tab: string;
  revision: number;
  kind: "gate" | "events" | "histograms" | "strategy" | "markers";
  populations?: Array<string>;
  markers?: Array<string>;
  sample?: string | null;
  where?: Record<string, Array<string>>;
  rows?: string | null;
  columns?: string | null;
  style?: "pseudocolour" | "contours" | "dots";
  format?: "pdf" | "svg" | "png" | null;
}

export interface Finding {
  check: string;
  reason: string;
}

export interface FirstAxes {
  x: string;
  y: string;
}

export interface Folder {
  path: string;
  files: number;
}

export interface Gate {
  kind: "polygon" | "rectangle" | "quadrant" | "ellipse";
  points: Array<[number | null, number | null]>;
  above?: [boolean, boolean] | null;
  path: string;
  name: string;
  colour: string;
  percent: number | null;
  editable?: boolean;
}

export interface GridData {
  revision: number;
  panels: Array<Panel>;
}

export interface Job {
  id: string;
  title: string;
  stage: string;
  done: number;
  total: number;
}

export interface MakeMatrix {
  id: string;
  tab: string;
  revision: number;
  controls: Record<string, string>;
  spectral?: boolean | null;
}

export interface MapCell {
  state: "ungated" | "accepted" | "edited" | "open" | "flagged";
  confidence: number | null;
  flagged: number;
}

export interface MapData {
  populations: Array<string>;
  total: number;
  rows: Array<MapRow>;
}

export interface MapMarker {
  old: string;
  new: string;
  id: string;
  tab: string;
  revision: number;
  samples: Array<string> | null;
}

export interface MapRow {
  name: string;
  samples: number;
  cells: Array<MapCell>;
}

export interface Mapping {
  old: string;
  new: string;
}

export interface Matrix {
  sources: Array<string>;
  detectors: Array<string>;
  rows: Array<Array<number>>;
}

export interface Member {
  name: string;
  state: "gated" | "ungated" | "incomplete" | "failed" | "excluded" | "removed";
  file: string;
  events: number | null;
  populations: number;
  reason: string;
  checks: Array<string>;
  missing: Array<Mapping>;
  mapped: Array<Mapping>;
}

export interface MemberChannel {
  name: string;
  marker: string;
}

export interface Members {
  revision: number;
  total: number;
  states: Record<string, number>;
  rows: Array<Member>;
}

export interface Move {
  id: string;
  tab: string;
  revision: number;
  population: string;
  parent: string;
}

export interface Moved {
  notices: Array<string>;
  population: string;
}

export interface OnColumn {
  id: string;
  tab: string;
  revision: number;
  column: string;
}

export interface OnPlot {
  id: string;
  tab: string;
  revision: number;
  population: string;
  sample: string;
}

export interface OnPopulation {
  id: string;
  tab: string;
  revision: number;
  population: string;
}

export interface OnSamples {
  id: string;
  tab: string;
  revision: number;
  samples: Array<string>;
}

export interface Panel {
  sample: string;
  window: PlotWindow;
  image: string | null;
  gates: Array<Gate>;
  plot: string | null;
  parent: string;
  events: number | null;
  state: "ungated" | "accepted" | "edited" | "open" | "flagged";
  confidence: number | null;
  flags: Array<string>;
  canReset: boolean;
}

export interface PanelData {
  revision: number;
  panel: Panel;
}

export interface PanelWithExamples {
  sample: string;
  window: PlotWindow;
  image: string | null;
  gates: Array<Gate>;
  plot: string | null;
  parent: string;
  events: number | null;
  state: "ungated" | "accepted" | "edited" | "open" | "flagged";
  confidence: number | null;
  flags: Array<string>;
  canReset: boolean;
  examples: Array<Picture>;
}

export interface Picture {
  sample: string;
  window: PlotWindow;
  image: string | null;
  gates: Array<Gate>;
}

export interface PicturedStop {
  sample: string;
  population: string;
  worseBelow: number | null;
  panel: Panel;
}

export interface Pile {
  axis: number;
  end: "low" | "high";
  place: number;
  percent: number;
  taken: Record<string, number>;
}

export interface PlotEdges {
  wider: PlotWindow | null;
  piles: Array<Pile>;
}

export interface PlotWindow {
  id: number;
  axes: [Axis, Axis?];
}

export interface Population {
  path: string;
  name: string;
  parent: string;
  depth: number;
  plot: string | null;
  axes: Array<string>;
  gated: number;
  flagged: number;
  reviewed: number;
  median: number | null;
  fixed: boolean;
}

export interface PossibleAnswer {
  words: string;
  options: Analysis;
}

export interface Proposal {
  matrix: Matrix;
  controls?: Array<ControlRow>;
  samples?: Array<string>;
  notes?: Array<string>;
  picture?: string | null;
}

export interface Proposed {
  notices: Array<string>;
  proposal?: Proposal | null;
  doubt?: ControlDoubt | null;
}

export interface Pulse {
  run: RunSummary | null;
  job: Job | null;
  news: Array<string>;
}

export interface Question {
  problem: string;
  choices: Array<PossibleAnswer>;
}

export interface QueueData {
  left: number;
  stops: Array<Stop>;
}

export interface Rename {
  id: string;
  tab: string;
  revision: number;
  population: string;
  name: string;
}

export interface Reshape {
  id: string;
  tab: string;
  revision: number;
  population: string;
  sample: string;
  window: number;
  outline: ShapeMessage;
  isNudge?: boolean;
}

export interface Result {
  notices: Array<string>;
  question?: Question | null;
  rows?: ShownRows | null;
  notes?: Array<string>;
  picture?: string | null;
  file?: Download | null;
}

export interface Revert {
  id: string;
  tab: string;
  revision: number;
  time: string;
  insists?: boolean;
}

export interface Revertible {
  time: string;
  action: string;
  by: string | null;
}

export interface RunSummary {
  revision: number;
  name: string;
  samples: Array<Sample> | null;
  populations: Array<Population>;
  corrected: number;
  failures: Array<string>;
  undo: Revertible | null;
  redo: Revertible | null;
}

export interface Sample {
  name: string;
  sheet: Record<string, string>;
  checked: boolean;
  findings: Array<Finding>;
}

export interface SampleData {
  revision: number;
  name: string;
  events: number;
  rows: Array<Count>;
  panels: Array<PanelWithExamples>;
}

export interface Search {
  name: string;
  phenotype: string;
  samples: number;
  heldOut: string;
  steps: Array<SearchStep>;
  expected: SearchScores;
  figure: string;
  sheet: string;
  archive: string;
  notes: Array<string>;
}

export interface SearchRequest {
  id: string;
  tab: string;
  revision: number;
  population: string;
  steps: number;
  parent: string;
}

export interface SearchScores {
  purity: number;
  yield_: number;
  f: number;
}

export interface SearchStep {
  purity: number;
  yield_: number;
  f: number;
  markers: Array<string>;
}

export interface Searched {
  notices: Array<string>;
  search: Search;
}

export interface ShapeMessage {
  kind: "polygon" | "rectangle" | "quadrant" | "ellipse";
  points: Array<[number | null, number | null]>;
}

export interface SheetPage {
  headings: Array<string>;
  rows: Array<SheetRow>;
  pageSize: number;
  withoutRow: SomeNames;
  withoutSample: SomeNames;
}

export interface SheetRow {
  sample: string;
  cells: Array<string>;
}

export interface ShownRows {
  header: Array<string>;
  cells: Array<Array<string | number | null>>;
  totalRows: number;
  totalColumns: number;
}

export interface SomeNames {
  names: Array<string>;
  total: number;
}

export interface Sources {
  folders: Array<Folder>;
  batches: Array<string>;
}

export interface Standing {
  sample: string;
  state: "ungated" | "accepted" | "edited" | "open" | "flagged";
  confidence: number | null;
  percent: number | null;
  canAccept: boolean;
}

export interface Standings {
  revision: number;
  complete: boolean;
  rows: Array<Standing>;
}

export interface Step {
  time: string;
  action: string;
  details: Array<string>;
  by: string | null;
}

export interface StepsDone {
  compensate: boolean;
  clean: boolean;
  sheet: boolean;
  cleanCells: string;
}

export interface Stop {
  sample: string;
  population: string;
}

export interface TableRequest {
  id: string;
  tab: string;
  revision: number;
  options: Analysis;
  format?: "csv" | "xlsx" | "pdf" | "svg" | "png" | null;
  measures: Array<string>;
  wide?: boolean;
  against?: string | null;
  split?: string | null;
}

export interface TypeCells {
  id: string;
  tab: string;
  revision: number;
  column: string;
  cells: Array<TypedCell>;
}

export interface TypedCell {
  sample: string;
  former: string;
  text: string;
}

export interface UploadLimits {
  control: number;
  table: number;
}

export interface UploadPart {
  id: string;
  tab: string;
  revision: number;
  kind: "control" | "table";
  name: string;
  size: number;
  upload: number | null;
  offset: number;
  content: string;
}

export interface Uploaded {
  notices: Array<string>;
  upload: number;
}

export interface WithControls {
  id: string;
  tab: string;
  revision: number;
  controls: Array<string>;
}

export interface WithMatrix {
  id: string;
  tab: string;
  revision: number;
  matrix: Matrix;
}

export interface WithUpload {
  id: string;
  tab: string;
  revision: number;
  upload: number;
}

export interface Workload {
  doubtful: number;
  doubtfulSamples: number;
  unreviewed: number;
  worst: Array<PicturedStop>;
}

export interface Reads {
  "axes-preview": { query: { population: string; sample?: string; x?: string; xscale?: string; y?: string; yscale?: string; }; reply: AxesPreview };
  "backgated": { query: { sample: string; parent: string; window: number; bins: number; highlight: string; }; reply: unknown };
  "batch": { query: { sample: string; column: string; }; reply: Batch };
  "channels": { query: { sample: string; }; reply: Array<Channel> };
  "checks": { query: { sample: string; }; reply: unknown };
  "clean-up-state": { query: {  }; reply: CleanUpState };
  "compensation": { query: {  }; reply: CompensationState };
  "copy-preview": { query: { sample: string; population: string; whole_plot?: boolean; }; reply: CopyPreview };
  "density": { query: { sample: string; parent: string; window: number; bins: number; }; reply: unknown };
  "edges": { query: { sample: string; parent: string; window: number; widen: boolean; }; reply: PlotEdges };
  "example": { query: { population: string; number: number; window: number; }; reply: unknown };
  "files/{number}": { query: { number: number; }; reply: unknown };
  "first-axes": { query: { sample: string; parent: string; }; reply: FirstAxes };
  "fitted": { query: { sample: string; parent: string; window: number; }; reply: PanelData };
  "grid": { query: { population: string; samples?: Array<string> | null; }; reply: GridData };
  "history": { query: { tab?: string; }; reply: Array<Step> };
  "levels": { query: {  }; reply: unknown };
  "map": { query: { most: number; skip?: number; by?: string; find?: string; }; reply: MapData };
  "member-channels": { query: { sample: string; }; reply: Array<MemberChannel> };
  "members": { query: { show?: string; find?: string; skip?: number; take?: number; }; reply: Members };
  "pictures/{number}": { query: { number: number; }; reply: unknown };
  "plot": { query: { sample: string; parent: string; x: string; xscale?: string; y?: string; yscale?: string; }; reply: PanelData };
  "pulse": { query: { tab?: string; since?: number | null; }; reply: Pulse };
  "queue": { query: { scope: "doubtful" | "unreviewed"; most?: number; }; reply: QueueData };
  "sample": { query: { name: string; population?: string; }; reply: SampleData };
  "sheet": { query: { skip?: number; }; reply: SheetPage };
  "sources": { query: {  }; reply: Sources };
  "standings": { query: { population: string; since?: number | null; }; reply: Standings };
  "steps-done": { query: {  }; reply: StepsDone };
  "upload-limits": { query: {  }; reply: UploadLimits };
  "workload": { query: {  }; reply: Workload };
  "zoomed": { query: { sample: string; parent: string; window: number; factor: number; x: number; y: number; }; reply: PanelData };
}

export interface Actions {
  "accept": { request: Omit<Accept, "id" | "tab" | "revision">; answer: Answer };
  "add-column": { request: Omit<OnColumn, "id" | "tab" | "revision">; answer: Answer };
  "add-samples": { request: Omit<Add, "id" | "tab" | "revision">; answer: Answer };
  "add-sheet": { request: Omit<WithUpload, "id" | "tab" | "revision">; answer: Answer };
  "apply-matrix": { request: Omit<ApplyMatrix, "id" | "tab" | "revision">; answer: Answer };
  "axes": { request: Omit<ChangeAxes, "id" | "tab" | "revision">; answer: Answer };
  "bring-back": { request: Omit<OnSamples, "id" | "tab" | "revision">; answer: Answer };
  "cancel": { request: Omit<Cancel, "id" | "tab" | "revision">; answer: Answer };
  "clean-up": { request: Omit<CleanUp, "id" | "tab" | "revision">; answer: Answer };
  "compare": { request: Omit<CompareRequest, "id" | "tab" | "revision">; answer: Result };
  "copy": { request: Omit<Copy, "id" | "tab" | "revision">; answer: Answer };
  "delete": { request: Omit<OnPopulation, "id" | "tab" | "revision">; answer: Answer };
  "delete-column": { request: Omit<OnColumn, "id" | "tab" | "revision">; answer: Answer };
  "draw": { request: Omit<Draw, "id" | "tab" | "revision">; answer: Drawn };
  "exclude": { request: Omit<Exclude, "id" | "tab" | "revision">; answer: Answer };
  "exclude-controls": { request: Omit<WithControls, "id" | "tab" | "revision">; answer: Answer };
  "export": { request: Omit<Export, "id" | "tab" | "revision">; answer: Download };
  "export-matrix": { request: Omit<WithMatrix, "id" | "tab" | "revision">; answer: Download };
  "figure": { request: Omit<FigureRequest, "id" | "tab" | "revision">; answer: Result };
  "gate-again": { request: Omit<OnSamples, "id" | "tab" | "revision">; answer: Answer };
  "learn": { request: Omit<Action, "id" | "tab" | "revision">; answer: Answer };
  "make-matrix": { request: Omit<MakeMatrix, "id" | "tab" | "revision">; answer: Proposed };
  "map-marker": { request: Omit<MapMarker, "id" | "tab" | "revision">; answer: Answer };
  "move": { request: Omit<Move, "id" | "tab" | "revision">; answer: Moved };
  "read-matrix": { request: Omit<WithUpload, "id" | "tab" | "revision">; answer: Proposed };
  "remove": { request: Omit<OnSamples, "id" | "tab" | "revision">; answer: Answer };
  "rename": { request: Omit<Rename, "id" | "tab" | "revision">; answer: Answer };
  "reset": { request: Omit<OnPlot, "id" | "tab" | "revision">; answer: Answer };
  "reshape": { request: Omit<Reshape, "id" | "tab" | "revision">; answer: Answer };
  "revert": { request: Omit<Revert, "id" | "tab" | "revision">; answer: Answer };
  "search": { request: Omit<SearchRequest, "id" | "tab" | "revision">; answer: Searched };
  "table": { request: Omit<TableRequest, "id" | "tab" | "revision">; answer: Result };
  "type-cells": { request: Omit<TypeCells, "id" | "tab" | "revision">; answer: Answer };
  "upload": { request: Omit<UploadPart, "id" | "tab" | "revision">; answer: Uploaded };
}
