// Measures the default preset on NASA's C-MAPSS and on the filter test bench: docs/accuracy.md.
// Arguments choose among the parts: cmapss, censored, filter, intervals. RUNS and JOBS are as for
// reproduce.mjs.
import { readFileSync } from "node:fs";

import { file } from "../system/harness.mjs";
import { seeded, shuffled } from "../system/random.mjs";
import { data, evaluate, evaluateTest, mean, printTable, seeds, summary, train } from "./runs.mjs";

const SETS = ["FD001", "FD002", "FD003"];
const SENSORS = "T2 T24 T30 T50 P2 P15 P30 Nf Nc epr Ps30 phi NRf NRc BPR farB htBleed Nf_dmd PCNfR_dmd W31 W32".split(" ");
const CAP = ["--cap", "130"];
const FOLDS = 5;

/** A C-MAPSS file as a list of engines, each a list of rows: unit, cycle, then the sensors. */
function engines(name) {
  const all = [];
  for (const line of readFileSync(data(`cmapss/${name}.txt`), "utf8").trim().split("\n")) {
    const [unit, cycle, ...rest] = line.trim().split(" ");
    (all[unit - 1] ??= []).push([unit, cycle, ...rest.slice(3)]);
  }
  return all;
}

const csv = (header, rows) => file("rows.csv", [header, ...rows].map((row) => `${row.join(",")}\n`).join(""));
const readings = (fleet) => csv(["asset", "cycle", ...SENSORS], fleet.flat());
const eachSeed = (measure) => Promise.all(seeds.map(measure));
const lastRmse = (runs) => summary(runs.map((run) => run.model.last.rmse));
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const coverage = (runs) => percent(mean(runs.map((run) => run.model.interval.coverage)));

async function plantConditions(models) {
  const fleet = engines("test_FD002");
  const random = seeded(1);
  const score = (changed) => {
    const path = readings(changed);
    return Promise.all(models.map((model) => evaluateTest(model, "FD002", path)));
  };
  const without = (lost) => fleet.map((rows) => rows.map((row) => row.map((value, i) => (i > 1 && lost(i - 2) ? "" : value))));
  const late = await score(fleet.map((rows) => rows.slice(rows.length >> 1)));
  const holes = await score(without(() => random() < 0.1));
  const dead = [];
  for (const [sensor, name] of SENSORS.entries()) dead.push({ name, runs: await score(without((i) => i === sensor)) });
  const [worst] = dead.sort((a, b) => parseFloat(lastRmse(b.runs)) - parseFloat(lastRmse(a.runs)));
  printTable(
    ["FD002", "RMSE", "Coverage"],
    [
      ["First half of each history removed", late],
      [`One sensor dead, the worst of 21 (${worst.name})`, worst.runs],
      ["10% of values missing", holes],
    ].map(([what, runs]) => [what, lastRmse(runs), coverage(runs)]),
  );
}

async function cmapss() {
  const models = {};
  const rows = [];
  for (const set of SETS) {
    models[set] = await eachSeed((seed) => train(data(`cmapss/train_${set}.txt`), seed, CAP));
    const runs = await Promise.all(models[set].map((model) => evaluateTest(model, set)));
    rows.push([
      set,
      lastRmse(runs),
      mean(runs.map((run) => run.model.last_uncapped.rmse)).toFixed(1),
      mean(runs.map((run) => run.model.nasa_score)).toFixed(0),
      runs[0].baseline.last.rmse.toFixed(1),
      coverage(runs),
      runs.map((run) => run.regimes.used).join(", "),
      Math.min(...runs.map((run) => run.regimes.nmi ?? NaN)).toFixed(3),
    ]);
  }
  printTable(["Set", "RMSE", "Uncapped", "NASA score", "Age alone", "Coverage", "Regimes", "Least NMI"], rows);
  await plantConditions(models.FD002);
}

async function censored() {
  const runs = await eachSeed(async (seed) => {
    const random = seeded(seed);
    const fleet = shuffled(engines("train_FD002"), random);
    const failed = fleet.splice(0, Math.round(0.2 * fleet.length));
    const cut = fleet.map((rows) => rows.slice(0, 1 + Math.floor(random() * (rows.length - 1))));
    const events = csv(["asset", "cycle", "kind"], failed.map((rows) => [...rows.at(-1).slice(0, 2), "failure"]));
    return evaluateTest(await train(readings([...failed, ...cut]), seed, [...CAP, "--events", events]), "FD002");
  });
  printTable(["FD002", "RMSE", "Coverage"], [["80% of training engines censored", lastRmse(runs), coverage(runs)]]);
}

async function filter() {
  const layout = ["--asset-column", "Data_No", "--count-rows"];
  const runs = await eachSeed(async (seed) =>
    evaluate(await train(data("filter/train.csv"), seed, [...layout, "--all-failed"]), data("filter/test.csv"), layout),
  );
  printTable(
    ["Filter", "RMSE", "Age alone", "Coverage"],
    [["All rows, uncapped, in seconds", summary(runs.map((run) => run.model.all_uncapped.rmse)), runs[0].baseline.all_uncapped.rmse.toFixed(2), coverage(runs)]],
  );
}

/** Each fold is a whole training, calibration included, that never sees the engines it is scored on. */
async function intervals() {
  const rows = [];
  let bands;
  for (const set of SETS) {
    const fleet = shuffled(engines(`train_${set}`), seeded(1));
    const folds = await Promise.all(
      Array.from({ length: FOLDS }, async (_, fold) => {
        const part = (held) => readings(fleet.filter((_, i) => (i % FOLDS === fold) === held));
        const model = await train(part(false), seeds[fold % seeds.length], [...CAP, "--all-failed"]);
        return (await evaluate(model, part(true), ["--all-failed"])).model;
      }),
    );
    const pooled = (pick) => {
      const parts = folds.flatMap(pick);
      const over = (key) => mean(parts.map((part) => part[key] * part.rows)) / mean(parts.map((part) => part.rows));
      return `${percent(over("coverage"))}, ${over("width").toFixed(1)}`;
    };
    bands = folds[0].bands;
    rows.push([
      set,
      pooled((fold) => fold.interval),
      pooled((fold) => fold.bands.filter((band) => band.to <= 50)),
      ...bands.map((_, i) => pooled((fold) => fold.bands[i])),
    ]);
  }
  printTable(["Coverage, width", "Below the cap", "Up to 50", ...bands.map((band) => `${band.from} to ${band.to}`)], rows);
}

const parts = { cmapss, censored, filter, intervals };
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[name]();
