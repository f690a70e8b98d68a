// Disks that stall, fill and fail; backups; retention; and systemd's side of the notify socket.
import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertRefused, assertServes, deploy, failedLives, groupBy, predict, simulated } from "./fixture.mjs";
import { attempt, background, Daemon, eventually, file, parseCsv, ruld, scratch, trainer } from "./harness.mjs";

const F = "/v1/fleets/f";
const fixture = simulated();
const [early, late] = [fixture.running.filter((row) => row.cycle <= 10), fixture.running.filter((row) => row.cycle > 10)];
const stored = async (daemon) => parseCsv(await daemon.get(`${F}/readings`)).length;

const preloaded = (faults) => ({ LD_PRELOAD: join(dirname(trainer), "faults.so"), RULD_FAULTS: faults, ASAN_OPTIONS: "verify_asan_link_order=0" });

async function withFaults(t, env = {}) {
  const faults = scratch();
  const daemon = await Daemon.start(t, { env: { ...preloaded(faults), ...env } });
  await deploy(daemon, "f", fixture.model);
  await daemon.post(`${F}/readings`, early);
  const fault = (name, on) => (on ? writeFileSync(join(faults, name), "") : rmSync(join(faults, name)));
  return { daemon, fault };
}

test("nothing is predicted with a BLAS that multiplies wrongly", () => {
  const env = { ...process.env, ...preloaded(dirname(file("wrong-products", ""))) };
  const { status, stdout, stderr } = attempt(["predict", fixture.model, fixture.path("test.csv")], { env });
  assert.deepEqual([status, stdout], [1, ""]);
  assert.match(stderr, /multiplies wrongly.*OPENBLAS_CORETYPE/);
});

test("a write is answered only after its sync, while reads go on and the watchdog is not fed", async (t) => {
  const socket = join(scratch(), "notify");
  const systemd = background("socat", ["-u", `UNIX-RECV:${socket}`, "STDOUT"]);
  t.after(() => systemd.kill());
  await eventually(() => existsSync(socket), "the notify socket");
  const { daemon, fault } = await withFaults(t, { NOTIFY_SOCKET: socket, WATCHDOG_USEC: "200000", JOURNAL_STREAM: "1:1" });
  await eventually(() => /^READY=1[^]*WATCHDOG=1/.test(systemd.log), "readiness and a ping");
  assert.match(daemon.process.log, /^<6>.*listening/m);

  fault("sync-stalls", true);
  let answered = false;
  const write = daemon.post(`${F}/readings`, late).then(() => (answered = true));
  await eventually(async () => {
    const heard = systemd.log;
    await sleep(400);
    return systemd.log === heard;
  }, "the pings to stop");
  await assertServes(daemon, "f", predict(fixture.model, early));
  assert.equal(answered, false);
  fault("sync-stalls", false);
  await write;
  await assertServes(daemon, "f", predict(fixture.model, fixture.running));
  await daemon.stop();
  await eventually(() => systemd.log.endsWith("STOPPING=1"), "word of the stop");
});

for (const name of ["disk-full", "little-room"]) {
  test(`with ${name}, writes get 503 and reads go on, until it recovers by itself`, async (t) => {
    const { daemon, fault } = await withFaults(t);
    assert.equal((await daemon.get(`${F}/assets/${early[0].asset}/history`)).steps, 10);
    fault(name, true);
    if (name === "little-room") await eventually(async () => (await daemon.get("/healthz")).status === "disk_full", "it to notice");
    for (let i = 0; i < 20; i++) await assertRefused(daemon.request("POST", `${F}/readings`, [...late, { ...late[0], asset: "new" }]), 503, /full/);
    assert.ok(daemon.process.log.split("\n").length < 12, "the fault does not flood the log");
    assert.equal(await stored(daemon), early.length);
    assert.equal((await daemon.get("/v1/alarms?kind=feed")).total, 0);
    await assertServes(daemon, "f", predict(fixture.model, early));
    fault(name, false);
    await eventually(async () => (await daemon.request("POST", `${F}/readings`, late)).status === 200, "writes to be taken");
    await assertServes(daemon, "f", predict(fixture.model, fixture.running));
    await daemon.kill();
    await daemon.launch();
    assert.equal(await stored(daemon), fixture.running.length);
  });
}

test("a failed sync acknowledges nothing, and a restart and a resend make it good", async (t) => {
  const { daemon, fault } = await withFaults(t);
  fault("sync-fails", true);
  await assert.rejects(daemon.post(`${F}/readings`, late), /fetch failed/);
  assert.deepEqual(await daemon.process.ended, [1, null]);
  fault("sync-fails", false);
  await daemon.launch();
  assert.ok([early.length, fixture.running.length].includes(await stored(daemon)));
  await daemon.post(`${F}/readings`, late);
  await assertServes(daemon, "f", predict(fixture.model, fixture.running));
});

test("a backup taken while it runs restores to the same predictions", async (t) => {
  const daemon = await Daemon.start(t);
  await deploy(daemon, "f", fixture.model);
  await daemon.post(`${F}/readings`, fixture.running);
  await daemon.post(`${F}/events`, { asset: early[0].asset, kind: "note", cycle: 3, note: "kept" });
  const backup = join(scratch(), "backup.db");
  ruld(["backup", "--data", daemon.data, backup]);
  const restore = (...args) => attempt(["restore", "--data", daemon.data, ...args]).stderr;
  assert.match(restore("--replace", backup), /another ruld/);
  await daemon.call("DELETE", F);
  await daemon.kill();

  assert.match(restore(backup), /--replace/);
  assert.match(restore("--replace", file("cut.db", readFileSync(backup).subarray(0, 100000))), /malformed|damaged/);
  assert.match(restore("--replace", file("empty.db", "")), /empty/);
  assert.equal(restore("--replace", backup), "");
  await daemon.launch();
  await assertServes(daemon, "f", predict(fixture.model, fixture.running));
  assert.equal((await daemon.get(`${F}/events`)).events[0].note, "kept");
});

test("retention deletes whole ended lives and old predictions, spares failures, and changes no RUL", async (t) => {
  const hours = simulated("time");
  const daemon = await Daemon.start(t);
  await deploy(daemon, "f", hours.model);
  const day = (n) => Date.UTC(2020, 0, n);
  const rows = failedLives(hours, 3).flatMap((life, n) =>
    life.slice(0, 48).map((row, i) => ({ ...row, asset: "a", time: new Date(day(1 + 10 * n) + i * 3.6e6).toISOString() })),
  );
  await daemon.post(`${F}/events`, ["failure", "replacement"].map((kind, n) => ({ asset: "a", kind, time: new Date(day(3 + 10 * n)).toISOString() })));
  await daemon.post(`${F}/readings`, rows);
  const rul = async () => (await daemon.get(`${F}/assets/a/rul`)).rul;
  const before = await rul();
  const days = async () => [...groupBy(parseCsv(await daemon.get(`${F}/readings`)).map(({ time }) => ({ day: time.slice(8, 10) })), "day").keys()].join();

  for (const [retention, left] of [[{ lives_days: 30 }, "01,02,21,22"], [{ lives_days: 30, failures: "delete" }, "21,22"]]) {
    await daemon.call("PATCH", F, { retention });
    await eventually(async () => (await days()) === left, `only ${left} to be left`);
    await daemon.kill();
    await daemon.launch();
    assert.ok(Math.abs((await rul()) - before) < 0.01);
  }
  await daemon.call("PATCH", F, { retention: { predictions_days: 1e-6 } });
  await eventually(async () => (await daemon.get(`${F}/assets/a/history`)).points.every((point) => point.rul === null), "predictions to go");
  assert.equal(await days(), "21,22");
});
