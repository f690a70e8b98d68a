// Simulated fleets with quickly trained models, and ways to hold a daemon to offline predictions.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { file, parseCsv, ruld, trainer } from "./harness.mjs";

export const NASA_SENSORS = "T2 T24 T30 T50 P2 P15 P30 Nf Nc epr Ps30 phi NRf NRc BPR farB htBleed Nf_dmd PCNfR_dmd W31 W32".split(" ");

const numeric = (row) =>
  Object.fromEntries(
    Object.entries(row).map(([key, text]) => [key, ["asset", "time", "kind"].includes(key) ? text : Number(text)]),
  );

export const readRows = (path) => parseCsv(readFileSync(path, "utf8")).map(numeric);

/** Made once for each build, and shared by the test files. `clock` is "cycle" or "time". */
export function simulated(clock = "cycle", seed = 1) {
  const cache = join(dirname(trainer), "fixtures");
  const home = join(cache, `${clock}-${seed}-${statSync(trainer).mtimeMs}`);
  if (!existsSync(home)) {
    mkdirSync(cache, { recursive: true });
    const work = mkdtempSync(join(cache, "partial-"));
    const run = (...args) => ruld(args, { program: trainer, cwd: work });
    const simulate = (folder, ...options) =>
      run("simulate", folder, "--life", "100", ...options, ...(clock === "time" ? ["--step-seconds", "3600"] : []));
    const train = (folder, ...options) =>
      run("train", `${folder}/train.csv`, "--events", `${folder}/events.csv`, "--cap", "60", ...options);
    simulate(".", "--seed", String(seed), "--assets", "60");
    train(".", "--out", "a.model", "--epochs", "25");
    // The weak model learns from a fleet whose sensors show no wear.
    simulate("blind", "--seed", "99", "--drift", "none");
    train("blind", "--out", "b.model", "--epochs", "2", "--members", "2");
    if (existsSync(home)) rmSync(work, { recursive: true });
    else renameSync(work, home);
  }
  const path = (name) => join(home, name);
  const settings = JSON.parse(readFileSync(path("settings.json")));
  return {
    path,
    settings,
    sensors: settings.sensors,
    model: path("a.model"),
    weakModel: path("b.model"),
    history: readRows(path("train.csv")),
    events: readRows(path("events.csv")),
    running: readRows(path("test.csv")),
  };
}

export function toCsv(rows, columns = [...new Set(rows.flatMap(Object.keys))]) {
  const cell = (value) => (value === null ? "Bad" : (value ?? ""));
  return [columns, ...rows.map((row) => columns.map((name) => cell(row[name])))].map((row) => `${row.join(",")}\n`).join("");
}

export function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) groups.get(row[key])?.push(row) ?? groups.set(row[key], [row]);
  return groups;
}

export const inPieces = (items, size) =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));

/** The rows of the first few assets that ran to failure, an array for each. */
export function failedLives(fixture, count) {
  const lives = groupBy(fixture.history, "asset");
  return fixture.events.filter((event) => event.kind === "failure").slice(0, count).map((event) => lives.get(event.asset));
}

/** `ruld predict` on a file, or on rows. */
export function predict(model, source, { events, last = true } = {}) {
  const args = ["predict", model, typeof source === "string" ? source : file("rows.csv", toCsv(source))];
  if (events?.length) args.push("--events", file("events.csv", toCsv(events)));
  return parseCsv(ruld(last ? [...args, "--last"] : args, { program: trainer }));
}

export function deploy(daemon, fleet, model, activate = true) {
  return daemon.post(`/v1/fleets/${fleet}/models?activate=${activate}`, readFileSync(model));
}

export function assertSame(served, offline) {
  for (const key of ["rul", "lower", "upper"]) {
    const same = offline[key] === "" ? served[key] === null : Math.abs((served[key] ?? NaN) - offline[key]) <= 0.01;
    assert.ok(same, `${key}: served ${JSON.stringify(served)}, offline ${JSON.stringify(offline)}`);
  }
}

/** Every asset's served prediction equals its last offline one. */
export async function assertServes(daemon, fleet, offline) {
  assert.ok(offline.length > 0);
  for (const [asset, rows] of groupBy(offline, "asset"))
    assertSame(await daemon.get(`/v1/fleets/${fleet}/assets/${asset}/rul`), rows.at(-1));
}

/** The request must be refused with that status, and a detail that matches. */
export async function assertRefused(answer, status, detail) {
  const response = await answer;
  assert.equal(response.status, status, JSON.stringify(response.body));
  assert.match(response.body.detail, detail);
}
