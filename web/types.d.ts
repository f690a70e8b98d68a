// What the dashboard reads of the API (see /openapi.json), and the chart library's global.

declare const Dygraph: typeof import("dygraphs").default;

type Measure = number | null;
type Unit = "cycles" | "hours";
type Level = "warning" | "critical";
type Role = "read" | "ingest" | "operate" | "admin";
type Query = Record<string, string | number | boolean | null | undefined>;

interface Session {
  name: string | null;
  role: Role;
  version: string;
}

interface Thresholds {
  enabled: boolean;
  horizon?: Measure;
  warning: Measure;
  critical: Measure;
}

interface Fleet {
  name: string;
  clock: "cycle" | "time";
  unit: Unit;
  step_seconds?: number;
  sensors: string[];
  units?: Record<string, string>;
  model: number | null;
  assets: number;
  readings: { stored: number; duplicates: number; set_aside: number; rejected: number };
  alarms?: Partial<Thresholds>;
  thresholds: Thresholds;
}

/** A clock value: `cycle` or `time`, as the fleet has it. */
interface Position {
  cycle?: number | null;
  time?: string | null;
  run?: number | null;
}

interface Estimate {
  rul: Measure;
  lower: Measure;
  upper: Measure;
}

interface Prediction extends Position, Estimate {
  asset: string;
  status: string;
  unit: Unit;
  model: number | null;
  failure_probability?: Measure;
  basis?: "data" | "mixed" | "knowledge" | null;
  cap: Measure;
  trend: Measure;
  regime: number | null;
  life: number | null;
  age: Measure;
  updated: string | null;
  faults: { sensor: string; fault: string }[];
  alarm: { id: number; kind: string; level: Level; acknowledged: boolean; shelved: boolean } | null;
}

interface AssetList {
  total: number;
  statuses: Record<string, number>;
  alarms: Record<Level, number>;
  assets: Prediction[];
}

interface Driver {
  name: string;
  unit?: string;
  contribution: Measure;
  value: Measure;
  expected: Measure;
}

interface Expert {
  name: string;
  weight: Measure;
  validity: Measure;
  value: Measure;
}

interface Expectation {
  name: string;
  unit?: string | null;
  expected: Measure;
  measured: Measure;
  residual: Measure;
  confidence: Measure;
  experts: Expert[];
}

interface Explanation extends Prediction {
  gate: number[] | null;
  sensors: Driver[];
  expected?: Expectation[] | null;
  life_law?: { knowledge_share: Measure; confidence: Measure; experts: Expert[] } | null;
}

interface Point extends Position, Estimate {
  gate?: number[];
  values: Record<string, Measure>;
  healthy?: Record<string, Measure>;
  expected?: Expectation[];
}

interface AssetHistory {
  steps: number;
  stride: number;
  points: Point[];
}

interface Life {
  life: number;
  first: Position;
  last: Position;
  length: number;
  ended_by: string | null;
}

interface AssetEvent extends Position {
  id: string;
  kind: string;
  age?: number;
  note?: string;
}

interface Alarm {
  id: number;
  fleet: string;
  asset: string | null;
  kind: string;
  level: Level;
  state: "active" | "cleared";
  raised: string;
  message: string;
  acknowledged?: { time: string; by: string | null; comment: string | null } | null;
  shelved?: { until: string; by: string | null; comment: string | null } | null;
  cleared?: { time: string; reason: string } | null;
}

interface AlarmList {
  total: number;
  alarms: Alarm[];
}

interface Regime {
  share: number;
  sensors: Record<string, { mean: Measure; deviation: Measure }>;
}

interface Model {
  version: number;
  created: string;
  cap: Measure;
  preset?: string;
  note?: string | null;
  regimes?: Regime[];
  provenance?: Record<string, unknown>;
  scores?: { rmse?: Measure; coverage?: Measure } | null;
}

interface Decision {
  id: number;
  time: string;
  action: "activated" | "rolled_back" | "left_candidate";
  version: number;
  previous: number | null;
  by: string | null;
  reason: string | null;
}

interface Registry {
  active: number | null;
  models: Model[];
  decisions: Decision[];
}

interface Metrics {
  all: { rmse: Measure; mae: Measure; bias: Measure };
  interval: { coverage: Measure; width: Measure };
}

interface Comparison {
  candidate: number;
  active: number | null;
  unit: Unit;
  cap: Measure;
  lives: number;
  verdict: "better" | "not_better" | "unclear" | "too_few";
  reason: string;
  scores: Record<"candidate" | "active" | "baseline", Metrics | null>;
  points: { true: number; candidate: Measure; active: Measure }[];
  alarm_changes: { total: number; assets: { asset: string; from: string; to: string }[] };
}

interface Epoch {
  epoch: number;
  epochs: number;
  training_loss: Measure;
  validation_loss: Measure;
  seconds_left: Measure;
}

interface Training {
  id: number;
  state: "queued" | "running" | "done" | "failed" | "cancelled";
  requested: string;
  by: string | null;
  progress: Epoch | null;
  curve: Epoch[];
  lives?: { failed: number; censored: number; held_out: number };
  model: number | null;
  activated: boolean;
  error: string | null;
}

interface Scorecard {
  unit: Unit;
  failures: number;
  predictions: number;
  rmse: Measure;
  bias: Measure;
  coverage: Measure;
  warned: number;
  missed: number;
  warning_time: { mean: Measure; shortest: Measure } | null;
  replaced: number;
  replaced_after_alarm: number;
  false_alarms: number;
  drift?: { sensors: { name: string; shift: Measure }[] } | null;
}

interface Receipt {
  stored: number;
  duplicates: number;
  set_aside: number;
}

interface TableReport {
  layout: string;
  asset: string | null;
  clock: string | null;
  rows: number;
  sensors: {
    name: string;
    count: number;
    missing: number;
    minimum: Measure;
    maximum: Measure;
    first: number | string | null;
    last: number | string | null;
  }[];
  missing: Record<string, number>;
  passed_over: string[];
}

interface Rejection {
  received: string;
  source: string;
  fleet: string | null;
  line: number | null;
  reason: string;
  text: string | null;
}

interface SetAside extends Position {
  asset: string;
  reason: "future" | "jump";
}
