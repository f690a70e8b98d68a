// Input that would spoil a model silently, and what ruld train says of what it made.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { toCsv } from "./fixture.mjs";
import { attempt, file, parseCsv, ruld, scratch } from "./harness.mjs";
import { seeded, shuffled } from "./random.mjs";

const HOUR = 3600e3;
const csvFile = (rows) => file("rows.csv", toCsv(rows));

function simulate(...options) {
  const directory = scratch();
  ruld(["simulate", directory, "--assets", "16", "--life", "60", ...options]);
  const [rows, events] = ["train.csv", "events.csv"].map((name) => parseCsv(readFileSync(join(directory, name), "utf8")));
  return { rows, events };
}

const hourly = simulate("--step-seconds", "3600");

function tryTraining(fleet, ...options) {
  const out = join(scratch(), "model");
  const quick = ["--epochs", "1", "--members", "1"];
  return { out, ...attempt(["train", csvFile(fleet.rows), "--events", csvFile(fleet.events), "--out", out, ...quick, ...options]) };
}

function train(fleet, ...options) {
  const result = tryTraining(fleet, ...options);
  assert.equal(result.status, 0, result.stderr);
  return { ...result, bytes: readFileSync(result.out) };
}

function refusal(fleet, ...options) {
  const result = tryTraining(fleet, ...options);
  assert.equal(result.status, 1, result.stdout);
  assert.ok(!existsSync(result.out));
  return result.stderr;
}

const later = (row, hours) => ({ ...row, time: new Date(Date.parse(row.time) + hours * HOUR).toISOString() });
const usual = train(hourly);

test("rows from a clock that was reset are set aside", () => {
  const strays = ["1970-01-01T00:00:00Z", "1970-01-01T01:00:00Z", "2000-01-01T00:00:00Z"].map((time) => ({ ...hourly.rows[0], time }));
  const { stderr, bytes } = train({ ...hourly, rows: [...hourly.rows, ...strays] });
  assert.match(stderr, /reset clock.*: 2, first asset "sim-pump-001" at time 1970/);
  assert.ok(bytes.equals(usual.bytes));
});

test("predict refuses an asset that is spelled in two ways", () => {
  const rows = hourly.rows.slice(0, 20).map((row, i) => ({ ...row, asset: i % 2 ? "P1" : "p1" }));
  assert.match(attempt(["predict", usual.out, csvFile(rows)]).stderr, /--asset-case/);
});

test("a log that would cut lives in the wrong places is refused, with advice that works", () => {
  assert.match(refusal(hourly, "--events-until", hourly.events[0].time), /would leave out a \w+ of .* join two lives/);
  const withEvents = (change) => ({ ...hourly, events: hourly.events.map(change) });
  const shouted = withEvents((event, i) => (i % 2 ? event : { ...event, asset: event.asset.toUpperCase() }));
  assert.match(refusal(shouted), /--asset-case/);
  assert.ok(train(shouted, "--asset-case", "lower").bytes.equals(usual.bytes));

  const dated = (clock) => withEvents((event) => ({ ...event, time: event.time.slice(0, 10) + clock }));
  assert.match(refusal(dated(" 00:00:00"), "--zone", "UTC"), /every event is at midnight.*--event-time-of-day/);
  const late = ["--zone", "UTC", "--event-time-of-day", "23:59"];
  assert.ok(train(dated(" 00:00:00"), ...late).bytes.equals(train(dated(""), ...late).bytes));

  const modes = withEvents(({ asset, time }) => ({ asset, time, "Event type": "seal" }));
  assert.match(refusal(modes, "--kind", "failure"), /--ignore 'Event type'/);
  train(modes, "--kind", "failure", "--ignore", "Event type");
  const counted = { ...hourly, rows: hourly.rows.map((row, i) => ({ ...row, cycles: i + 1 })) };
  assert.match(refusal(counted), /--time-column/);
  train(counted, "--time-column", "time");
});

test("meters are refused, smooth wear is not, and long pauses are told", () => {
  const fleet = simulate("--step-seconds", "3600", "--lives", "3");
  const ends = new Set(fleet.events.map((event) => event.asset + event.time));
  let worn = 0;
  const rows = fleet.rows.map((row, i) => {
    const wear = ++worn;
    if (ends.has(row.asset + row.time)) worn = 0;
    return { ...row, wear, running_hours: 2000 + i, energy: 30 * i };
  });
  assert.match(refusal({ ...fleet, rows }), /--ignore 'running_hours,energy'/);
  assert.doesNotMatch(train({ ...fleet, rows }, "--ignore", "running_hours,energy").stderr, /long silences/);
  assert.match(train({ ...fleet, rows: fleet.rows.filter((_, i) => i % 30 < 10) }).stderr, /long silences.*--off/);
});

test("failures that lie far from the readings are refused", () => {
  const failures = hourly.events.filter((event) => event.kind === "failure");
  const delayed = (hours, count) => ({ ...hourly, events: hourly.events.map((event) => (failures.slice(0, count).includes(event) ? later(event, hours) : event)) });
  assert.match(refusal(delayed(8760)), /asset "sim-pump-\d+" has no reading for 87\d\d hours .* its event at/);
  assert.match(refusal(delayed(8760, 1)), new RegExp(`asset "${failures[0].asset}" has no reading`));
  assert.match(refusal(delayed(200)), /(\d+) of \1 failures lie further after .* dates and units/);
  assert.match(refusal(delayed(20), "--cap", "15"), /no reading is within the cap of 15 steps/);
  train(delayed(200, 2));

  const cycles = simulate();
  assert.match(refusal({ ...cycles, events: cycles.events.map((event) => ({ ...event, cycle: event.cycle * 60 })) }), /no reading for \d+ cycles/);
  const { stderr } = attempt(["evaluate", usual.out, csvFile(hourly.rows), "--events", csvFile(delayed(8760).events)]);
  assert.match(stderr, /no reading is within the cap/);
});

test("a life that is mostly one silence is refused", () => {
  const rows = hourly.rows.map((row, i) => (i < 20 ? later(row, -8000) : row));
  const events = hourly.events.filter((event) => event.kind === "failure");
  assert.match(refusal({ rows, events }), /"sim-pump-001" has no reading for 799\d hours .* next reading/);
});

const lengthened = (rows) => rows.flatMap(({ asset, time, ...values }) => Object.entries(values).map(([sensor, value]) => ({ asset, time, sensor, value })));

test("the order of the rows does not change the model", () => {
  for (const fleet of [hourly, simulate(), simulate("--lives", "2"), { ...hourly, rows: lengthened(hourly.rows) }]) {
    const mixed = { rows: shuffled(fleet.rows, seeded(1)), events: shuffled(fleet.events, seeded(2)) };
    assert.ok(train(mixed).bytes.equals(train(fleet).bytes));
  }
});

test("train lists its sensors, and refuses to ignore what is not there", () => {
  assert.match(usual.stdout, /^Sensors: .*\bvibration, /m);
  const units = hourly.rows.map(({ vibration, ...row }) => ({ ...row, "Vibration [mm/s]": vibration }));
  for (const rows of [hourly.rows, units, lengthened(hourly.rows)]) {
    assert.doesNotMatch(train({ ...hourly, rows }, "--ignore", "VIBRATION, *_temperature").stdout, /^Sensors: .*(vibration|temperature)/im);
    assert.match(refusal({ ...hourly, rows }, "--ignore", "flow,vibraton"), /--ignore "vibraton" matches no column/);
  }
});

test("a countdown to the failure is refused under any name, and wear is not", () => {
  const [ends, starts] = [hourly.events, [...hourly.rows].reverse()].map((rows) => new Map(rows.map((row) => [row.asset, Date.parse(row.time) / HOUR])));
  const withColumn = (value) => ({
    ...hourly,
    rows: hourly.rows.map((row) => {
      const now = Date.parse(row.time) / HOUR;
      return { ...row, extra: value(ends.get(row.asset) - now, now - starts.get(row.asset)) };
    }),
  });
  for (const countdown of [(left) => left, (left) => (-left / 24).toFixed(3), (left) => Math.min(left + 1, 30), (left) => Math.floor(left / 8)])
    assert.match(refusal(withColumn(countdown)), /"extra" counts down to the failure.*--ignore 'extra'/, `${countdown}`);
  assert.ok(train(withColumn((left) => left), "--ignore", "extra").bytes.equals(usual.bytes));

  const random = seeded(1);
  for (const sensor of [(_, age) => age, (left, age) => (12 * left) / (left + age), (left) => left + 3 * random(), (left) => Math.exp(-left / 20), (left) => Number(left < 5)])
    train(withColumn(sensor));
});

test("the held-out error stands beside that of age alone", () => {
  const figures = ({ stdout }) => stdout.match(/RMSE ([\d.]+) cycles, against ([\d.]+) by age alone/).slice(1).map(Number);
  const options = ["--epochs", "20", "--members", "2", "--cap", "40"];
  const wearing = train(simulate("--assets", "40"), ...options);
  assert.ok(figures(wearing)[0] < figures(wearing)[1] && figures(wearing)[1] < 20, wearing.stdout);
  assert.doesNotMatch(wearing.stdout, /NOT/);

  // These all last equally long, so age tells all there is.
  const rows = simulate("--drift", "none").rows.filter((row) => row.cycle <= 20);
  const events = rows.filter((row) => row.cycle === "20").map(({ asset, cycle }) => ({ asset, cycle, kind: "failure" }));
  assert.match(train({ rows, events }).stdout, /does NOT beat going by age alone/);
});

test("regimes are told apart on sensors with a large offset", () => {
  const rows = hourly.rows.map(({ asset, time, speed }) => ({ asset, time, level: 1e6 + speed / 1000 }));
  const levels = train({ ...hourly, rows }, "--regimes", "3").stdout.match(/level [\d.e+]+/g);
  assert.equal(new Set(levels).size, 3, `${levels}`);
});

test("predict gives each row's status", () => {
  const rows = hourly.rows.slice(0, 20).map((row, i) => ({ ...row, vibration: { 10: 1e4, 15: "NaN" }[i] ?? row.vibration }));
  const said = parseCsv(ruld(["predict", usual.out, csvFile(rows)]));
  assert.deepEqual([0, 8, 10, 15].map((i) => said[i].status), ["warming_up", "ok", "out_of_range", "degraded"]);
});

test("a C-MAPSS file is a test file by the word in its name, and otherwise said to run to failure", () => {
  const engine = [1, 2, 3].map((cycle) => `1 ${cycle} ${"0.5 ".repeat(24)} \n`).join("");
  const training = (name) => attempt(["train", file(name, engine), "--epochs", "1", "--members", "1", "--out", join(scratch(), "model")]);
  for (const name of ["latest.txt", "LATEST.txt", "testbed_train.txt"]) {
    const { status, stderr } = training(name);
    assert.equal(status, 0, stderr);
    assert.match(stderr, /taken to have failed at its last reading/);
  }
  for (const name of ["test_FD001.txt", "FD001-TEST.txt", "engineTest2.txt", "testing.txt"]) assert.match(training(name).stderr, /C-MAPSS test file/);
});

test("an age that dwarfs the lives is pointed out", () => {
  const events = [{ ...hourly.events[0], time: "1970-01-01T00:00:00Z" }, ...hourly.events.slice(1)];
  assert.match(train({ ...hourly, events }).stderr, /far older .*: 1, first asset "sim-pump-001" at 39\d{4} hours/);
  assert.doesNotMatch(usual.stderr, /far older/);
});
