// What the page reads of the API's resources. /openapi.json has all of them in full.

declare const Chart: typeof import("chart.js").Chart;

/** One request, which api.js can send and curl.js can print. */
interface Call {
  method?: "POST" | "DELETE";
  path: string;
  query?: Record<string, string | number>;
  json?: unknown;
  text?: string;
  file?: File;
  /** The answer is a download with this name. */
  saveAs?: string;
}

type Child = Node | string | false | null | undefined;
type Status = "queued" | "running" | "paused" | "succeeded" | "failed" | "cancelled";
type Cell = string | number | boolean | null;
type Fields = Record<string, any>;
type Metrics = Record<string, number>;

interface Notice {
  code: string;
  message: string;
}

interface Column {
  name: string;
  type: "number" | "category" | "date";
  missing: number;
  distinct?: number;
  min?: number | string | null;
  max?: number | string | null;
}

interface Dataset {
  id: string;
  name: string | null;
  rows: number;
  options: Record<string, string>;
  read_as: { format: string; compression?: string };
  columns: Column[];
  sparse?: { width: number };
  notices: Notice[];
  bytes: number;
}

interface Job {
  id: string;
  name: string | null;
  status: Status;
  reason: string | null;
  sweep: string | null;
  worker: string | null;
  /** Null if the job's record is damaged, and then a view shows only its error. */
  config: Fields;
  progress: { epoch: number; epochs: number; fraction: number; eta_seconds: number | null };
  rows: { train: number; validation: number } | null;
  notices: Notice[];
  best_epoch: number | null;
  metrics: (Metrics & { confusion?: number[][] }) | null;
  baseline: Metrics | null;
  error: Notice | null;
  train_seconds: number;
  /** Null if its record is damaged. */
  created_at: string | null;
}

interface Trial {
  job: string;
  trial: number;
  status: Status;
  reason: string | null;
  params: Fields;
  val_loss: number | null;
  metrics: Metrics | null;
  epochs: number;
  train_seconds: number;
}

interface Sweep {
  id: string;
  name: string | null;
  status: Status;
  config: { job: Fields; compare: string[] | null; search: string };
  space: Record<string, unknown[] | { log?: number[] }>;
  progress: {
    trials: number;
    finished: number;
    pruned: number;
    fraction: number;
    eta_seconds: number | null;
  };
  best: string | null;
  leaderboard: Trial[];
  history: Trial[];
  error: Notice | null;
  created_at: string;
}

interface Model {
  target: string;
  classes?: Cell[];
  parameters: number;
  columns: {
    name: string;
    type: Column["type"];
    mean?: number;
    median?: number;
    levels?: string[];
  }[];
}

interface Prediction {
  predictions: Cell[];
  classes?: Cell[];
  probabilities?: number[][];
  notices: Notice[];
}

/** The JSON Schema of a param or a job field. */
interface Param {
  type?: string;
  enum?: string[];
  default?: unknown;
  description?: string;
}

/** An optimizer or a schedule. */
interface Variant {
  name: string;
  summary: string;
  params: Record<string, Param>;
}

interface Workers {
  data: { id: string; host: string; threads: number; kernels: string; jobs: string[] }[];
  nats: "off" | "connected" | "disconnected";
  waiting: number;
}

interface JobEvent {
  type: string;
  seq?: number;
  job?: string;
  metrics?: Metrics;
  [member: string]: unknown;
}

interface Point {
  x: number;
  y: number;
}

/** A line or a cloud of points. `color` names a CSS variable. */
interface Series {
  label: string;
  points: Point[];
  color: string;
  style?: "line" | "dashed" | "faint" | "point" | "dots" | "rings";
}

interface Axis {
  title?: string;
  log?: boolean;
  whole?: boolean;
  fromZero?: boolean;
  /** Names for the positions 0, 1, 2 and so on. */
  names?: string[];
}

interface Figure {
  series: Series[];
  x: Axis;
  y: Axis;
}
