// Runs, events, readings set aside and sensor health, as an asset's status and RUL show them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRefused, assertSame, deploy, failedLives, predict, simulated } from "./fixture.mjs";
import { Daemon, eventually, parseCsv } from "./harness.mjs";

const F = "/v1/fleets/f";
const cycles = simulated();
const named = (rows, more = () => ({})) => rows.map((row, i) => ({ ...row, asset: "a", ...more(row, i) }));
const [first, second] = failedLives(cycles, 2).map((rows) => named(rows));
const young = second.slice(0, 30);
const failure = { asset: "a", kind: "failure", cycle: first.length };
const rul = (daemon) => daemon.get(`${F}/assets/a/rul`);
const assertLike = async (daemon, rows, model = cycles.model) => assertSame(await rul(daemon), predict(model, rows)[0]);

async function serving(t, model = cycles.model) {
  const daemon = await Daemon.start(t);
  await deploy(daemon, "f", model);
  return daemon;
}

for (const met of [0, 40]) {
  for (const eventFirst of [true, false]) {
    test(`a restarted counter overwrites nothing (met at cycle ${met + 1}, event ${eventFirst ? "before" : "after"})`, async (t) => {
      const daemon = await serving(t);
      await daemon.post(`${F}/readings`, first.slice(met));
      if (eventFirst) await daemon.post(`${F}/events`, failure);
      for (const row of second.slice(0, 3)) await daemon.post(`${F}/readings`, row);
      if (!eventFirst) await daemon.post(`${F}/events`, failure);
      for (const row of second.slice(3, 50)) await daemon.post(`${F}/readings`, row);
      await daemon.kill();
      await daemon.launch();
      assert.equal((await daemon.post(`${F}/readings`, first.slice(met))).duplicates, first.length - met);

      await assertLike(daemon, second.slice(met && !eventFirst ? 3 : 0, 50));
      const { lives } = await daemon.get(`${F}/assets/a/lives`);
      assert.deepEqual(lives.map((life) => [life.last.run, life.last.cycle, life.ended_by]), [[0, first.length, "failure"], [1, 50, null]]);
    });
  }
}

test("older history that arrives later is no restart", async (t) => {
  const daemon = await serving(t);
  await daemon.post(`${F}/readings`, first.slice(40));
  for (const row of first.slice(0, 40)) await daemon.post(`${F}/readings`, row);
  await assertLike(daemon, first);
});

test("a value sent again replaces the stored one", async (t) => {
  const daemon = await serving(t);
  const [sensor] = cycles.sensors;
  await daemon.post(`${F}/readings`, young);
  await daemon.post(`${F}/readings`, { asset: "a", cycle: 28, [sensor]: young[0][sensor] });
  await daemon.post(`${F}/readings`, { asset: "a", cycle: 1, run: 0, [sensor]: null });
  await assertLike(daemon, named(young, (row) => ({ 1: { [sensor]: null }, 28: { [sensor]: young[0][sensor] } })[row.cycle]));
});

test("events end lives, also when entered late, corrected or deleted", async (t) => {
  const daemon = await serving(t);
  await daemon.post(`${F}/readings`, first);
  await daemon.post(`${F}/events`, [{ ...failure, id: "WO 1/2" }, { ...failure, kind: "replacement", id: "r" }]);
  const ended = await rul(daemon);
  assert.deepEqual([ended.status, ended.rul], ["ended", null]);
  const event = `${F}/events/${encodeURIComponent("WO 1/2")}`;
  await daemon.call("DELETE", event);
  const renewed = await rul(daemon);
  assert.deepEqual([renewed.status, renewed.rul], ["warming_up", null]);
  await daemon.call("DELETE", `${F}/events/r`);
  await assertLike(daemon, first);

  await daemon.post(`${F}/readings`, named(young, (row) => ({ cycle: row.cycle + first.length })));
  await daemon.post(`${F}/events`, { ...failure, cycle: 20, id: "WO 1/2" });
  await daemon.put(event, failure);
  await assertLike(daemon, young);
  assert.equal((await daemon.post(`${F}/events`, { ...failure, id: "WO 1/2" })).duplicates, 1);
  assert.deepEqual((await daemon.get(`${F}/events?asset=a&kind=failure`)).events, [await daemon.get(event)]);
  await assertRefused(daemon.request("POST", `${F}/events`, [failure, { asset: "a", kind: "broke", cycle: 1 }]), 400, /row 2.*kind/);
});

test("a wild jump is set aside, blocks nothing, and can be released or continued", async (t) => {
  const daemon = await serving(t);
  await daemon.post(`${F}/readings`, [...young.slice(0, 10), { ...young[10], cycle: 65535 }]);
  for (const row of young.slice(10)) await daemon.post(`${F}/readings`, row);
  await assertLike(daemon, young);
  const { total, readings } = await daemon.get(`${F}/set-aside`);
  assert.deepEqual([total, readings[0].reason, readings[0].cycle], [1, "jump", 65535]);

  for (const cycle of [5000, 5001, 5002]) {
    assert.equal((await rul(daemon)).cycle, 30);
    await daemon.post(`${F}/readings`, { ...young[0], cycle });
  }
  assert.equal((await rul(daemon)).cycle, 5002);
  await daemon.post(`${F}/set-aside/release?asset=a&from=65535`);
  assert.equal((await rul(daemon)).cycle, 65535);
  assert.equal((await daemon.call("DELETE", `${F}/readings?asset=a&from=31`)).deleted, 4);
  await assertLike(daemon, young);
});

test("an event with a mistyped cycle does not end a running life, and an age counts at once", async (t) => {
  const daemon = await serving(t);
  await daemon.post(`${F}/readings`, young);
  await daemon.post(`${F}/events`, { ...failure, cycle: 30000 });
  await assertLike(daemon, young);
  await daemon.post(`${F}/events`, { asset: "a", kind: "age", age: 70, cycle: 30 });
  assert.equal((await rul(daemon)).age, 70);
});

test("missing, stuck and impossible sensors are named, and are not taken for wear", async (t) => {
  const daemon = await serving(t);
  const [gone, flat, wild] = cycles.sensors;
  await daemon.call("PATCH", F, { limits: { [wild]: [null, 1e6] }, stuck_steps: { [flat]: 2 } });
  await daemon.post(`${F}/readings`, young.slice(0, -1));
  assert.equal((await rul(daemon)).status, "ok");
  await daemon.post(`${F}/readings`, { ...young[29], [gone]: null, [flat]: young[28][flat], [wild]: 1e7 });
  const served = await rul(daemon);
  assert.equal(served.status, "degraded");
  assert.deepEqual(served.faults, [{ sensor: gone, fault: "missing" }, { sensor: flat, fault: "stuck" }, { sensor: wild, fault: "impossible" }]);
  await assertLike(daemon, named(young, (row) => row.cycle === 30 && { [gone]: null, [flat]: null, [wild]: null }));

  await daemon.post(`${F}/readings`, { ...second[30], [gone]: 3e38 });
  const beyond = await rul(daemon);
  assert.deepEqual([beyond.status, beyond.faults], ["out_of_range", []]);
  await daemon.call("PATCH", F, { stale_seconds: 0.01 });
  await eventually(async () => (await rul(daemon)).status === "stale", "the asset to go stale");
});

test("on a time clock, off hours do not count, age can be given, and misdated readings do no harm", async (t) => {
  const hours = simulated("time");
  const daemon = await serving(t, hours.model);
  const [sensor] = hours.sensors;
  await daemon.call("PATCH", F, { off: { sensor, below: -100 } });
  const hour = (n) => new Date((Math.floor(Date.now() / 3.6e6) + n) * 3.6e6).toISOString();
  const life = named(failedLives(hours, 1)[0].slice(0, 20), (row, i) => ({ time: hour(i - 60) }));
  await daemon.post(`${F}/readings`, life);
  const unknown = await rul(daemon);
  assert.deepEqual([unknown.status, unknown.age, unknown.unit], ["stale", null, "hours"]);
  await daemon.post(`${F}/readings`, { ...life[0], time: "2000-01-01T00:00:00Z" });
  assert.deepEqual(await rul(daemon), { ...unknown, life: unknown.life + 1 });
  await daemon.call("DELETE", `${F}/readings?asset=a&to=2001-01-01T00:00:00Z`);
  await daemon.post(`${F}/events`, { asset: "a", kind: "age", age: 7 });
  const before = await rul(daemon);
  assert.equal(before.age, 26);

  await daemon.post(`${F}/readings`, [-40, -1].map((n) => ({ ...life[0], time: hour(n), [sensor]: -200 })));
  const off = await rul(daemon);
  assert.deepEqual([off.status, off.rul], ["off", before.rul]);
  assert.equal((await daemon.post(`${F}/readings`, { ...life[0], time: hour(24 * 365) })).set_aside, 1);
  await daemon.post(`${F}/readings`, { ...life[19], time: hour(0) });
  assert.equal((await rul(daemon)).age, 27);

  assert.equal((await daemon.get(`${F}/set-aside`)).readings[0].reason, "future");
  assert.equal(parseCsv(await daemon.get(`${F}/readings`)).length, 23);
  assert.equal((await daemon.post(`${F}/set-aside/release?asset=a`)).released, 1);
  assert.equal(parseCsv(await daemon.get(`${F}/readings`)).length, 24);
  await assertRefused(daemon.request("POST", `${F}/events`, { asset: "a", kind: "failure", time: hour(48) }), 400, /future/);
});

test("history keeps predictions as they were issued, and marks backfill", async (t) => {
  const daemon = await serving(t);
  await daemon.post(`${F}/readings`, young.slice(0, 20));
  for (const row of young.slice(20)) await daemon.post(`${F}/readings`, row);
  const { points } = await daemon.get(`${F}/assets/a/history`);
  const offline = predict(cycles.model, young, { last: false });
  points.forEach((point, i) => assertSame(point, offline[i]));
  assert.deepEqual(points.map((point) => point.backfill), young.map((row) => row.cycle < 20));

  await deploy(daemon, "f", cycles.weakModel);
  await daemon.post(`${F}/readings`, { asset: "a", cycle: 15, [cycles.sensors[0]]: null });
  const issued = ({ rul, model, issued }) => [rul, model, issued];
  assert.deepEqual((await daemon.get(`${F}/assets/a/history`)).points.map(issued), points.map(issued));
  const thinned = await daemon.get(`${F}/assets/a/history?from=3&to=29&points=8&life=current`);
  assert.deepEqual(thinned.points.map((point) => point.cycle), [3, 7, 11, 15, 19, 23, 27, 29]);
});

test("an explanation does not depend on where checkpoints lie", async (t) => {
  const daemon = await serving(t);
  const long = Array.from({ length: 1500 }, (_, i) => ({ ...young[i % 30], cycle: i + 1 }));
  await daemon.post(`${F}/readings`, long);
  for (let i = 0; i < long.length; i += 100) await daemon.post(`${F}/readings`, long.slice(i, i + 100).map((row) => ({ ...row, asset: "b" })));
  const [a, b] = await Promise.all(["a", "b"].map((asset) => daemon.get(`${F}/assets/${asset}/explanation`)));
  assertSame(a, predict(cycles.model, long)[0]);
  for (const sensor of a.sensors) assert.ok(Math.abs(sensor.contribution - b.sensors.find(({ name }) => name === sensor.name).contribution) < 0.01);
});

const runsOf = async (daemon) => (await daemon.get(`${F}/assets/a/lives`)).lives.map((life) => [life.first.run, life.first.cycle, life.last.cycle, life.ended_by]);

for (const [name, lost, before] of [
  ["no event", 1, []],
  ["an event just before the last reading", 6, [["events", { ...failure, cycle: first.length - 2 }]]],
  ["a wild jump set aside", 6, [["readings", { ...first[0], cycle: 65535 }], ["events", failure]]],
]) {
  test(`a restart whose first readings are lost overwrites nothing, with ${name}`, async (t) => {
    const daemon = await serving(t);
    await daemon.post(`${F}/readings`, first);
    for (const [route, body] of before) await daemon.post(`${F}/${route}`, body);
    for (const row of young.slice(lost)) await daemon.post(`${F}/readings`, row);
    assert.equal((await daemon.post(`${F}/readings`, first)).duplicates, first.length);
    await assertLike(daemon, young.slice(lost));
  });
}

test("a value that an earlier run also had is new when it comes alone, and a copy when that run is sent again", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put(F, { clock: "cycle", sensors: ["setpoint", "x"] });
  const pieces = (count, base) => Array.from({ length: count }, (_, i) => [{ setpoint: 5 }, { x: base + i }].map((values) => ({ asset: "a", cycle: i + 1, ...values }))).flat();
  await daemon.post(`${F}/readings`, pieces(40, 100));
  await daemon.post(`${F}/readings`, [pieces(1, 200)[1], ...pieces(20, 200)]);
  assert.equal((await daemon.post(`${F}/readings`, pieces(40, 100))).stored, 0);
  const rows = await daemon.get(`${F}/readings?format=json&run=1`);
  assert.deepEqual(rows.map((row) => [row.setpoint, row.x]), Array.from({ length: 20 }, (_, i) => [5, 200 + i]));
});

test("a stray reading at cycle 1 neither clears an alarm nor freezes the prediction", async (t) => {
  const daemon = await serving(t);
  for (const row of first.slice(0, -8)) await daemon.post(`${F}/readings`, row);
  const { alarm } = await rul(daemon);
  await daemon.post(`${F}/readings`, { asset: "a", cycle: 1, [cycles.sensors[0]]: 0.5 });
  assert.equal((await rul(daemon)).alarm.id, alarm.id);
  for (const row of first.slice(-8)) await daemon.post(`${F}/readings`, row);
  assert.equal((await rul(daemon)).cycle, first.length);
});

test("an event finds its run, at a fixed interval and when it lies past the last reading", async (t) => {
  const daemon = await serving(t);
  const end = (kind, cycle) => daemon.post(`${F}/events`, { asset: "a", kind, cycle });
  await daemon.post(`${F}/readings`, first.slice(0, 40));
  await end("replacement", 40);
  await daemon.post(`${F}/readings`, second.slice(0, 35));
  assert.equal((await end("replacement", 40)).duplicates, 1);
  await daemon.post(`${F}/readings`, second.slice(35, 39));
  await end("failure", 40);
  const [third, fourth] = failedLives(cycles, 4).slice(2).map((rows) => named(rows));
  await daemon.post(`${F}/readings`, [...third.slice(0, 30), ...fourth.slice(0, 5)]);
  await end("failure", 45);
  assert.deepEqual(await runsOf(daemon), [[0, 1, 40, "replacement"], [1, 1, 39, "failure"], [2, 1, 30, "failure"], [3, 1, 5, null]]);
});

test("after retention has emptied a run, the next life is a new run, and is kept", async (t) => {
  const daemon = await serving(t);
  const prune = () => daemon.call("PATCH", F, { retention: { lives_days: 1e-6, predictions_days: 1e-6 } });
  await daemon.post(`${F}/readings`, first);
  await daemon.post(`${F}/events`, { ...failure, kind: "replacement" });
  await eventually(async () => (await prune(), parseCsv(await daemon.get(`${F}/readings`)).length === 0), "the life to go");
  await daemon.kill();
  await daemon.launch();
  await daemon.post(`${F}/readings`, young);
  await eventually(async () => (await prune(), (await daemon.get(`${F}/assets/a/history`)).points.every((point) => point.rul === null)), "another round");
  assert.deepEqual(await runsOf(daemon), [[1, 1, 30, null]]);
});
