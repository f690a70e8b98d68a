// What the accuracy benchmarks share: training and scoring runs, a few at a time, and their summary.
import { execFile } from "node:child_process";
import { cpus } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { binary, scratch, shared } from "../system/harness.mjs";

export const seeds = Array.from({ length: Number(process.env.RUNS || 3) }, (_, i) => i + 1);

export function data(path) {
  const found = shared(`data/${path}`);
  if (found) return found;
  console.error(`data/${path} is missing: set RULD_SHARED to the directory that holds data/`);
  process.exit(1);
}

let idle = Number(process.env.JOBS || cpus().length);
const waiting = [];

const run = async (args) => (await promisify(execFile)(binary, args)).stdout;

/** Waits for a free core, and returns the model's path. */
export async function train(path, seed, options) {
  if (idle-- <= 0) await new Promise((resolve) => waiting.push(resolve));
  const out = join(scratch(), "model");
  await run(["train", path, "--out", out, "--seed", `${seed}`, "--threads", "1", ...options]);
  idle++;
  waiting.shift()?.();
  return out;
}

export async function evaluate(model, path, options) {
  return JSON.parse(await run(["evaluate", model, path, "--json", ...options]));
}

/** Scores a model on a C-MAPSS test set, or on a changed copy of it. */
export function evaluateTest(model, set, path = data(`cmapss/test_${set}.txt`), options = []) {
  return evaluate(model, path, ["--truth", data(`cmapss/RUL_${set}.txt`), ...options]);
}

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

export function deviation(values) {
  const middle = mean(values);
  return Math.sqrt(values.reduce((sum, value) => sum + (value - middle) ** 2, 0) / Math.max(values.length - 1, 1));
}

export const summary = (values, digits = 2) => `${mean(values).toFixed(digits)} ± ${deviation(values).toFixed(digits)}`;

export function printTable(header, rows) {
  for (const row of [header, header.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
  console.log();
}
