import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";

import { attempt, background, binary, Daemon, eventually, sanitized, scratch, shared } from "./harness.mjs";

/** Starts the demo, waits for a line of its output, and gives a function that stops it. */
async function startDemo(t, awaited, ...options) {
  const temporary = scratch();
  const child = background(binary, ["demo", "--listen", "127.0.0.1:0", ...options], { env: { ...process.env, TMPDIR: temporary } });
  t.after(() => child.kill("SIGKILL"));
  const [, url] = await eventually(() => {
    assert.equal(child.exitCode, null, child.log);
    return awaited.exec(child.log);
  }, "the demo");
  assert.equal(readdirSync(temporary).length, 1);
  async function stop(signal) {
    child.kill(signal);
    assert.deepEqual(await child.ended, [0, null], child.log);
    assert.deepEqual(readdirSync(temporary), []);
  }
  return { url: url && new URL(url), stop };
}

const CURL_LINE = /curl (\S+\/rul)\n/;

/** The demo's daemon, the path of its fleet, and the assets as they stand. */
async function visit(url) {
  const daemon = Object.assign(new Daemon(), { url: url.origin });
  assert.ok((await daemon.get(url.pathname)).rul > 0);
  const fleet = url.pathname.split("/assets/")[0];
  const { assets } = await daemon.get(`${fleet}/assets`);
  const ruls = assets.map((asset) => asset.rul).filter((rul) => rul !== null);
  assert.equal(assets.length, 24);
  assert.ok(Math.min(...ruls) < 30 && Math.max(...ruls) > 100, String(ruls));
  return { daemon, fleet };
}

test("the demo serves a fleet that wears out, is repaired and runs on", async (t) => {
  const demo = await startDemo(t, CURL_LINE, "--rate", "100");
  const { daemon, fleet } = await visit(demo.url);
  const before = await daemon.get(demo.url.pathname);
  await eventually(async () => {
    const now = await daemon.get(demo.url.pathname);
    return now.life > before.life && now.cycle > before.cycle && now.rul > 100;
  }, "a new life");
  const { events } = await daemon.get(`${fleet}/events`);
  assert.deepEqual(new Set(events.map((event) => event.kind)), new Set(["failure", "replacement"]));

  const temporary = scratch();
  const second = attempt(["demo", "--listen", demo.url.host], { env: { ...process.env, TMPDIR: temporary } });
  assert.equal(second.status, 1);
  assert.match(second.stderr, /in use/i);
  assert.deepEqual(readdirSync(temporary), []);
  await demo.stop("SIGINT");
});

for (const signal of ["SIGTERM", "SIGHUP"]) {
  test(`${signal} during training ends it cleanly`, async (t) => {
    const demo = await startDemo(t, /Training on/);
    await demo.stop(signal);
  });
}

test("a directory without NASA's file is named", () => {
  const result = attempt(["demo", "--listen", "127.0.0.1:0", "--cmapss", scratch()]);
  assert.equal(result.status, 1);
  assert.match(result.stderr, /train_FD002\.txt/);
});

const cmapss = shared("data/cmapss");
test("the demo streams NASA's engines", { skip: !cmapss || sanitized }, async (t) => {
  const demo = await startDemo(t, CURL_LINE, "--cmapss", cmapss);
  await visit(demo.url);
  await demo.stop("SIGTERM");
});
