// Measures the mixture's figures in docs/knowledge.md: node tests/bench/hme.mjs [vehicle|car|fleet]
// RUNS sets the number of runs (10, as in the paper).
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { file, parseCsv, root, ruld, scratch, shared } from "../system/harness.mjs";
import { seeded, shuffled } from "../system/random.mjs";
import { knowledge, vehicle } from "./vehicle.mjs";

const runs = Number(process.env.RUNS ?? 10);

function compare(title, args) {
  console.log(`\n## ${title}\n${ruld(["hme", "evaluate", ...args, "--runs", String(runs)])}`);
}

/** CPU time of the child processes that have ended, from cutime and cstime. */
function childSeconds() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[13]) + Number(fields[14])) / 100;
}

function simulatedVehicle() {
  const spec = file("vehicle.json", JSON.stringify(knowledge()));
  const text = vehicle(400000, 1);
  const data = file("vehicle.csv", text);
  const model = join(scratch(), "model");
  const before = childSeconds();
  ruld(["hme", "fit", spec, data, "--out", model]);
  console.log(`A fit on 400,000 rows took ${(childSeconds() - before).toFixed(1)} CPU-seconds.`);
  compare("Simulated hybrid vehicle, random 80/20 split", [spec, data]);

  const [header, ...lines] = text.trimEnd().split("\n");
  const names = knowledge().experts.map((expert) => expert.name);
  const shares = [];
  let stray = 0;
  for (let run = 1; run <= runs; run++) {
    const rows = shuffled(lines, seeded(run));
    const [training, testing] = [rows.slice(80000), rows.slice(0, 80000)].map((part) => [header, ...part, ""].join("\n"));
    ruld(["hme", "fit", spec, file("training.csv", training), "--out", model, "--seed", String(run)]);
    const answers = parseCsv(ruld(["hme", "predict", model, file("testing.csv", testing)]));
    let right = 0;
    parseCsv(testing).forEach(({ mode, speed, torque }, i) => {
      right += names.every((name) => Number(answers[i][name]) <= Number(answers[i][mode]));
      // A tenth of the input's extent beyond the range.
      if (speed > 76 || torque < -18) stray = Math.max(stray, answers[i].electric);
      if (torque > 30) stray = Math.max(stray, answers[i].brake);
      if (torque > 4 || torque < -42) stray = Math.max(stray, answers[i].drag);
    });
    shares.push((100 * right) / answers.length);
  }
  const mean = shares.reduce((a, b) => a + b) / runs;
  console.log(`Test rows given to the true mode: ${mean.toFixed(1)}%, at least ${Math.min(...shares).toFixed(1)}%.`);
  console.log(`Largest weight well outside a range: ${stray.toExponential(1)}.`);
}

function realCar() {
  const folder = shared("data/bmw_i3");
  if (!folder) return console.log("The BMW i3 trips are absent: set RULD_SHARED to a folder with data/bmw_i3.");
  const trips = readdirSync(folder).sort().map((name) => join(folder, name));
  const spec = [join(root, "conf/hme/electric-car.json"), "--encoding", "latin1"];
  compare("BMW i3, random 80/20 split", [...spec, ...trips]);
  compare("BMW i3, every third trip held out", [...spec, ...trips.flatMap((trip, i) => (i % 3 === 2 ? ["--test", trip] : [trip]))]);
  compare("BMW i3, tested above 80 km/h", [...spec, ...trips, "--test-where", "speed > 80"]);
}

/** Each run trains on another fleet of three failed pumps. All are scored on 100 other lives. */
function simulatedFleet(title, pumps, training) {
  const simulate = (seed, assets) => {
    const folder = scratch();
    ruld(["simulate", folder, "--seed", String(seed), "--assets", String(assets), "--preventive", "0", ...pumps]);
    return [join(folder, "train.csv"), "--all-failed"];
  };
  const unseen = simulate(1000, 100);
  const model = join(scratch(), "model");
  const scores = [];
  for (let run = 1; run <= runs; run++) {
    const [alone, mixed] = [[], ["--life-law", join(root, "conf/hme/pump-life.json")]].map((law) => {
      ruld(["train", ...simulate(run, 3), ...law, ...training, "--out", model]);
      return JSON.parse(ruld(["evaluate", model, ...unseen, "--json"]));
    });
    scores.push({ cap: mixed.cap, alone: alone.model.all.rmse, mixed: mixed.model.all.rmse, coverage: mixed.model.interval.coverage });
  }
  console.log(`\n## Simulated pumps, three failures, ${title}: RMSE over all steps, in cycles`);
  const mean = Object.keys(scores[0]).map((key) => [key, Number((scores.reduce((sum, row) => sum + row[key], 0) / runs).toPrecision(4))]);
  console.table({ ...scores, mean: Object.fromEntries(mean) });
}

function simulatedFleets() {
  simulatedFleet("the cap from the data", [], []);
  simulatedFleet("a cap of a whole life", [], ["--cap", "200"]);
  simulatedFleet("sensors that show no wear", ["--drift", "none"], []);
}

const parts = { vehicle: simulatedVehicle, car: realCar, fleet: simulatedFleets };
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) parts[name]();
