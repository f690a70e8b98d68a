// `make bench`: ruld beside its peers, on the same work in one run. Arguments choose parts.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { NASA_SENSORS } from "../system/fixture.mjs";
import { file, ruld, scratch, shared } from "../system/harness.mjs";
import { benchGrowth } from "./growth.mjs";
import { benchModel } from "./model.mjs";
import { benchIngest, benchReads, benchScale } from "./serving.mjs";

const [trainFile, testFile] = ["train", "test"].map((name) => shared(`data/cmapss/${name}_FD002.txt`));
assert.ok(trainFile && testFile, "The benchmark needs NASA's FD002 in ../shared/data/cmapss, or under $RULD_SHARED.");

function train(...options) {
  const path = join(scratch(), "model");
  ruld(["train", trainFile, "--cap", "130", "--out", path, ...options]);
  return path;
}

const figure = (value) => (value === undefined ? "" : Number(value.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 6 }));

function printTable(header, rows) {
  console.log(["", header, header.map(() => "---"), ...rows].map((cells) => cells && `| ${cells.join(" | ")} |`).join("\n"));
}

function targetOf({ ours, ratio, target, least, most }) {
  const goals = [[target, `${figure(target)}x`, ratio >= target], [least, `at least ${figure(least)}`, ours >= least], [most, `under ${figure(most)}`, ours < most]];
  const [, text, met] = goals.find(([value]) => value) ?? [];
  return text ? `${text}: ${met ? "met" : "**missed**"}` : "";
}

function printRatios(rows) {
  printTable(
    ["Work", "ruld", "Beside", "Ratio", "Target"],
    rows.map((row) => [row.work, `${figure(row.ours)} ${row.unit}`, row.peerName ? `${row.peerName} ${figure(row.peer)}` : "", figure(row.ratio), targetOf(row)]),
  );
}

const samples = readFileSync(testFile, "utf8").trim().split("\n").map((line) => line.trim().split(/\s+/).slice(5));
const inputs = { model: process.env.MODEL ?? train(), values: file("values.csv", [NASA_SENSORS, ...samples].join("\n")) };

const parts = {
  ingest: async () => printRatios(await benchIngest(inputs)),
  reads: async () => printRatios(await benchReads(inputs)),
  scale: async () => printRatios(await benchScale(inputs)),
  async model() {
    const models = { default: inputs.model, paper: train("--preset", "paper", "--epochs", "2") };
    const { rows, agreement, sgemmShare, sgemmFlops } = await benchModel({ python: process.env.PYTHON, models, trainFile, testFile });
    printRatios(rows);
    printTable(
      ["Preset", "Furthest from ONNX Runtime, cycles", `Share of sgemm's ${figure(sgemmFlops / 1e9)} GFLOP/s`],
      Object.keys(models).map((preset) => [preset, figure(agreement[preset]), `${figure(100 * sgemmShare[preset])}%`]),
    );
  },
  async growth() {
    const rows = await benchGrowth(inputs);
    printTable(["Work", "Seconds", "At ten times the size", "Longest wait meanwhile, ms"], rows.map((row) => [row.work, ...[row.usual, row.tenfold, row.stall].map(figure)]));
  },
};

console.log(`${ruld(["--version"]).split("\n")[0]} on ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[name]();
