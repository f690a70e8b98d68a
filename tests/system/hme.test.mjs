// The offline commands: ruld hme fit, predict and evaluate.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { knowledge, vehicle } from "../bench/vehicle.mjs";
import { attempt, file, parseCsv, root, ruld, sanitized, scratch, shared } from "./harness.mjs";

const specFile = (spec) => file("spec.json", JSON.stringify(spec));
const line = file("line.csv", "x,Long Name [m],y\n" + Array.from({ length: 50 }, (_, x) => `${x},${x % 7},${2 * x}\n`).join(""));
const base = { target: "y", inputs: ["x", "z"], columns: { z: "Long Name [m]" }, experts: [{ name: "law", formula: "2 * x" }] };

function fit(spec, data, ...options) {
  const model = join(scratch(), "model");
  ruld(["hme", "fit", specFile(spec), data, "--out", model, ...options]);
  return model;
}

const predict = (model, csv) => parseCsv(ruld(["hme", "predict", model, file("in.csv", csv), "--details"]));

function refusal(args) {
  const result = attempt(["hme", ...args]);
  assert.equal(result.status, 1);
  return result.stderr;
}

test("fit overwrites a model, but not its own input", () => {
  const [spec, data] = [specFile(base), file("data.csv", readFileSync(line))];
  for (const out of [spec, data]) assert.match(refusal(["fit", spec, data, "--out", out]), /would overwrite/);
  ruld(["hme", "fit", spec, data, "--out", fit(base, data)]);
});

test("the gate finds a simulated vehicle's modes, and values keep to the limits", () => {
  const model = fit(knowledge(), file("train.csv", vehicle(15000, 1)));
  const unseen = vehicle(3000, 2);
  const truth = parseCsv(unseen);
  const answers = predict(model, unseen);
  assert.deepEqual(Object.keys(answers[0]).slice(0, 5), ["prediction", "electric", "brake", "drag", "hybrid"]);
  assert.ok(truth.filter((row, i) => answers[i][row.mode] > 0.5).length > 0.95 * truth.length);
  assert.ok(truth.reduce((sum, row, i) => sum + Math.abs(row.power - answers[i].prediction), 0) < truth.length);
  assert.ok(answers.some((row) => row.prediction !== row.unclamped));
  truth.forEach(({ soc, temperature, torque }, i) => {
    assert.ok(answers[i].prediction <= (40 - 0.25 * soc) * Math.min(1, 0.7 + 0.015 * temperature) + 1e-4);
    if (torque > 30) assert.ok(answers[i].brake < 0.001 && answers[i].drag < 0.001);
  });
});

test("rules, curves and maps answer in their ranges, and nothing answers outside them", () => {
  const model = fit(
    {
      ...base,
      target: "y / 2 + z",
      limits: [null, "1000 + z"],
      experts: [
        { name: "rule", formula: "z > 3 ? x : -x", valid: { x: [null, 100] } },
        { name: "=curve", table: { rows: { x: [200, 300] }, values: [0, 50] } },
        { name: "map", table: { rows: { x: [400, 500] }, columns: { z: [0, 10] }, values: [[0, 10], [0, 30]] }, formula: "100 * table" },
      ],
    },
    line,
  );
  const answers = predict(model, "long name [m],x\n5,10\n1,10\n0,220\n2,450\n10,500\n0,150\n,10\n");
  assert.deepEqual(answers.map((row) => row.prediction), ["10", "-10", "10", "400", "1010", "", ""]);
  assert.equal(answers[2]["'=curve"], "1");
  assert.equal(answers[5].confidence, "0");
});

test("a learned correction adds to its formula", () => {
  const model = fit({ ...base, experts: [{ name: "both", formula: "2 * x - z", learned: { inputs: ["z"] } }] }, line);
  const [near, far] = predict(model, "x,Long Name [m]\n20,6\n1000,6\n");
  assert.ok(Math.abs(near.prediction - 40) < 0.1 && Math.abs(far.prediction - 2000) < 0.1);
  assert.ok(near.confidence > 0.9 && far.confidence < 0.01);
});

test("the seed decides the model, and a damaged one is refused", () => {
  const spec = { ...base, experts: [{ name: "net", learned: {} }] };
  const [first, again, other] = ["1", "1", "2"].map((seed) => readFileSync(fit(spec, line, "--seed", seed)));
  assert.deepEqual(first, again);
  assert.notDeepEqual(first, other);
  first[first.length - 9] ^= 1;
  assert.match(refusal(["predict", file("model", first), line]), /damaged/);
});

test("a mistake in a spec is named with its expert and position", () => {
  const expert = (fields) => ({ ...base, experts: [...base.experts, { name: "drive", ...fields }] });
  const curve = { rows: { x: [0, 1] }, values: [1, 2] };
  for (const [spec, message] of [
    [expert({ formula: "2 * x + speed" }), /expert "drive".*position 9.*"speed" is neither a function nor one of x, z/],
    [expert({ formula: "x + y" }), /position 5.*"y" is neither/],
    [expert({ formula: "2 * (x + 1" }), /expert "drive".*the end: a closing parenthesis/],
    [expert({ formula: "2 * * x" }), /position 5.*operator/],
    [expert({ formula: "2 x" }), /position 3.*operator is missing/],
    [expert({ formula: "1,5 * x" }), /position 2.*write 1\.5/],
    [expert({ formula: "x = 3 ? 1 : 0" }), /position 3.*== compares/],
    [expert({ formula: "x × 2" }), /position 3.*cannot hold/],
    [expert({ formula: "x > 1 ? 2" }), /the : is missing/],
    [expert({ formula: " " }), /empty/],
    [expert({ formula: "x+".repeat(2000) + "x" }), /4000 characters/],
    [expert({}), /expert "drive": it needs/],
    [expert({ formula: "x", vaild: {} }), /expert "drive".*"vaild"/],
    [expert({ formula: "x", valid: { x: [5, 1] } }), /expert "drive".*\[lowest, highest\]/],
    [expert({ formula: "x", valid: { w: [1, 5] } }), /"w", which is not among/],
    [expert({ formula: "x", valid: { x: [1, 5] }, slope: 0 }), /"slope"/],
    [expert({ table: { ...curve, rows: { x: [1, 1] } } }), /must rise, but point 2/],
    [expert({ table: { ...curve, columns: { z: [0, 1] }, values: [[1, 2], [3]] } }), /row 2 of/],
    [expert({ table: curve, formula: "x" }), /must use the table's value/],
    [expert({ learned: { hidden: 1e6 } }), /"hidden" must be/],
    [expert({ name: "law", formula: "x" }), /same name/],
    [{ ...base, target: "x" }, /not among "inputs"/],
    [{ ...base, target: "Power [kW]" }, /"target": position 7.*"columns"/],
    [{ ...base, limits: [0, "y"] }, /upper limit: position 1/],
    [{ ...base, target: "absent" }, /absent/],
    [{ ...base, experts: [{ name: "far", formula: "x", valid: { x: [900, 999] } }] }, /50 lie where no expert is valid/],
  ])
    assert.match(refusal(["fit", specFile(spec), line, "--out", join(scratch(), "model")]), message);
});

test("evaluate sets the mixture beside the baselines, which do not extrapolate", () => {
  const spec = specFile({ ...base, limits: [0, 90] });
  const result = JSON.parse(ruld(["hme", "evaluate", spec, line, "--test-where", "x >= 30", "--json"]));
  assert.deepEqual([result.training_rows, result.test_rows], [30, 20]);
  assert.deepEqual(result.models.HME.testing, { mae: 1, deviation: null, unclamped_mae: 0, violations: 4 });
  for (const name of ["ME", "RBF", "MLP"]) {
    assert.ok(result.models[name].training.mae < 1, name);
    assert.ok(result.models[name].testing.mae > 1, name);
  }
  assert.match(ruld(["hme", "evaluate", spec, line]), /40 training rows, 10 test rows[^]*\nHME [^]*\nMLP /);
  assert.match(refusal(["evaluate", spec, line, "--test-where", "x > 99"]), /left for testing/);
});

const trips = shared("data/bmw_i3");
test("the example fits a real car, and holds on another trip", { skip: !trips || sanitized }, () => {
  const [slow, fast] = readdirSync(trips).sort().map((name) => join(trips, name));
  const spec = join(root, "conf/hme/electric-car.json");
  const { models } = JSON.parse(ruld(["hme", "evaluate", spec, slow, "--test", fast, "--encoding", "latin1", "--json"]));
  assert.ok(models.HME.testing.mae < Math.min(1, models.MLP.testing.mae, models.ME.testing.mae));
});
