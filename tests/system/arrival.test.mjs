// A prediction is a function of what is stored: however readings and events arrive, it ends the same.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertSame, assertServes, deploy, failedLives, predict, simulated, toCsv } from "./fixture.mjs";
import { Daemon, sanitized } from "./harness.mjs";
import { seeded, shuffled } from "./random.mjs";

const HOUR_MS = 3600000;
const START_MS = Date.UTC(2024, 0, 1);
const SEEDS = Number(process.env.SEEDS ?? (sanitized ? 2 : 4));

/** Assets with several lives each, long enough for checkpoints, with gaps and bad values. */
function plant(fixture, clock, random) {
  const lives = failedLives(fixture, 12);
  const rows = [];
  const events = [];
  for (let number = 0; number < 3; number++) {
    const asset = `m${number}`;
    let step = 0;
    const at = (offset) =>
      clock === "cycle" ? { cycle: step } : { time: new Date(START_MS + (step + offset) * HOUR_MS).toISOString() };
    for (let life = 0; life < 4; life++) {
      for (const source of lives[4 * number + life].slice(0, life === 3 ? -10 - 20 * number : undefined)) {
        step++;
        for (const offset of clock === "cycle" ? [0] : [0.1, 0.6]) {
          if (random() < 0.05) continue;
          const values = fixture.sensors.map((name) => [name, random() < 0.02 ? null : source[name] + (offset > 0.5) / 64]);
          rows.push({ asset, ...at(offset), ...Object.fromEntries(values) });
        }
      }
      if (life < 3) events.push({ asset, ...at(0.3), kind: random() < 0.7 ? "failure" : "replacement" });
    }
  }
  return { rows, events };
}

/** Splits some rows in two by sensor, and repeats others. */
function fragment(rows, sensors, random) {
  const without = (row, names) => Object.fromEntries(Object.entries(row).filter(([key]) => !names.includes(key)));
  return rows.flatMap((row) => {
    const cut = 1 + Math.floor(random() * (sensors.length - 1));
    if (random() < 0.2) return [without(row, sensors.slice(cut)), without(row, sensors.slice(0, cut))];
    return random() < 0.1 ? [row, row] : [row];
  });
}

function toLine({ asset, cycle, time, ...values }) {
  const fields = Object.entries(values).map(([name, value]) => `${name}=${value ?? '"Bad"'}`);
  return cycle ? `f,asset=${asset} cycle=${cycle}i,${fields}` : `f,asset=${asset} ${fields} ${Date.parse(time)}`;
}

const SENDERS = [
  (daemon, rows) => daemon.post("/v1/fleets/f/readings", rows),
  (daemon, rows) => daemon.post("/v1/fleets/f/readings", rows.map((row) => JSON.stringify(row)).join("\n")),
  (daemon, rows) => daemon.post("/v1/fleets/f/readings", toCsv(rows), { "content-type": "text/csv" }),
  (daemon, rows) => daemon.post("/write?precision=ms", rows.map(toLine).join("\n")),
];

/** Even seeds shuffle everything. Odd ones keep the order but for delays, which leaves more to live stepping. */
function schedule(rows, seed, random) {
  if (seed % 2 === 0) return shuffled(rows, random);
  const moment = (row) => row.cycle ?? (Date.parse(row.time) - START_MS) / HOUR_MS;
  const delay = () => (random() < 0.01 ? 400 * random() : random() < 0.05 ? 3 * random() : 0);
  return rows.map((row) => [moment(row) + delay(), row]).sort((a, b) => a[0] - b[0]).map(([, row]) => row);
}

for (const clock of ["cycle", "time"]) {
  for (let seed = 0; seed < SEEDS; seed++) {
    test(`any order of arrival ends at the offline predictions (${clock} clock, seed ${seed})`, async (t) => {
      const fixture = simulated(clock);
      const random = seeded(seed);
      const { rows, events } = plant(fixture, clock, random);
      const daemon = await Daemon.start(t);
      await daemon.put("/v1/fleets/f", fixture.settings);

      const actions = [];
      for (const queue = schedule(fragment(rows, fixture.sensors, random), seed, random); queue.length; ) {
        const piece = queue.splice(0, 1 + Math.floor(random() ** 3 * 120));
        const send = SENDERS[Math.floor(random() * SENDERS.length)];
        actions.push(() => send(daemon, piece));
      }
      const insert = (action, share = 1) => actions.splice(Math.floor(random() * share * actions.length), 0, action);
      for (const event of [...events, events[0]]) insert(() => daemon.post("/v1/fleets/f/events", event));
      insert(() => deploy(daemon, "f", fixture.model), 0.5);
      while (actions.length) {
        await Promise.all(actions.splice(0, 1 + Math.floor(random() * 4)).map((action) => action()));
        if (random() < 0.06) {
          await (random() < 0.5 ? daemon.kill() : daemon.stop());
          await daemon.launch();
        }
      }

      const offline = predict(fixture.model, rows, { events, last: false });
      await assertServes(daemon, "f", offline);
      const { points } = await daemon.get("/v1/fleets/f/assets/m0/history?predictions=replayed");
      const steps = offline.filter((row) => row.asset === "m0");
      assert.equal(points.length, steps.length);
      points.forEach((point, i) => assertSame(point, steps[i]));
      assert.equal((await daemon.get("/v1/fleets/f/events")).total, events.length);
      assert.equal((await daemon.get("/v1/rejections")).total, 0);
      await daemon.kill();
      await daemon.launch();
      await assertServes(daemon, "f", offline);
    });
  }
}
