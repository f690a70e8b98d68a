// ruld predict and ruld evaluate, and the loading that they share with ruld train.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { toCsv } from "./fixture.mjs";
import { attempt, file, parseCsv, root, ruld, scratch, shared, trainer } from "./harness.mjs";
import { seeded, shuffled } from "./random.mjs";

const CAP = 40;

const csvFile = (rows) => file("rows.csv", toCsv(rows));

function without(rows, ...columns) {
  return rows.map((row) => Object.fromEntries(Object.entries(row).filter(([name]) => !columns.includes(name))));
}

/** A simulated fleet and a small model of it. */
function fleet(simulation = [], training = []) {
  const directory = scratch();
  const path = (name) => join(directory, name);
  ruld(["simulate", directory, "--life", "60", "--labels", ...simulation], { program: trainer });
  const model = path("model");
  ruld(
    ["train", path("train.csv"), "--events", path("events.csv"), "--ignore", "condition", "--cap", `${CAP}`, "--epochs", "60", "--members", "2", "--out", model, ...training],
    { program: trainer },
  );
  return { model, path, rows: (name) => parseCsv(readFileSync(path(name), "utf8")) };
}

const pumps = fleet();
const hourly = fleet(["--step-seconds", "1800"], ["--off", "speed<100", "--hold", "2"]);

const predict = (rows, ...options) => parseCsv(ruld(["predict", pumps.model, csvFile(rows), ...options]));
const evaluate = ({ model }, ...rest) => JSON.parse(ruld(["evaluate", model, ...rest, "--json"]));
const ofAsset = (rows, number) => rows.filter((row) => row.asset === `sim-pump-0${number}`);
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

function assertNear(actual, expected, tolerance = 0.01) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not ${expected}`);
}

function assertSameRul(actual, expected) {
  assert.equal(actual.length, expected.length);
  actual.forEach((row, i) => assertNear(Number(row.rul), Number(expected[i].rul)));
}

function refusal(args) {
  const result = attempt(args);
  assert.equal(result.status, 1, result.stderr);
  assert.equal(result.stdout, "");
  return result.stderr;
}

test("predict prints each step, with an interval that is open at the cap", () => {
  const rows = pumps.rows("test.csv");
  const said = predict(rows, "--horizon", "15");
  assert.deepEqual(Object.keys(said[0]), ["asset", "cycle", "rul", "lower", "upper", "regime", "status", "failure_probability"]);
  assert.deepEqual(said.map((row) => [row.asset, row.cycle]), rows.map((row) => [row.asset, row.cycle]));
  for (const row of said) {
    assert.match(row.rul, /^\d+\.\d{3}$/);
    assert.ok(Number(row.lower) <= Number(row.rul) && Number(row.rul) <= Number(row.upper || CAP));
    if (Number(row.lower) > 15) assert.ok(Number(row.failure_probability) <= 0.0501);
    if (Number(row.upper || CAP) < 15) assert.ok(Number(row.failure_probability) >= 0.9499);
  }
  assert.ok(said.some((row) => row.upper === "") && said.some((row) => row.upper !== ""));
  assertSameRul(predict(rows, "--last"), [...new Map(said.map((row) => [row.asset, row])).values()]);
});

test("order, repeats, file boundaries and other assets change no prediction", () => {
  const rows = pumps.rows("test.csv");
  const expected = predict(rows);
  const sorted = (said) => said.sort((a, b) => a.asset.localeCompare(b.asset) || a.cycle - b.cycle);
  for (let seed = 1; seed <= 3; seed++) {
    const mixed = shuffled([...rows, ...rows.slice(100, 300)], seeded(seed));
    assertSameRul(sorted(predict(mixed.slice(0, 400), csvFile(mixed.slice(400)))), expected);
  }
  const crowd = [1, 2, 3, 4, 5].flatMap((copy) => rows.map((row) => ({ ...row, asset: `${copy}${row.asset}` })));
  assertSameRul(predict(crowd), Array(5).fill(expected).flat());
});

test("a long table predicts as the wide one", () => {
  const rows = without(ofAsset(pumps.rows("test.csv"), 50), "RUL", "condition");
  const long = Object.keys(rows[0]).slice(2).flatMap((sensor) => rows.map((row) => ({ asset: row.asset, cycle: row.cycle, sensor, value: row[sensor] })));
  assertSameRul(predict(long), predict(rows));
});

test("a repair starts a new life, whether the counter runs on or restarts", () => {
  const rows = pumps.rows("test.csv");
  const [first, second] = [ofAsset(rows, 60), ofAsset(rows, 58)];
  const { asset, cycle } = first.at(-1);
  const renamed = second.map((row) => ({ ...row, asset }));
  const runOn = renamed.map((row) => ({ ...row, cycle: Number(row.cycle) + Number(cycle) }));
  const events = ["--events", csvFile([{ asset, cycle, kind: "failure" }])];
  const expected = [...predict(first), ...predict(second)];
  assertSameRul(predict([...first, ...runOn], ...events), expected);
  assertSameRul(predict([...first, ...renamed], ...events), expected);
  assertSameRul(predict([...first, ...renamed]), expected);
  assertSameRul(predict([...first, ...renamed], "--last"), expected.slice(-1));

  const metLate = first.slice(20);
  assertSameRul(predict([...metLate, ...renamed], ...events), [...predict(metLate), ...predict(second)]);
});

test("what is set aside or replaced is reported", () => {
  const rows = ofAsset(pumps.rows("test.csv"), 55);
  const events = csvFile([rows[0].asset, "elsewhere"].map((asset) => ({ asset, cycle: 3, kind: "note" })));
  const spoilt = [...rows.slice(0, 20), { ...rows[19], cycle: 65535 }, { ...rows[19], flow: 1 }, ...rows.slice(19)];
  const result = attempt(["predict", pumps.model, csvFile(spoilt), "--events", events]);
  assertSameRul(parseCsv(result.stdout), predict(rows));
  assert.match(result.stderr, /jumps of the cycle counter: 1, first asset "sim-pump-055" at cycle 65535/);
  assert.match(result.stderr, /replace the values of an earlier row: 2, .* at cycle 20/);
  assert.match(result.stderr, /no readings: 1 of 2, first "elsewhere"/);

  const timed = ofAsset(hourly.rows("test.csv"), 55);
  const ahead = attempt(["predict", hourly.model, csvFile([...timed, { ...timed[0], time: "2199-01-01T00:00:00Z" }]), "--last"]);
  assert.equal(parseCsv(ahead.stdout)[0].time, timed.at(-1).time);
  assert.match(ahead.stderr, /dated in the future: 1/);
});

test("time spent off is neither predicted nor counted", () => {
  const rows = ofAsset(hourly.rows("test.csv"), 55);
  const stopped = [...rows.slice(0, 10), ...Array(5).fill({ ...rows[9], speed: 0 }), ...rows.slice(10)].map((row, i) => ({
    ...row,
    time: new Date(Date.parse(rows[0].time) + i * 1800e3).toISOString(),
  }));
  const said = (readings) => parseCsv(ruld(["predict", hourly.model, csvFile(readings)]));
  assertSameRul(said(stopped), said(rows));
});

test("an asset's name stays text in a spreadsheet", () => {
  const rows = pumps.rows("test.csv").slice(0, 2).map((row) => ({ ...row, asset: '"=1+1,2"' }));
  assert.match(ruld(["predict", pumps.model, csvFile(rows), "--last"]), /\n"'=1\+1,2",2,/);
});

test("evaluate's figures follow from predict's rows", () => {
  const rows = pumps.rows("test.csv");
  const said = predict(rows).map((row, i) => ({ ...row, truth: Number(rows[i].RUL) }));
  const rmse = (part, cap) => Math.sqrt(mean(part.map((row) => (row.rul - Math.min(row.truth, cap)) ** 2)));
  const last = [...new Map(said.map((row) => [row.asset, row])).values()];
  const below = said.filter((row) => row.truth < CAP);

  const report = evaluate(pumps, csvFile(without(rows, "RUL")), "--truth", pumps.path("truth.csv"), "--condition-column", "condition");
  assertNear(report.model.last.rmse, rmse(last, CAP));
  assertNear(report.model.all.rmse, rmse(said, CAP));
  assertNear(report.model.all_uncapped.rmse, rmse(said, Infinity));
  assertNear(report.model.interval.coverage, mean(below.map((row) => row.lower <= row.truth && row.truth <= (row.upper || CAP))));
  assertNear(report.model.interval.width, mean(below.map((row) => (row.upper || CAP) - row.lower)));
  assert.equal(report.model.bands.reduce((sum, band) => sum + band.rows, 0), below.length);
  assert.deepEqual([report.unit, report.cap, report.lives_trained_on], ["cycles", CAP, 0]);
  assert.deepEqual([report.regimes.used, report.regimes.conditions], [3, [0, 1, 2]]);
  assertNear(report.regimes.nmi, 1);
  assertNear(report.baseline.scale, 65, 10);

  const table = ruld(["evaluate", pumps.model, pumps.path("test.csv")]);
  assert.match(table, new RegExp(`RMSE, last row +${report.model.last.rmse.toFixed(2)} +${report.baseline.last.rmse.toFixed(2)}\n`));
});

test("the verdict says whether the sensors told more than age", () => {
  const verdict = (...simulation) => {
    const directory = scratch();
    ruld(["simulate", directory, "--life", "60", "--assets", "100", "--seed", "5", ...simulation]);
    return ruld(["evaluate", pumps.model, join(directory, "train.csv"), "--events", join(directory, "events.csv")]);
  };
  assert.match(verdict(), /The model beats the age-only baseline/);
  assert.match(verdict("--drift", "none"), /does NOT beat the age-only baseline/);
});

test("every source of the truth gives the same figures", () => {
  const { model, lives, failed_lives: failed, lives_trained_on: trainedOn } = evaluate(pumps, pumps.path("train.csv"), "--events", pumps.path("events.csv"));
  const failures = pumps.rows("events.csv").filter((event) => event.kind === "failure");
  assert.deepEqual([lives, failed, trainedOn], [40, failures.length, 40]);
  assert.ok(model.warnings.caught > 0.8 * failed && model.warnings.undecided > 0);

  const number = (row) => failures.findIndex((event) => event.asset === row.asset) + 1;
  const rows = pumps.rows("train.csv").map((row) => ({ ...row, asset: number(row) })).filter((row) => row.asset);
  const unlabelled = csvFile(without(rows, "RUL"));
  for (const args of [[csvFile(rows)], [unlabelled, "--all-failed"], [unlabelled, "--truth", file("RUL.txt", `\ufeff${"0 \r\n".repeat(failed)}\r\n`)]])
    assertNear(evaluate(pumps, ...args).model.all.rmse, model.all.rmse, 0.001);
});

test("figures are in the unit of the truth", () => {
  const cycles = evaluate(pumps, pumps.path("test.csv"));
  const tenths = evaluate(pumps, csvFile(pumps.rows("test.csv").map((row) => ({ ...row, RUL: row.RUL / 10 }))));
  assert.deepEqual([tenths.unit, tenths.units_per_step, tenths.cap], [null, 0.1, CAP / 10]);
  assertNear(tenths.model.all.rmse * 10, cycles.model.all.rmse, 0.001);
  assertNear(tenths.baseline.all.rmse * 10, cycles.baseline.all.rmse, 0.001);
  assertNear(tenths.model.nasa_score, cycles.model.nasa_score, 0.001);

  const args = [hourly.path("test.csv"), "--events", hourly.path("test_events.csv")];
  const hours = evaluate(hourly, ...args, "--truth", hourly.path("truth.csv"));
  assert.deepEqual([hours.unit, hours.cap], ["hours", CAP / 2]);
  assert.deepEqual(evaluate(hourly, ...args), hours);
  const said = parseCsv(ruld(["predict", hourly.model, ...args, "--last"]));
  const errors = hourly.rows("truth.csv").map((row, i) => Math.abs(said[i].rul - row.rul));
  assertNear(hours.model.last_uncapped.mae, mean(errors));
});

test("a truth that is missing or does not fit is refused", () => {
  const rows = pumps.rows("test.csv");
  const truth = pumps.rows("truth.csv");
  const scoring = (readings, ...options) => refusal(["evaluate", pumps.model, csvFile(readings), ...options]);
  assert.match(scoring(without(rows, "RUL")), /true RUL is not known/);
  assert.match(scoring(rows.map((row) => ({ ...row, RUL: Math.min(row.RUL, CAP) }))), /does not fall evenly/);
  assert.match(scoring(rows, "--truth", csvFile(truth.slice(1))), /no RUL for asset "sim-pump-041"/);
  assert.match(scoring(rows, "--truth", csvFile([...truth, truth[0]])), /line 22: .* second RUL/);
  assert.match(scoring(rows, "--truth", csvFile(truth.map((row) => ({ ...row, rul: -1 })))), /negative/);
  const tenths = truth.map((row) => ({ ...row, rul: row.rul / 10 }));
  assert.match(scoring(rows.map((row) => ({ ...row, RUL: row.RUL / 10 })), "--truth", csvFile(tenths)), /not in cycles/);
  assert.match(scoring(ofAsset(rows, 41).map((row) => ({ ...row, asset: 1 })), "--truth", file("RUL.txt", "5\r6\r")), /lists 2 RULs/);
});

test("training is refused until it is known how the lives ended", () => {
  const training = (path, ...options) => refusal(["train", path, "--out", join(scratch(), "model"), ...options]);
  const path = pumps.path("train.csv");
  assert.match(training(path), /--events FILE .* --all-failed/);
  assert.match(training(path, "--events", csvFile([{ asset: "1", cycle: 5, kind: "failure" }])), /names must match/);
  assert.match(training(path, "--all-failed", "--off", "speed"), /--off must be/);
  assert.match(training(path, "--all-failed", "--off", "speed<1e6"), /"off" rule holds for all/);
  const engine = [1, 2, 3].map((cycle) => `1 ${cycle} ${"0.5 ".repeat(24)} \n`).join("");
  assert.match(training(file("test_FD009.txt", engine)), /C-MAPSS test file/);
});

test("a model made from knowledge alone adds its basis and what it expects", () => {
  const model = join(scratch(), "model");
  const train = (...specs) => ruld(["train", pumps.path("test.csv"), "--none-failed", "--ignore", "condition", ...specs, "--out", model], { program: trainer });
  const expect = ["--expect", file("seal.json", JSON.stringify({ target: "seal_temperature", inputs: ["speed"], experts: [{ name: "sheet", formula: "speed / 100" }] }))];
  const rows = ofAsset(pumps.rows("test.csv"), 41);
  const lastSaid = () => parseCsv(ruld(["predict", model, csvFile(rows), "--last"]))[0];
  train(...expect);
  const said = lastSaid();
  assert.deepEqual([said.rul, said.lower, said.basis, said.status], ["", "", undefined, "no_model"]);
  assertNear(Number(said.seal_temperature_expected), rows.at(-1).speed / 100);
  assertNear(Number(said.seal_temperature_residual), rows.at(-1).seal_temperature - rows.at(-1).speed / 100);
  assert.match(refusal(["evaluate", model, pumps.path("test.csv")]), /gives no RUL/);

  train("--life-law", join(root, "conf/hme/pump-life.json"));
  assert.equal(lastSaid().basis, "knowledge");
  assert.match(ruld(["evaluate", model, pumps.path("test.csv")]), /no age-only baseline/);
});

const cmapss = shared("data/cmapss");
test("NASA's files are scored as they come", { skip: !cmapss }, () => {
  const model = join(scratch(), "model");
  ruld(["train", join(cmapss, "train_FD002.txt"), "--cap", "130", "--epochs", "1", "--members", "1", "--out", model], { program: trainer });
  const report = evaluate({ model }, join(cmapss, "test_FD002.txt"), "--truth", join(cmapss, "RUL_FD002.txt"));
  assert.deepEqual([report.failed_lives, report.rows], [259, 33991]);
  assert.deepEqual(report.regimes.conditions, [0, 10, 20, 25, 35, 42]);
  assert.ok(report.baseline.last.rmse > 25 && report.baseline.last.rmse < 40);
});
