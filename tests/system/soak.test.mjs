// kill -9 at random moments under mixed load. `make soak` runs it at length.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertServes, deploy, groupBy, predict, simulated, toCsv } from "./fixture.mjs";
import { background, binary, Daemon, eventually, file, ruld, sanitized, scratch } from "./harness.mjs";
import { seeded } from "./random.mjs";

const KILLS = Number(process.env.KILLS ?? (sanitized ? 4 : 12));
const F = "/v1/fleets/f";
const fixture = simulated();
const lives = [...groupBy(fixture.history, "asset").values()];
const ASSETS = 20;

/** Step `cycle` of every asset, each going through the simulated lives in turn. */
function step(cycle) {
  const rows = [];
  const events = [];
  for (let number = 0; number < ASSETS; number++) {
    let [index, age] = [number, cycle];
    while (age > lives[index % lives.length].length) age -= lives[index++ % lives.length].length;
    const life = lives[index % lives.length];
    rows.push({ ...life[age - 1], asset: `m${number}`, cycle });
    if (age === 1 && cycle > 1) events.push({ asset: `m${number}`, kind: "failure", cycle: cycle - 1 });
  }
  return { rows, events };
}

// Rows this wide fill the journal, and so keep it being sealed.
const WIDE = Array.from({ length: 1000 }, (_, i) => `s${i}`);
const BULK_ASSETS = 300;
const bulk = (cycle) => Array.from({ length: BULK_ASSETS }, (_, i) => ({ asset: `b${i}`, cycle, s0: i, s999: cycle }));

test(`nothing acknowledged is lost in ${KILLS} kills`, async (t) => {
  const random = seeded(Number(process.env.SEED ?? 1));
  const daemon = await Daemon.start(t);
  await deploy(daemon, "f", fixture.model);
  await deploy(daemon, "f", fixture.weakModel, false);
  await daemon.put("/v1/fleets/bulk", { clock: "cycle", sensors: WIDE });
  const done = { steps: 0, bulk: 0 };
  const nextStep = async () => {
    const { rows, events } = step(done.steps + 1);
    await daemon.post(`${F}/readings`, rows);
    if (events.length) await daemon.post(`${F}/events`, events);
    done.steps++;
  };
  const nextBulk = async () => {
    await daemon.post("/v1/fleets/bulk/readings", bulk(done.bulk + 1));
    done.bulk++;
  };
  const loads = [
    [nextStep, 10],
    [nextBulk, 250],
    [() => daemon.request("POST", `${F}/trainings`, { epochs: 1, members: 1 }), 300],
    [() => daemon.post(`${F}/models/${random() < 0.5 ? 1 : 2}/activate`), 400],
  ];
  const integrity = (path) => ruld([path, "PRAGMA integrity_check"], { program: "sqlite3" });

  for (let kill = 0; kill < KILLS; kill++) {
    const running = loads.map(async ([load, pause]) => {
      for (;;) await load().then(() => sleep(pause * random()));
    });
    const ended = Promise.allSettled(running);
    const copy = join(scratch(), "backup.db");
    const backup = kill % Math.ceil(KILLS / 10) === 0 && background(binary, ["backup", "--data", daemon.data, copy]);
    await sleep(50 + 900 * random());
    await daemon.kill();
    for (const { reason } of await ended) assert.match(reason.message, /fetch failed|terminated/);
    await daemon.launch();
    if (!backup) continue;
    assert.deepEqual(await backup.ended, [0, null], backup.log);
    assert.equal(integrity(copy), "ok\n");
    rmSync(copy);
  }
  // Only what was under way at the last kill is sent again; all before it must be there by itself.
  await nextStep();
  await nextBulk();
  t.diagnostic(`${done.steps * ASSETS + done.bulk * BULK_ASSETS} readings were acknowledged`);

  const all = Array.from({ length: done.steps }, (_, i) => step(i + 1));
  const rows = all.flatMap((each) => each.rows);
  const exported = (fleet) => daemon.get(`/v1/fleets/${fleet}/readings?format=json`);
  const canonical = (list) => list.map((row) => Object.keys(row).sort().map((key) => (key === "asset" ? row[key] : Math.fround(row[key]))).join()).sort();
  assert.deepEqual(canonical(await exported("f")), canonical(rows));
  assert.deepEqual(canonical(await exported("bulk")), canonical(Array.from({ length: done.bulk }, (_, i) => bulk(i + 1)).flat()));

  const { model } = await eventually(async () => {
    const fleet = await daemon.get(F);
    return !fleet.rebuilding && fleet;
  }, "the rebuild");
  const source = file("rows.csv", toCsv(rows, Object.keys(rows[0])));
  await assertServes(daemon, "f", predict([fixture.model, fixture.weakModel][model - 1], source, { events: all.flatMap((each) => each.events) }));
  await daemon.stop();
  const database = join(daemon.data, "ruld.db");
  assert.equal(integrity(database), "ok\n");
  assert.ok(sanitized || ruld([database, "SELECT count(*) FROM chunks"], { program: "sqlite3" }) > 0, "the journal was sealed");
});
