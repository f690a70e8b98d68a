// Alarms, and the ways in which they are told: webhook, Alertmanager, event stream and metrics.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { assertRefused, deploy, failedLives, readRows, simulated } from "./fixture.mjs";
import { background, Daemon, eventually, file, freePort, listen, root, ruld, scratch, trainer } from "./harness.mjs";

const F = "/v1/fleets/f";
const fixture = simulated();
const lives = failedLives(fixture, 6);
const [life] = lives;
const { asset } = life[0];
const failure = { asset, kind: "failure", cycle: life.length };
const alarms = async (daemon, query = "") => (await daemon.get(`/v1/alarms?${query}`)).alarms;

async function serving(t, config) {
  const daemon = await Daemon.start(t, { config });
  await deploy(daemon, "f", fixture.model);
  return daemon;
}

/** Sends a life reading by reading, until `enough` says so; returns the rest. */
async function live(daemon, rows, enough = () => false) {
  for (const [i, row] of rows.entries()) {
    await daemon.post(`${F}/readings`, row);
    if (await enough()) return rows.slice(i + 1);
  }
  return [];
}

test("an episode is one alarm, which escalates, outlives a kill and sensor faults, and ends with the life", async (t) => {
  const daemon = await serving(t);
  const rest = await live(daemon, life, async () => (await alarms(daemon)).length);
  const [warning] = await alarms(daemon);
  assert.deepEqual([warning.kind, warning.level, warning.asset], ["rul", "warning", asset]);
  const { thresholds } = await daemon.get(F);
  const { points } = await daemon.get(`${F}/assets/${asset}/history`);
  assert.deepEqual(points.slice(-4).map((point) => point.lower <= thresholds.warning), [false, true, true, true]);

  await daemon.post(`/v1/alarms/${warning.id}/acknowledge`, { comment: "ordered a seal" });
  await daemon.kill();
  await daemon.launch();
  assert.equal((await daemon.get(`/v1/alarms/${warning.id}`)).acknowledged.comment, "ordered a seal");

  const blank = Object.fromEntries(fixture.sensors.map((name) => [name, null]));
  await live(daemon, rest.splice(0, 5).map((row) => ({ ...row, ...blank })));
  assert.deepEqual((await alarms(daemon)).map((alarm) => alarm.kind), ["sensor", "rul"]);
  await live(daemon, rest);
  const critical = await alarms(daemon);
  assert.deepEqual(critical.map((alarm) => [alarm.id, alarm.level, alarm.acknowledged]), [[warning.id, "critical", null]]);
  assert.equal((await daemon.get(`${F}/assets?sort=urgency&alarmed=true`)).assets[0].alarm.id, warning.id);

  await assertRefused(daemon.request("POST", `/v1/alarms/${warning.id}/shelve`, {}), 400, /needs an end/);
  assert.ok((await daemon.post(`/v1/alarms/${warning.id}/shelve`, { seconds: 0.2 })).shelved);
  await eventually(async () => !(await alarms(daemon))[0].shelved, "the shelving to expire");

  await daemon.post(`${F}/events`, failure);
  assert.deepEqual((await alarms(daemon, "state=all")).map((alarm) => alarm.cleared.reason), ["recovered", "maintenance"]);
  await assertRefused(daemon.request("POST", `/v1/alarms/${warning.id}/acknowledge`), 409, /cleared/);

  const card = await daemon.get(`${F}/scorecard`);
  assert.deepEqual([card.failures, card.warned, card.predictions], [1, 1, life.length]);
  assert.equal(card.warning_time.mean, life.length - warning.cycle);
  const issued = (await daemon.get(`${F}/assets/${asset}/history`)).points;
  const squares = issued.map((point) => (point.rul - Math.min(60, life.length - point.cycle)) ** 2);
  assert.ok(Math.abs(card.rmse - Math.sqrt(squares.reduce((a, b) => a + b) / squares.length)) < 0.01);
});

test("a life replaced after an alarm is shown apart, and drift names the sensor that moved", async (t) => {
  const daemon = await serving(t);
  await daemon.call("PATCH", F, { alarms: { horizon: 20, persistence: 1 } });
  const rest = await live(daemon, life, async () => (await alarms(daemon)).length);
  assert.match((await alarms(daemon))[0].message, /chance of failing within 20 cycles/);
  await daemon.post(`${F}/events`, { asset, kind: "replacement", cycle: life.length - rest.length });
  const moved = fixture.sensors.at(-1);
  await daemon.post(`${F}/readings`, lives.slice(1).flatMap((rows) => rows.slice(0, 40)).map((row) => ({ ...row, [moved]: row[moved] * 1.2 })));
  const card = await daemon.get(`${F}/scorecard`);
  assert.deepEqual([card.failures, card.replaced_after_alarm, card.false_alarms], [0, 1, 0]);
  assert.equal(card.drift.sensors[0].name, moved);
});

test("backfill raises nothing for the past, only for an asset's present state", async (t) => {
  const daemon = await serving(t);
  await daemon.post(`${F}/readings`, life);
  await daemon.post(`${F}/readings`, [...lives[2].slice(0, 20).map((row) => ({ ...row, asset })), ...lives[1]]);
  await eventually(async () => (await alarms(daemon)).length, "the worn asset's alarm");
  await deploy(daemon, "f", fixture.model);
  assert.deepEqual((await alarms(daemon, "state=all")).map((alarm) => alarm.asset), [lives[1][0].asset]);
  await daemon.post(`${F}/events`, { asset: lives[1][0].asset, kind: "failure", cycle: lives[1].length });
  assert.equal((await daemon.get(`${F}/scorecard`)).predictions, 0);
});

test("a model that can tell little does not warn of every young asset", async (t) => {
  const daemon = await Daemon.start(t);
  const weak = join(scratch(), "model");
  const blind = ["train", fixture.path("blind/train.csv"), "--events", fixture.path("blind/events.csv")];
  ruld([...blind, "--cap", "400", "--epochs", "2", "--members", "2", "--out", weak], { program: trainer });
  await deploy(daemon, "f", weak);
  await live(daemon, readRows(fixture.path("blind/test.csv")).filter((row) => row.cycle <= 10));
  const [{ thresholds }, { assets }] = [await daemon.get(F), await daemon.get(`${F}/assets`)];
  const bounds = assets.map((each) => each.lower);
  assert.ok(thresholds.warning > 0 && thresholds.warning < Math.max(...bounds) / 2, JSON.stringify([thresholds, bounds]));
  assert.deepEqual(await alarms(daemon, "kind=rul"), []);
});

test("one quiet asset is stale, and a dead feed is one alarm", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put(F, { clock: "cycle", sensors: ["x"], stale_seconds: 2 });
  let cycle = 0;
  const feed = (count) => daemon.post(`${F}/readings`, Array.from({ length: count }, (_, i) => ({ asset: `a${i}`, cycle: cycle + 1, x: cycle }))).then(() => cycle++);
  const kinds = async () => (await alarms(daemon)).map((alarm) => `${alarm.kind} ${alarm.asset}`).join();
  await feed(30);
  await eventually(async () => (await feed(29), (await kinds()) === "stale a29"), "the one stale alarm");
  await eventually(async () => (await kinds()) === "feed null,stale a29", "the feed's alarm");
  await eventually(async () => (await feed(30), (await kinds()) === ""), "both to clear");
  assert.equal((await alarms(daemon, "state=all")).length, 2);
});

test("a few assets that stay quiet do not hide the silence of the others", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put(F, { clock: "cycle", sensors: ["x"], stale_seconds: 2 });
  let cycle = 0;
  const feed = (count) => daemon.post(`${F}/readings`, Array.from({ length: count }, (_, i) => ({ asset: `a${i}`, cycle: cycle + 1, x: cycle }))).then(() => cycle++);
  const shows = async (wanted) => (await alarms(daemon)).map((alarm) => `${alarm.kind} ${alarm.level}`).join() === wanted;
  await feed(50);
  await eventually(async () => (await feed(40), shows("feed warning")), "ten assets to be one alarm");
  await eventually(async () => (await feed(39), shows("stale warning,feed warning")), "one more to have its own");
  await eventually(() => shows("stale warning,feed critical"), "the whole feed to be critical");
  assert.deepEqual((await alarms(daemon, "sort=urgency")).map((alarm) => alarm.kind), ["feed", "stale"]);
  for (const [level, total] of [["warning", 1], ["critical", 0]]) assert.equal((await daemon.get(`${F}/assets?level=${level}`)).total, total);
});

test("a webhook gets each change, signed and in order, after being down across a restart", async (t) => {
  const received = [];
  let answer = 500;
  const receiver = createServer(async (request, response) => {
    const body = await text(request);
    const digest = createHmac("sha256", "s3cret").update(`${request.headers["x-ruld-timestamp"]}.${body}`).digest("hex");
    if (answer === 200) received.push([JSON.parse(body).event, request.headers["x-ruld-signature"] === `sha256=${digest}`]);
    response.writeHead(answer).end();
  });
  const hanging = createServer(() => {});
  t.after(() => [receiver, hanging].forEach((server) => server.close().closeAllConnections()));
  const urls = [await listen(hanging), await listen(receiver)].map((port) => `url = http://127.0.0.1:${port}/hush-hush\n`);
  const daemon = await serving(t, `[webhook]\n${urls.join("")}secret_file = ${file("secret", "s3cret\n")}\n`);
  await live(daemon, life);
  await daemon.post(`${F}/events`, failure);
  assert.match(await daemon.get("/metrics"), /^ruld_outbox_notifications [1-6]$/m);
  await eventually(() => /cannot notify/.test(daemon.process.log), "a warning");
  assert.doesNotMatch(daemon.process.log, /hush-hush|s3cret/);
  await alarms(daemon);
  await daemon.kill();
  answer = 200;
  await daemon.launch();
  await eventually(() => received.length === 3, "three notifications");
  assert.deepEqual(received, [["raised", true], ["escalated", true], ["cleared", true]]);
});

test("Alertmanager gets an alarm that was raised while it was down, across a restart", async (t) => {
  const address = `127.0.0.1:${await freePort()}`;
  const daemon = await serving(t, `[alertmanager]\nurl = http://${address}\n`);
  await live(daemon, life);
  await daemon.stop();
  await daemon.launch();
  const manager = background("prometheus-alertmanager", [
    `--config.file=${file("am.yml", "route: {receiver: none}\nreceivers: [{name: none}]\n")}`,
    `--storage.path=${scratch()}`,
    `--web.listen-address=${address}`,
    "--cluster.listen-address=",
  ]);
  t.after(() => manager.kill("SIGKILL"));
  const firing = () => fetch(`http://${address}/api/v2/alerts`).then((response) => response.json(), () => []);
  const alerts = await eventually(async () => (await firing()).some((alert) => alert.labels.severity === "critical") && firing(), "the alert");
  assert.deepEqual(alerts.map((alert) => alert.labels), [{ alertname: "RemainingLifeLow", asset, fleet: "f", severity: "critical" }]);
  await daemon.post(`${F}/events`, failure);
  await eventually(async () => (await firing()).length === 0, "the alert to resolve");
});

test("the stream tells predictions and alarms, and SIGTERM ends it cleanly", async (t) => {
  const daemon = await serving(t);
  await daemon.post(`${F}/readings`, life[0]);
  const stream = await fetch(`${daemon.url}/v1/stream?fleet=f&asset=${asset}`);
  assert.equal(stream.headers.get("content-type"), "text/event-stream");
  let heard = "";
  const ended = (async () => {
    for await (const piece of stream.body) heard += Buffer.from(piece);
  })();
  await live(daemon, [...lives[1], ...life]);
  await eventually(() => heard.includes(`"cycle":${life.length},"unit"`), "the last prediction");
  const events = [...heard.matchAll(/^event: (\w+)\ndata: (.*)$/gm)].map(([, type, data]) => [type, JSON.parse(data)]);
  assert.deepEqual(events.filter(([type]) => type === "alarm").map(([, data]) => data.event), ["raised", "escalated"]);
  assert.deepEqual(events.at(-1), ["prediction", { ...(await daemon.get(`${F}/assets/${asset}/rul`)), fleet: "f" }]);
  await daemon.stop();
  await ended;
});

test("promtool accepts the metrics, whatever an asset is called, and the example rules", async (t) => {
  const daemon = await serving(t);
  await daemon.post(`${F}/readings`, life.map((row) => ({ ...row, asset: 'a"\\} 1' })));
  const { rul } = (await daemon.get(`${F}/assets`)).assets[0];
  const metrics = await daemon.get("/metrics");
  ruld(["check", "metrics"], { program: "promtool", input: metrics });
  assert.ok(Math.abs(/^ruld_rul_cycles\{fleet="f",asset="a\\"\\\\\} 1"\} (.*)$/m.exec(metrics)[1] - rul) < 1e-4);
  assert.match(metrics, new RegExp(`^ruld_readings_total\\{fleet="f",outcome="stored"\\} ${life.length}$`, "m"));
  ruld(["check", "config", "--syntax-only", join(root, "conf/prometheus.yml")], { program: "promtool" });
  ruld(["check", "rules", join(root, "conf/prometheus-rules.yml")], { program: "promtool" });
});
