// Training in the daemon, the registry, and switching models under load.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { assertRefused, assertServes, deploy, groupBy, inPieces, predict, simulated, toCsv } from "./fixture.mjs";
import { Daemon, eventually, sanitized } from "./harness.mjs";

const F = "/v1/fleets/f";
const fixture = simulated();
const running = fixture.running.map((row) => ({ ...row, asset: `live-${row.asset}` }));

async function withHistory(t, settings = {}) {
  const daemon = await Daemon.start(t);
  await daemon.put(F, { ...fixture.settings, ...settings });
  await daemon.post(`${F}/events`, fixture.events);
  await daemon.post(`${F}/readings`, toCsv([...fixture.history, ...running]));
  return daemon;
}

function until(daemon, id, reached) {
  return eventually(async () => {
    const { status, body } = await daemon.request("GET", `${F}/trainings/${id}`);
    return status === 200 && reached(body) && body;
  }, `training ${id}`, 300);
}

const train = async (daemon, options) => until(daemon, (await daemon.post(`${F}/trainings`, options)).id, (state) => state.finished);

test("a fleet gets its first model, and a later one waits for promotion", async (t) => {
  const daemon = await withHistory(t);
  const { status, headers } = await daemon.request("POST", `${F}/trainings`, { epochs: 8, members: 2, cap: 55 });
  assert.deepEqual([status, headers.get("location")], [202, `${F}/trainings/1`]);
  const first = await until(daemon, 1, (state) => state.finished);
  assert.deepEqual([first.state, first.model, first.activated, first.error], ["done", 1, true, null]);
  assert.ok(first.curve.length >= 8 && first.curve.at(-1).training_loss < first.curve[0].training_loss);
  assert.ok(first.lives.censored > 0 && first.lives.held_out > 0);
  assert.equal(first.lives.failed + first.lives.censored + first.lives.held_out, groupBy([...fixture.history, ...running], "asset").size);

  const second = await train(daemon, { epochs: 1, members: 2 });
  assert.deepEqual([second.state, second.model, second.activated], ["done", 2, false]);
  const { active, models, decisions } = await daemon.get(`${F}/models`);
  assert.deepEqual([active, models.map((model) => model.cap)], [1, [55, 55]]);
  assert.deepEqual(decisions.map((decision) => [decision.action, decision.version]), [["left_candidate", 2], ["activated", 1]]);
  assert.equal((await daemon.get(`${F}/trainings`)).trainings.length, 2);
});

test("models are compared only on lives that neither trained on", async (t) => {
  // With these, an alarm's level does not depend on whether the first model had time to raise it.
  const daemon = await withHistory(t, { alarms: { persistence: 1, hysteresis: 0 } });
  await deploy(daemon, "f", fixture.weakModel);
  await deploy(daemon, "f", fixture.model, false);
  const seen = await daemon.get(`${F}/models/2/comparison`);
  assert.deepEqual([seen.verdict, seen.lives], ["too_few", 0]);

  const other = simulated("cycle", 2);
  const renamed = (rows) => rows.map((row) => ({ ...row, asset: `other-${row.asset}` }));
  await daemon.post(`${F}/events`, renamed(other.events));
  await daemon.post(`${F}/readings`, toCsv(renamed(other.history)));
  const { verdict, lives, scores, alarm_changes: preview } = await daemon.get(`${F}/models/2/comparison`);
  assert.deepEqual([verdict, lives], ["better", other.events.filter((event) => event.kind === "failure").length]);
  assert.ok(scores.candidate.all.rmse < Math.min(scores.active.all.rmse, scores.baseline.all.rmse));

  await daemon.post(`${F}/models/2/activate`);
  assert.equal(preview.assets.length, preview.total);
  for (const { asset, to } of preview.assets)
    await eventually(async () => ((await daemon.get(`${F}/assets/${asset}/rul`)).alarm?.level ?? "none") === to, `${asset} to be ${to}`);
});

test("new failures start a training, whose model is promoted if it is better", { skip: sanitized && "trains in full" }, async (t) => {
  const daemon = await withHistory(t);
  await deploy(daemon, "f", fixture.weakModel);
  const failures = fixture.events.filter((event) => event.kind === "failure").length;
  await daemon.call("PATCH", F, { retraining: { after_failures: failures + 2, promote: "if_better" } });
  const [a, b] = [...groupBy(running, "asset").values()].map((rows) => ({ asset: rows[0].asset, kind: "failure", cycle: rows.length + 30 }));
  await daemon.post(`${F}/events`, [a, b]);
  const training = await until(daemon, 1, (state) => state.finished);
  assert.deepEqual([training.trigger, training.verdict, training.activated], ["failures", "better", true], training.reason);
  assert.equal(training.failures, failures + 2);
  assert.match((await daemon.get(`${F}/models`)).decisions[0].reason, /better than the active model/);

  await daemon.call("PATCH", F, { retraining: { every_days: 1e-5 } });
  assert.equal((await until(daemon, 2, () => true)).trigger, "schedule");
});

test("a training that is cancelled, cut short or impossible leaves the active model alone", async (t) => {
  const daemon = await withHistory(t);
  await deploy(daemon, "f", fixture.model);
  const endless = { epochs: 10000 };
  await assertRefused(daemon.request("POST", `${F}/trainings`, { epoch: 1 }), 400, /epoch/);
  await daemon.post(`${F}/trainings`, endless);
  await assertRefused(daemon.request("POST", `${F}/trainings`, endless), 409, /already/);
  await until(daemon, 1, (state) => state.progress);
  await daemon.call("DELETE", `${F}/trainings/1`);
  assert.equal((await until(daemon, 1, (state) => state.finished)).state, "cancelled");

  for (const [id, end] of [[2, "kill"], [3, "stop"]]) {
    await daemon.post(`${F}/trainings`, endless);
    await until(daemon, id, (state) => state.progress);
    await daemon[end]();
    await daemon.launch();
    const { state, error } = await daemon.get(`${F}/trainings/${id}`);
    assert.equal(state, "failed");
    assert.match(error, /restarted|stopped/);
  }
  assert.deepEqual((await daemon.get(`${F}/models`)).models.length, 1);

  await daemon.call("DELETE", F);
  await daemon.put(F, fixture.settings);
  await daemon.post(`${F}/readings`, running);
  assert.match((await train(daemon)).error, /fail/);
});

test("promotion and rollback under load miss no reading, and leave no asset unanswered", async (t) => {
  const daemon = await Daemon.start(t);
  await deploy(daemon, "f", fixture.model);
  await deploy(daemon, "f", fixture.weakModel, false);
  await assertRefused(daemon.request("POST", `${F}/models/rollback`), 409, /before/);
  const file = await fetch(`${daemon.url}${F}/models/2/file`);
  assert.deepEqual(Buffer.from(await file.arrayBuffer()), readFileSync(fixture.weakModel));

  const rows = [0, 1, 2].flatMap((copy) => fixture.history.map((row) => ({ ...row, asset: `${row.asset}-${copy}` })));
  const pieces = inPieces(rows.sort((a, b) => a.cycle - b.cycle), 30);
  const sent = pieces.splice(0, pieces.length / 3).flat();
  await daemon.post(`${F}/readings`, toCsv(sent));
  for (const [action, model] of [["2/activate", fixture.weakModel], ["rollback", fixture.model]]) {
    let switching = true;
    const change = daemon.post(`${F}/models/${action}`).finally(() => (switching = false));
    for (let left = pieces.length / 2; switching && left > 0; left--) {
      const piece = pieces.shift();
      sent.push(...piece);
      await daemon.post(`${F}/readings`, piece);
      const served = await daemon.get(`${F}/assets/${piece[0].asset}/rul`);
      assert.ok(served.rul !== null && served.cycle >= piece[0].cycle);
    }
    await change;
    await eventually(async () => (await daemon.get(F)).rebuilding === 0, "the switch");
    await assertServes(daemon, "f", predict(model, sent));
  }
});
