// Expected values and life laws in a fleet's model, through the daemon.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { assertRefused, assertServes, deploy, failedLives, groupBy, predict, simulated, toCsv } from "./fixture.mjs";
import { attempt, Daemon, eventually, file, root, ruld, scratch } from "./harness.mjs";
import { seeded, shuffled } from "./random.mjs";

const pumps = simulated();
const FLEET = "/v1/fleets/pumps";
const jsonFile = (value) => file("spec.json", JSON.stringify(value));
const near = (value, expected, tolerance = 0.01) => assert.ok(Math.abs((value ?? NaN) - expected) <= tolerance, `${value} is not ${expected}`);

const temperature = JSON.parse(readFileSync(join(root, "conf/hme/pump-temperature.json")));
const vendor = {
  target: "rul",
  inputs: ["age", "speed"],
  averaged: ["speed"],
  spread: 0.2,
  experts: [{ name: "vendor", table: { rows: { speed: [1000, 3000] }, values: [140, 100] }, formula: "table - age" }],
};
const running = [...groupBy(pumps.running, "asset").values()].filter((_, i) => i % 4 === 3).flat();
const threeLives = failedLives(pumps, 3);
const failures = threeLives.map((life) => ({ asset: life[0].asset, cycle: life.at(-1).cycle, kind: "failure" }));

function train(...args) {
  const model = join(scratch(), "model");
  ruld(["train", ...args, "--out", model]);
  return model;
}

const withoutData = (settings, ...args) => train("--settings", jsonFile(settings), ...args);
const steady = (asset, count, speed) => Array.from({ length: count }, (_, i) => ({ asset, cycle: i + 1, speed }));

async function retrain(daemon, options) {
  const { id } = await daemon.post(`${FLEET}/trainings`, { epochs: 4, members: 2, ...options });
  const training = await eventually(async () => {
    const now = await daemon.get(`${FLEET}/trainings/${id}`);
    return now.finished && now;
  }, "the training");
  assert.equal(training.state, "done", training.error);
  return training.model;
}

test("a fleet without failures serves its life law alone, and says so", async (t) => {
  const daemon = await Daemon.start(t);
  const model = withoutData({ clock: "cycle", sensors: ["speed"] }, "--life-law", jsonFile(vendor));
  assert.equal((await deploy(daemon, "pumps", model)).basis, "knowledge");
  const varied = steady("young", 10, 1000).map((row) => ({ ...row, speed: row.cycle % 2 ? 1000 : 3000 }));
  const rows = [...varied, ...steady("overdue", 150, 2000), ...steady("racing", 5, 9000)];
  await daemon.post(`${FLEET}/readings`, shuffled(rows.map((row) => ({ ...row, run: 0 })), seeded(1)));
  await assertServes(daemon, "pumps", predict(model, rows));

  // The mean speed gives a life of 120, and 90% of lives end within 1.62 spreads of that.
  const rul = (asset, horizon) => daemon.get(`${FLEET}/assets/${asset}/rul?horizon=${horizon}`);
  const young = await rul("young", 110);
  assert.deepEqual([young.status, young.basis, young.alarm], ["ok", "knowledge", null]);
  near(young.rul, 110);
  near(young.lower, 120 * Math.exp(-0.2 * 1.6234) - 10);
  near(young.upper, 120 * Math.exp(0.2 * 1.6234) - 10);
  near(young.failure_probability, 0.5);
  near((await rul("young", young.lower)).failure_probability, 0.05, 0.001);
  const { life_law: law } = await daemon.get(`${FLEET}/assets/young/explanation`);
  assert.deepEqual([law.knowledge_share, law.lstm_share, law.experts[0].name], [1, 0, "vendor"]);

  await daemon.post(`${FLEET}/readings`, steady("overdue", 151, 2000).at(-1));
  const overdue = await rul("overdue", 10);
  assert.deepEqual([overdue.rul, overdue.lower, overdue.alarm.level], [0, 0, "critical"]);
  assert.ok(overdue.upper > 20 && overdue.failure_probability > 0.2 && overdue.failure_probability < 0.7);
  const racing = await rul("racing", 10);
  assert.deepEqual([racing.status, racing.rul, racing.basis, racing.failure_probability], ["out_of_range", null, null, null]);
});

test("on a time clock a life law speaks in hours, and needs the age", async (t) => {
  const daemon = await Daemon.start(t);
  const law = { target: "rul", inputs: ["age"], spread: 0.1, experts: [{ name: "interval", formula: "500 - age" }] };
  await deploy(daemon, "pumps", withoutData({ clock: "time", step_seconds: 1800, sensors: ["speed"] }, "--life-law", jsonFile(law)));
  await daemon.post(`${FLEET}/readings`, { asset: "a", time: new Date().toISOString(), speed: 1 });
  assert.equal((await daemon.get(`${FLEET}/assets/a/rul`)).rul, null);
  await daemon.post(`${FLEET}/events`, { asset: "a", kind: "age", age: 200 });
  const served = await daemon.get(`${FLEET}/assets/a/rul`);
  near(served.age, 200, 0.5);
  near(served.rul, 500 - served.age);
  near((await daemon.get(`${FLEET}/assets/a/explanation`)).life_law.experts[0].value, served.rul);
});

test("a fleet serves expected values without any RUL", async (t) => {
  const daemon = await Daemon.start(t);
  const healthy = threeLives.flatMap((life) => life.slice(0, 40));
  const model = train(file("healthy.csv", toCsv(healthy)), "--none-failed", "--expect", jsonFile(temperature));
  await deploy(daemon, "pumps", model);
  const [life] = failedLives(pumps, 4).slice(3);
  const asset = `${FLEET}/assets/${life[0].asset}`;
  await daemon.post(`${FLEET}/readings`, life);
  const served = await daemon.get(`${asset}/rul?horizon=5`);
  assert.deepEqual([served.status, served.rul, served.failure_probability, served.alarm], ["no_model", null, null, null]);

  const offline = predict(model, life, { last: false });
  const { points } = await daemon.get(`${asset}/history`);
  assert.equal(points.length, life.length);
  points.forEach(({ expected: [own] }, i) => {
    near(own.expected, Number(offline[i].bearing_temperature_expected), 1e-4);
    near(own.residual, life[i].bearing_temperature - own.expected, 1e-4);
  });
  const residual = (part) => part.reduce((sum, point) => sum + point.expected[0].residual, 0) / part.length;
  near(residual(points.slice(0, 20)), 0, 1);
  assert.ok(residual(points.slice(-5)) > 3);
  const { expected } = await daemon.get(`${asset}/explanation`);
  assert.deepEqual(expected, points.at(-1).expected);
  assert.deepEqual(expected[0].experts.map((expert) => expert.name), ["data sheet", "rest"]);
  near(expected[0].experts[0].weight + expected[0].experts[1].weight, 1, 1e-5);
  await daemon.get(`${FLEET}/scorecard`);
  assert.match((await daemon.get(`${FLEET}/models/1/comparison`)).reason, /no RUL/);
});

test("a law mixed with the LSTM, and a residual as its input, are served as offline", async (t) => {
  const data = [file("three.csv", toCsv(threeLives.flat())), "--all-failed", "--epochs", "8", "--members", "3"];
  const model = train(...data, "--cap", "80", "--life-law", jsonFile(vendor), "--expect", jsonFile(temperature));
  const offline = predict(model, running);
  const daemon = await Daemon.start(t);
  await deploy(daemon, "pumps", model);
  await daemon.post(`${FLEET}/readings`, running.filter((row) => row.cycle <= 10));
  await daemon.stop();
  await daemon.launch();
  await daemon.post(`${FLEET}/readings`, running.filter((row) => row.cycle > 10));
  await assertServes(daemon, "pumps", offline);

  for (const { asset } of offline) {
    const served = await daemon.get(`${FLEET}/assets/${asset}/rul`);
    const { life_law: law, sensors, healthy_rul } = await daemon.get(`${FLEET}/assets/${asset}/explanation`);
    assert.equal(served.basis, "mixed");
    assert.ok(served.lower !== null && served.lower <= served.rul && served.rul <= (served.upper ?? 80));
    assert.deepEqual(law.experts.map((expert) => expert.name), ["vendor", "lstm"]);
    near(law.knowledge_share, law.experts[0].weight, 1e-4);
    near(law.experts.reduce((sum, expert) => sum + expert.weight * expert.value, 0), served.rul);
    near(sensors.reduce((sum, sensor) => sum + sensor.contribution, healthy_rul), served.rul);
    assert.ok(sensors.some((sensor) => sensor.name === "bearing_temperature residual" && sensor.value !== null));
  }
});

test("retraining takes specs, inherits them, and adds the LSTM once lives have failed", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put(FLEET, pumps.settings);
  await daemon.post(`${FLEET}/readings`, [...threeLives.flat(), ...running]);
  await assertRefused(daemon.request("POST", `${FLEET}/trainings`, { life_law: { ...vendor, spread: undefined } }), 400, /"vendor".*"spread"/);
  await assertRefused(daemon.request("POST", `${FLEET}/trainings`, { expect: [{ ...temperature, target: "colour" }] }), 400, /"colour"/);
  const first = await retrain(daemon, { life_law: vendor, expect: [{ ...temperature, rul_input: false }] });
  const asset = `${FLEET}/assets/${running[0].asset}`;
  await eventually(async () => (await daemon.get(`${asset}/rul`)).basis === "knowledge", "the first model");

  await daemon.post(`${FLEET}/events`, failures);
  const second = await retrain(daemon);
  await daemon.get(`${FLEET}/models/${second}/comparison`);
  await daemon.post(`${FLEET}/models/${second}/activate`);
  const described = (await daemon.get(`${FLEET}/models`)).models.find((entry) => entry.version === second);
  assert.deepEqual([described.basis, described.life_law.spec, described.expected[0].fitted], ["mixed", vendor, true]);
  assert.ok(described.cap > 0);
  assert.equal((await daemon.get(`${asset}/explanation`)).sensors.length, pumps.sensors.length);
  const download = await fetch(`${daemon.url}${FLEET}/models/${second}/file`);
  await assertServes(daemon, "pumps", predict(file("model", Buffer.from(await download.arrayBuffer())), running));

  await daemon.post(`${FLEET}/models/rollback`);
  const { model, basis } = await daemon.get(`${asset}/rul`);
  assert.deepEqual([model, basis], [first, "knowledge"]);
});

test("ruld train inherits specs, and names what is wrong with one", () => {
  const settings = { clock: "cycle", sensors: ["speed"] };
  const model = withoutData(settings, "--life-law", jsonFile(vendor));
  assert.deepEqual(readFileSync(withoutData(settings, "--specs-from", model)), readFileSync(model));
  const learned = { name: "net", learned: {} };
  for (const [option, spec, message] of [
    ["--life-law", { ...vendor, target: "life" }, /must be "rul"/],
    ["--life-law", { ...vendor, unit: "hours" }, /counts age and RUL in cycles/],
    ["--life-law", { ...vendor, spread: 25 }, /share of the life/],
    ["--life-law", { ...vendor, experts: [learned] }, /needs a formula or a table/],
    ["--life-law", { ...vendor, inputs: ["age", "speed", "load"] }, /"load", which is not among the sensors: speed/],
    ["--expect", { target: "speed", inputs: ["age"], experts: [learned] }, /"age", which is not among/],
  ]) {
    const result = attempt(["train", "--settings", jsonFile(settings), option, jsonFile(spec), "--out", model]);
    assert.equal(result.status, 1);
    assert.match(result.stderr, message);
  }
  assert.match(attempt(["train", "--life-law", jsonFile(vendor), "--out", model]).stderr, /--settings/);
});
