// The main job at full size: on NASA's FD002 where it is at hand, and on a simulated fleet always.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertServes, deploy, groupBy, inPieces, NASA_SENSORS, predict, simulated, toCsv } from "./fixture.mjs";
import { Daemon, eventually, parseCsv, ruld, sanitized, scratch, shared } from "./harness.mjs";

const CSV = { "content-type": "text/csv" };
const nasa = (name) => shared(`data/cmapss/${name}_FD002.txt`);
const needsNasa = { skip: sanitized ? "too slow under the sanitizers" : !nasa("train") && "FD002 is not at hand" };

function nasaRows(name) {
  return readFileSync(nasa(name), "utf8").trim().split("\n").map((line) => {
    const [asset, cycle, , , , ...values] = line.trim().split(/\s+/);
    return { asset, cycle: Number(cycle), ...Object.fromEntries(NASA_SENSORS.map((sensor, i) => [sensor, Number(values[i])])) };
  });
}

const interleaved = (rows) => [...rows].sort((a, b) => a.cycle - b.cycle);
const testRmse = (model) => JSON.parse(ruld(["evaluate", model, nasa("test"), "--truth", nasa("RUL"), "--json"])).model.last.rmse;

async function streamKillAndResend(t, model, rows, offline) {
  const pieces = inPieces(interleaved(rows), Math.ceil(rows.length / 100));
  const unbroken = await Daemon.start(t);
  await deploy(unbroken, "f", model);
  for (const piece of pieces) await unbroken.post("/v1/fleets/f/readings", piece);
  await assertServes(unbroken, "f", offline);

  const daemon = await Daemon.start(t);
  await deploy(daemon, "f", model);
  const acknowledged = [];
  const sender = (async () => {
    for (const piece of pieces) {
      await daemon.post("/v1/fleets/f/readings", toCsv(piece), CSV);
      if (acknowledged.push(piece) === 50) setTimeout(() => daemon.process.kill("SIGKILL"), 2);
    }
  })();
  await assert.rejects(sender, /fetch failed|terminated/);
  await daemon.kill();
  await daemon.launch();

  const kept = new Map(parseCsv(await daemon.get("/v1/fleets/f/readings")).map((row) => [`${row.asset} ${row.cycle}`, row]));
  for (const { asset, cycle, ...values } of acknowledged.flat())
    for (const [sensor, value] of Object.entries(values))
      assert.equal(Math.fround(kept.get(`${asset} ${cycle}`)?.[sensor]), Math.fround(value));

  let duplicates = 0;
  for (const piece of pieces) duplicates += (await daemon.post("/v1/fleets/f/readings", toCsv(piece), CSV)).duplicates;
  assert.equal(duplicates, kept.size);
  await assertServes(daemon, "f", offline);
  assert.equal(parseCsv(await daemon.get("/v1/fleets/f/readings")).length, rows.length);

  const { gate, regime } = await daemon.get(`/v1/fleets/f/assets/${offline[0].asset}/explanation`);
  assert.ok(Math.abs(gate.reduce((a, b) => a + b) - 1) < 1e-4);
  assert.deepEqual([regime, gate.indexOf(Math.max(...gate))], [Number(offline[0].regime), regime]);
}

test("a simulated fleet is served as predicted offline, also across a kill", async (t) => {
  const { model, history } = simulated();
  await streamKillAndResend(t, model, history, predict(model, history));
});

let offlineRmse;

test("FD002 trains to the paper's best, and is served as predicted offline, also across a kill", needsNasa, async (t) => {
  const model = join(scratch(), "model");
  ruld(["train", nasa("train"), "--cap", "130", "--out", model]);
  offlineRmse = testRmse(model);
  t.diagnostic(`test RMSE ${offlineRmse}`);
  assert.ok(offlineRmse <= 12.49);
  const rows = nasaRows("test");
  assert.equal(rows.length, 33991);
  await streamKillAndResend(t, model, rows, predict(model, nasa("test")));
});

const isHeldOut = (asset) => createHash("sha256").update(`0 0 ${asset}`).digest().readUInt16BE() < 0.15 * 0x10000;

async function assertTimelyWarnings(t, daemon, lives) {
  for (const rows of groupBy(interleaved(lives.flat()), "cycle").values()) await daemon.post("/v1/fleets/unseen/readings", rows);
  const { alarms } = await daemon.get("/v1/alarms?fleet=unseen&kind=rul&state=all");
  const byAsset = groupBy(alarms, "asset");
  assert.equal(alarms.length, byAsset.size, "no engine's alarm is raised twice");
  const warnings = lives.map((rows) => rows.length - byAsset.get(rows[0].asset)?.[0].cycle);
  t.diagnostic(`${lives.length} engines were warned ${Math.min(...warnings)} to ${Math.max(...warnings)} cycles ahead`);
  assert.ok(warnings.filter((cycles) => cycles >= 15).length >= 0.98 * lives.length);
  assert.ok(warnings.filter((cycles) => cycles > 100).length <= 0.02 * lives.length);
}

test("an empty daemon learns FD002 as well as offline training, and warns of unseen failures in time", needsNasa, async (t) => {
  const daemon = await Daemon.start(t);
  const lives = [...groupBy(nasaRows("train"), "asset").values()];
  await daemon.put("/v1/fleets/f", { clock: "cycle", sensors: NASA_SENSORS });
  await daemon.post("/v1/fleets/f/readings", toCsv(lives.flat()), CSV);
  await daemon.post("/v1/fleets/f/events", lives.map((rows) => ({ asset: rows[0].asset, kind: "failure", cycle: rows.length })));
  const { id } = await daemon.post("/v1/fleets/f/trainings", { cap: 130 });
  const training = await eventually(async () => {
    const state = await daemon.get(`/v1/fleets/f/trainings/${id}`);
    return state.finished && state;
  }, "the training", 900);
  assert.equal(training.state, "done", training.error);
  await daemon.post(`/v1/fleets/f/models/${training.model}/activate`);

  await daemon.post("/v1/fleets/f/readings", toCsv(interleaved(nasaRows("test")).map((row) => ({ ...row, asset: `t${row.asset}` }))), CSV);
  const truth = readFileSync(nasa("RUL"), "utf8").trim().split(/\s+/);
  const { assets } = await daemon.get("/v1/fleets/f/assets?search=t");
  assert.equal(assets.length, truth.length);
  const squares = assets.map(({ asset, rul }) => (rul - Math.min(130, truth[asset.slice(1) - 1])) ** 2);
  const rmse = Math.sqrt(squares.reduce((a, b) => a + b) / squares.length);
  t.diagnostic(`test RMSE ${rmse}, and ${offlineRmse} offline`);
  assert.ok(Math.abs(rmse - offlineRmse) <= 0.5);

  const model = join(scratch(), "model");
  writeFileSync(model, Buffer.from(await (await fetch(`${daemon.url}/v1/fleets/f/models/1/file`)).arrayBuffer()));
  await deploy(daemon, "unseen", model);
  const unseen = lives.filter((rows) => isHeldOut(rows[0].asset));
  assert.equal(unseen.length, training.lives.held_out);
  await assertTimelyWarnings(t, daemon, unseen);
});
