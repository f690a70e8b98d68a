import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { attempt, parseCsv, ruld, scratch } from "./harness.mjs";

function simulate(...options) {
  const directory = scratch();
  assert.match(ruld(["simulate", directory, "--assets", "6", "--test-assets", "4", "--life", "30", ...options]), /simulated/);
  return (name) => readFileSync(join(directory, name), "utf8");
}

test("the seed decides the files", () => {
  assert.equal(simulate()("train.csv"), simulate()("train.csv"));
  assert.notEqual(simulate()("train.csv"), simulate("--seed", "2")("train.csv"));
});

for (const [clock, options] of [["cycle", []], ["time", ["--step-seconds", "1800"]]]) {
  test(`events and truth agree with the readings on a ${clock} clock`, () => {
    const read = simulate("--labels", "--lives", "3", ...options);
    const place = (row) => `${row.asset} ${row[clock]}`;
    const events = parseCsv(read("events.csv"));
    assert.equal(events.length, 6 * (clock === "time" ? 4 : 3));
    assert.deepEqual(
      events.filter((event) => event.kind === "failure").map(place),
      parseCsv(read("train.csv")).filter((row) => row.RUL === "0").map(place),
    );
    const lastRul = new Map(parseCsv(read("test.csv")).map((row) => [row.asset, row.RUL]));
    assert.deepEqual(parseCsv(read("truth.csv")).map((row) => [row.asset, row.rul]), [...lastRul]);
    assert.equal(JSON.parse(read("settings.json")).clock, clock);
  });
}

test("it overwrites nothing, and names a bad option", () => {
  const directory = scratch();
  writeFileSync(join(directory, "train.csv"), "mine");
  assert.match(attempt(["simulate", directory]).stderr, /is not empty/);
  assert.equal(readFileSync(join(directory, "train.csv"), "utf8"), "mine");
  for (const [option, value] of [["--drift", "colour"], ["--life", "nan"], ["--assets", "0"], ["--conditions", "7"], ["--step-seconds", "1e8"]]) {
    const result = attempt(["simulate", scratch(), option, value]);
    assert.equal(result.status, 1);
    assert.ok(result.stderr.includes(option), result.stderr);
  }
});
