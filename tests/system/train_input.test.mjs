// Input that would spoil a model silently, and what ruld train says of what it made.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { toCsv } from "./fixture.mjs";
import { attempt, file, parseCsv, ruld, scratch } from "./harness.mjs";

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
  assert.match(stderr, /dated long before the rest.*: 3, first asset "sim-pump-001" at time 1970/);
  assert.ok(bytes.equals(usual.bytes));
});
