import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { attempt, file, parseCsv, ruld, scratch } from "./harness.mjs";

const fleet = scratch();
ruld(["simulate", fleet, "--assets", "20", "--test-assets", "5", "--life", "60", "--labels"]);
const [readings, events, running] = ["train.csv", "events.csv", "test.csv"].map((name) => join(fleet, name));

function tryTraining(options, eventsPath = events) {
  const out = join(scratch(), "model");
  const quick = options.includes("paper") ? [] : ["--members", "2"];
  const common = ["--events", eventsPath, "--ignore", "condition", "--out", out, "--epochs", "2"];
  return { out, ...attempt(["train", readings, ...common, ...quick, ...options]) };
}

function train(...options) {
  const result = tryTraining(options);
  assert.equal(result.status, 0, result.stderr);
  return result;
}

function open(path) {
  const bytes = readFileSync(path);
  const end = 8 + Number(bytes.readBigUInt64LE(0));
  const header = JSON.parse(bytes.subarray(8, end));
  return { header, about: JSON.parse(header.__metadata__.ruld), data: bytes.subarray(end) };
}

/** Writes a model file with a checksum that fits, whatever else is wrong with it. */
function forge({ header, about, data }) {
  Object.assign(header.__metadata__, { ruld: JSON.stringify(about), sha256: "0".repeat(64) });
  const text = Buffer.from(JSON.stringify(header));
  const bytes = Buffer.concat([Buffer.alloc(8), text, data]);
  bytes.writeBigUInt64LE(BigInt(text.length));
  bytes.write(createHash("sha256").update(bytes).digest("hex"), bytes.indexOf("0".repeat(64)));
  return file("forged", bytes);
}

const predict = (model) => parseCsv(ruld(["predict", model, running]));
const usual = train("--threads", "1");

test("training reports progress and what it found, and never reads the label", () => {
  assert.match(usual.stderr, /^epoch 2\/2 {2}training loss \S+ {2}validation loss \S+ {2}0 s left$/m);
  assert.match(usual.stdout, /Cap: \d+ cycles, chosen from the data/);
  assert.match(usual.stdout, /Regimes: 3\n {2}regime 0: \d+% of steps, \w+ [\d.]+/);
  const { sensors, stuck_steps: stuck } = open(usual.out).about.schema;
  assert.ok(sensors.includes("vibration") && !sensors.includes("RUL"));
  assert.ok(stuck.vibration >= 8 && stuck.vibration < 30);
});

test("the seed decides the model, the threads do not, and regimes keep their numbers", () => {
  assert.deepEqual(readFileSync(train("--threads", "2").out), readFileSync(usual.out));
  const other = open(train("--seed", "2").out);
  assert.notDeepEqual(other.data, open(usual.out).data);
  assert.deepEqual(other.about.regimes, open(usual.out).about.regimes);
});

test("the number of regimes can be given, or a prior", () => {
  assert.match(train("--regimes", "5", "--epochs", "1").stdout, /Regimes: 5/);
  assert.match(train("--prior", "3,1", "--epochs", "1").stdout, /Regimes: 2/);
});

test("the paper preset trains with a gate and without", () => {
  for (const options of [["--experts", "1"], ["--prior", "1,2", "--stop-on", "constrained"]]) {
    const rows = predict(train("--preset", "paper", "--cap", "40", ...options).out);
    assert.ok(rows.every((row) => row.rul >= 0 && row.rul <= 40 && row.regime < 2));
  }
});

test("two failures give no intervals and none gives no model, and both say why", () => {
  const failing = (count) => {
    let left = count;
    return file("events.csv", readFileSync(events, "utf8").replace(/failure/g, (kind) => (left-- > 0 ? kind : "replacement")));
  };
  const few = tryTraining([], failing(2));
  assert.match(few.stdout, /no intervals.*takes 5 failures/);
  assert.ok(predict(few.out).every((row) => row.rul !== "" && row.lower === "" && row.upper === ""));
  const none = tryTraining([], failing(0));
  assert.equal(none.status, 1);
  assert.match(none.stderr, /failure/);
  assert.ok(!existsSync(none.out));
});

test("a wrong option or a diverged run is an error that leaves no file", () => {
  for (const [options, message] of [
    [["--cap", "0"], /--cap/],
    [["--cap", "nan"], /--cap/],
    [["--members", "-1"], /--members must be from 1/],
    [["--preset", "best"], /default or paper/],
    [["--experts", "3"], /need --preset paper/],
    [["--regimes", "3", "--prior", "1,1"], /needs 3 shares/],
    [["--prior", "0,0"], /above 0/],
    [["--out", join(fleet, "absent/model")], /cannot write .*absent/],
    [["--out", join(fleet, "m".repeat(252))], /cannot write .*too long/],
    [["--out", fleet], /must name a file/],
    [["--preset", "paper", "--constraint-weight", "1e30"], /diverged in epoch 1/],
  ]) {
    const result = tryTraining(options);
    assert.equal(result.status, 1, options.join(" "));
    assert.match(result.stderr, message);
    assert.ok(!existsSync(result.out));
  }
});

test("--out replaces a model or an empty file, and nothing else", () => {
  const precious = file("events.csv", readFileSync(events));
  const { status, stderr } = tryTraining(["--out", precious], precious);
  assert.equal(status, 1);
  assert.match(stderr, /^[^\n]*would overwrite .*events.csv, which is no model file[^\n]*\n$/);
  assert.deepEqual(readFileSync(precious), readFileSync(events));
  for (const content of ["", readFileSync(usual.out).subarray(0, 5000)]) {
    const out = file("model", content);
    train("--out", out);
    assert.deepEqual(readFileSync(out), readFileSync(usual.out));
  }
});

test("a model file is believed only as far as it adds up", () => {
  assert.deepEqual(predict(forge(open(usual.out))), predict(usual.out));
  for (const [change, message] of [
    [({ header }) => (header.__metadata__.format_version = "2"), /newer/],
    [({ about }) => (about.network.hidden = 1000), /damaged/],
    [({ about }) => (about.network.members = 2 ** 40), /damaged/],
    [({ about }) => (about.network.stride = 0), /damaged/],
    [({ about }) => about.schema.sensors.push("one more"), /damaged/],
    [({ header }) => (header["regimes.profiles"].data_offsets[0] = -4), /damaged/],
    [({ data }) => data.writeFloatLE(NaN, 0), /not finite/],
  ]) {
    const model = open(usual.out);
    change(model);
    const result = attempt(["predict", forge(model), running]);
    assert.equal(result.status, 1);
    assert.match(result.stderr, message);
  }
});

test("odd fleets give finite predictions", () => {
  const fleets = {
    "one reading": [1, 1, () => "5,5"],
    "constant sensors": [6, 20, () => "0,7"],
    "an empty sensor and absurd values": [6, 40, (cycle) => `${cycle % 17 ? cycle : "-3e38"},${cycle === 3 ? 1 : ""}`],
    "tiny and huge units": [6, 40, (cycle) => `${cycle}e-35,${cycle}e16`],
  };
  for (const [name, [assets, cycles, values]] of Object.entries(fleets)) {
    const rows = Array.from({ length: assets * cycles }, (_, i) => `p${Math.floor(i / cycles)},${(i % cycles) + 1},${values((i % cycles) + 1)}\n`);
    const [path, out] = [file("odd.csv", `asset,cycle,a,b\n${rows.join("")}`), join(scratch(), "model")];
    ruld(["train", path, "--all-failed", "--epochs", "1", "--members", "1", "--out", out]);
    for (const { rul } of parseCsv(ruld(["predict", out, path]))) assert.match(rul, /^\d+\.\d+$/, name);
  }
});
