// Fleets, lists, exports and mistakes.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertRefused, assertServes, deploy, predict, simulated } from "./fixture.mjs";
import { attempt, Daemon, file, parseCsv, root, ruld, scratch } from "./harness.mjs";

const F = "/v1/fleets/f";
const PLAIN = { clock: "cycle", sensors: ["x", "y"] };
const fixture = simulated();

async function withFleet(t, settings = PLAIN) {
  const daemon = await Daemon.start(t);
  assert.equal((await daemon.request("PUT", F, settings)).status, 201);
  return daemon;
}

test("a mistake names its row and field, and nothing of the request is stored", async (t) => {
  const daemon = await withFleet(t);
  const good = '{"asset":"a","cycle":1,"x":1}';
  for (const [body, detail] of [
    [`[${good},{"asset":"a","cycle":2,"z":1}]`, /2.*"z"/],
    [`[${good},{"asset":"a","cycle":2,"x":1e39}]`, /2.*x/],
    [`[${good},{"asset":"a","cycle":2.5,"x":1}]`, /2.*cycle/],
    [`[${good},{"cycle":2,"x":1}]`, /2.*asset/],
    [`${good}\n{"asset":"a","cycle":2,"x":NaN}`, /null/],
    [`${good}\n{"asset":"${"a".repeat(201)}","cycle":2,"x":1}`, /longer/],
    ["asset,cycle,x\na,1,1\na,-2,1\n", /3.*cycle/],
    [`${good}\n{"asset":"..","cycle":2,"x":1}`, /URL/],
    ["", /./],
  ])
    await assertRefused(daemon.request("POST", `${F}/readings`, body), 400, detail);
  assert.equal(await daemon.get(`${F}/readings`), "asset,cycle,x,y\n");
  assert.equal((await daemon.get("/v1/rejections?fleet=f")).rejections.length, 9);

  await assertRefused(daemon.request("POST", "/v1/fleets/g/readings", good), 404, /no fleet "g"/);
  await assertRefused(daemon.request("GET", `${F}/assets/a/rul`), 404, /no asset/);
  await assertRefused(daemon.request("GET", `${F}/assets/a%00/rul`), 400, /NUL/);
  await assertRefused(daemon.request("GET", `${F}/assets?limit=-1`), 400, /limit/);
  await assertRefused(daemon.request("DELETE", `${F}/assets/..`), 404, /nothing at/);
  await assertRefused(daemon.request("PUT", `${F}/readings`), 405, /POST, GET/);
  await assertRefused(daemon.request("DELETE", `${F}/readings?aset=a`), 400, /aset/);
  await assertRefused(daemon.request("PUT", F, { ...PLAIN, hold: 3 }), 400, /unknown field "hold"/);
  await assertRefused(daemon.request("PUT", F, { clock: "time", sensors: ["x"] }), 400, /step_seconds/);
  await assertRefused(daemon.request("POST", `${F}/models`, readFileSync(fixture.model).subarray(0, -9)), 400, /cut|damaged/);
  await assertRefused(daemon.request("POST", `${F}/models`, readFileSync(fixture.model)), 409, new RegExp(`lacks: ${fixture.sensors[0]}`));
  await assertRefused(daemon.request("POST", `${F}/models`, readFileSync(simulated("time").model)), 409, /time clock/);
});

test("users' names stay text in paths and exports, and an export can be sent back", async (t) => {
  const daemon = await withFleet(t, { clock: "time", step_seconds: 60, sensors: ["x", "=y"] });
  const names = ["=1+1", 'a,"b"', "a/b %2F+?", "π<b>"];
  const rows = names.map((asset) => ({ asset, time: "2024-01-01T00:00:00.250Z", x: 0.1, "=y": null }));
  await daemon.post(`${F}/readings`, [...rows, { asset: names[0], time: "2024-01-01T02:00:00+01:00", "=Y": -2 }]);
  for (const asset of names) {
    const served = await daemon.get(`${F}/assets/${encodeURIComponent(asset)}/rul`);
    assert.deepEqual([served.asset, served.status, served.rul], [asset, "no_model", null]);
  }
  const csv = await daemon.get(`${F}/readings`);
  for (const text of [csv, await daemon.get(`${F}/assets?format=csv`)]) assert.doesNotMatch(text, /(^|,)"?=/m);
  for (const body of [csv, await daemon.get(`${F}/readings?format=json`)])
    assert.equal((await daemon.post(`${F}/readings`, body)).duplicates, 5);
  assert.deepEqual(await daemon.get(`${F}/readings?format=json&from=2024-01-01T01:30:00+01:00`), [{ asset: names[0], time: "2024-01-01T01:00:00Z", "=y": -2 }]);
});

test("a fleet with history gains sensors and matches a model's by name, but loses none", async (t) => {
  const sensors = [...fixture.sensors].reverse();
  const daemon = await withFleet(t, { clock: "cycle", sensors: sensors.slice(1) });
  await daemon.post(`${F}/readings`, fixture.running.map((row) => ({ ...row, [sensors[0]]: undefined })));
  await daemon.put(F, { ...(await daemon.get(F)), sensors: ["spare", ...sensors] });
  await daemon.post(`${F}/readings`, fixture.running.map(({ asset, cycle, ...values }) => ({ asset, cycle, [sensors[0]]: values[sensors[0]] })));
  await daemon.kill();
  await daemon.launch();
  await deploy(daemon, "f", fixture.model);
  await assertServes(daemon, "f", predict(fixture.model, fixture.running));
  await assertRefused(daemon.request("PATCH", F, { sensors }), 409, /keeps its clock and its sensors/);
});

test("assets are listed least life first, filtered and paged, and can be deleted", async (t) => {
  const daemon = await Daemon.start(t);
  await deploy(daemon, "f", fixture.model);
  await daemon.post(`${F}/readings`, fixture.running);
  const { assets, total } = await daemon.get(`${F}/assets?horizon=20`);
  const ranked = predict(fixture.model, fixture.running).sort((a, b) => a.rul - b.rul);
  const names = (list) => list.map(({ asset }) => asset);
  assert.deepEqual([total, names(assets).slice(0, 8)], [ranked.length, names(ranked).slice(0, 8)]);
  assert.deepEqual(names((await daemon.get(`${F}/assets?offset=2&limit=3`)).assets), names(assets).slice(2, 5));
  assert.deepEqual(names((await daemon.get(`${F}/assets?horizon=20&min_probability=0.5`)).assets), names(assets.filter((each) => each.failure_probability >= 0.5)));
  assert.equal((await daemon.get(`${F}/assets?search=PUMP-00&status=ended,stale`)).total, 0);
  assert.equal(parseCsv(await daemon.get(`${F}/assets?format=csv&search=${assets[0].asset.toUpperCase()}`)).length, 1);

  await daemon.call("DELETE", `${F}/assets/${assets[0].asset}`);
  await daemon.kill();
  await daemon.launch();
  assert.equal((await daemon.get(`${F}/assets`)).total, total - 1);
  await daemon.call("DELETE", F);
  await daemon.put(F, PLAIN);
  assert.deepEqual([(await daemon.get(`${F}/assets`)).total, (await daemon.get(`${F}/models`)).models], [0, []]);
});

test("the data directory is private, and takes one daemon of this version", async (t) => {
  const daemon = await Daemon.start(t, { data: join(scratch(), "new") });
  const serve = () => attempt(["serve", "--data", daemon.data, "--listen", "127.0.0.1:0"]);
  assert.match(serve().stderr, /another ruld/);
  for (const name of [".", "ruld.db", "ruld.db-wal"]) assert.equal(statSync(join(daemon.data, name)).mode & 0o077, 0);
  await daemon.stop();
  ruld([join(daemon.data, "ruld.db"), "PRAGMA user_version = 999"], { program: "sqlite3" });
  assert.match(serve().stderr, /newer ruld/);
});

test("the sample settings name only real keys, and a wrong one is told by its line", () => {
  const sample = readFileSync(join(root, "conf/ruld.conf"), "utf8");
  const check = (text) => attempt(["serve", "--check", "--config", file("ruld.conf", text)]);
  assert.equal(check(sample).status, 0);
  assert.match(check(sample.replace(/^#(?=\w)/gm, "")).stderr, /\/etc\/ruld\/tokens/);
  assert.match(check("[mqtt]\nhost = localhost\n").stderr, /topic/);
  const wrong = check("# settings\n\n[mqtt]\nlisten = 1\n");
  assert.equal(wrong.status, 78);
  assert.match(wrong.stderr, /line 4: unknown key "mqtt.listen"/);
});

test("every command has help with an example, and is in the man page", () => {
  const commands = [...ruld(["--help"]).matchAll(/^ {2}(\w+(?: \w+)?) {2,}/gm)].map((match) => match[1]);
  assert.ok(commands.length >= 15);
  const page = readFileSync(join(root, "docs/ruld.1"), "utf8");
  for (const command of commands) {
    assert.match(ruld([...command.split(" "), "--help"]), new RegExp(`Example:[^]*ruld ${command}`));
    assert.match(page, new RegExp(`^\\.BR? .*\\b${command}\\b`, "m"));
  }
  assert.match(ruld(["--version"]), /BLAS kernel \w+[^]*SQLite 3/);
});
