// The daemon as a client of a real mosquitto on loopback.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { userInfo } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { Daemon, background, eventually, file, freePort, scratch } from "./harness.mjs";

const path = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };

class Broker {
  static async start(t, settings = "allow_anonymous true") {
    const broker = Object.assign(new Broker(), { port: await freePort() });
    broker.config = file("mosquitto.conf", `user ${userInfo().username}\nmax_queued_messages 0\nlog_type all\n` +
      `persistence true\npersistence_location ${scratch()}/\nlistener ${broker.port} 127.0.0.1\n${settings}\n`);
    t.after(() => broker.stop());
    await broker.launch();
    return broker;
  }

  async launch() {
    this.process = background("mosquitto", ["-c", this.config], { env: path });
    await eventually(() => {
      assert.equal(this.process.exitCode, null, this.process.log);
      return / running\n/.test(this.process.log);
    }, "the broker");
  }

  async stop() {
    this.process.kill("SIGTERM");
    await this.process.ended;
  }

  /** Publishes each line as a message, at QoS 1. */
  async publish(topic, lines, ...options) {
    const child = background("mosquitto_pub",
      ["-h", "127.0.0.1", "-p", this.port, "-q", 1, "-t", topic, "-l", ...options], { stdio: "pipe" });
    child.stdin.end(lines.join("\n") + "\n");
    assert.deepEqual(await child.ended, [0, null], child.log);
  }

  /** The daemon's settings for this broker. */
  client(...lines) {
    return ["[mqtt]", "host = 127.0.0.1", `port = ${this.port}`, ...lines, ""].join("\n");
  }

  get acknowledged() {
    return this.process.log.match(/Received PUBACK from ruld/g)?.length ?? 0;
  }
}

const logged = (daemon, pattern) => eventually(() => pattern.test(daemon.process.log), `the log to show ${pattern}`);
const readings = (daemon, fleet = "f") => daemon.get(`/v1/fleets/${fleet}/readings?format=json`);
const arrived = (daemon, count, fleet) =>
  eventually(async () => (await readings(daemon, fleet)).length === count, `${count} readings`);
const cycles = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => `f,asset=a cycle=${from + i},x=${from + i}`);

async function subscriber(t, broker, ...settings) {
  const daemon = await Daemon.start(t, { config: broker.client("topic = plant/#", ...settings) });
  await daemon.put("/v1/fleets/f", { clock: "cycle", sensors: ["x"] });
  return daemon;
}

test("each kind of payload is stored, and a bad one is listed without blocking the rest", async (t) => {
  const broker = await Broker.start(t);
  const daemon = await Daemon.start(t, { config: broker.client("topic = by/{fleet}/{asset}", "topic = any/#=pumps") });
  await daemon.put("/v1/fleets/pumps", { clock: "time", step_seconds: 60, sensors: ["x"], tags: { T1: { asset: "kepware", sensor: "x" } } });
  await logged(daemon, /subscribed to any/);
  await broker.publish("by/pumps/topic", ['{"time":"2024-11-03T03:00:00Z","x":1}']);
  await broker.publish("any/thing", [
    "nonsense",
    "opcua,asset=lines x=2 1730602800000000000",
    '{"name":"m","tags":{"asset":"telegraf"},"fields":{"x":3},"timestamp":1730602800}',
    '{"values":[{"id":"T1","v":4,"q":true,"t":1730602800000}]}',
  ]);
  await broker.publish("by/pumps/unstamped", ['{"x":5}'], "--retain");
  await arrived(daemon, 5, "pumps");
  const rows = await readings(daemon, "pumps");
  assert.deepEqual(Object.fromEntries(rows.map((row) => [row.asset, row.x])), { topic: 1, lines: 2, telegraf: 3, kepware: 4, unstamped: 5 });
  assert.match((await daemon.get("/v1/rejections")).rejections[0].reason, /^on any\/thing: it is not line protocol/);

  await daemon.stop();
  await daemon.launch();
  await eventually(async () => /retained/.test(JSON.stringify(await daemon.get("/v1/rejections"))), "the retained message");
  assert.deepEqual(await readings(daemon, "pumps"), rows);
});

test("a backlog is stored many messages to a commit", async (t) => {
  const broker = await Broker.start(t, "allow_anonymous true\nmax_inflight_messages 1000");
  const daemon = await subscriber(t, broker);
  await logged(daemon, /subscribed/);
  await daemon.stop();
  await broker.publish("plant/a", cycles(1, 4000));
  await daemon.launch();
  await arrived(daemon, 4000);
  const [, commits] = /^ruld_commits_total (\d+)/m.exec(await daemon.get("/metrics"));
  assert.ok(commits < 1000, `${commits} commits`);
});

test("killing the daemon in mid-stream loses no message", async (t) => {
  const broker = await Broker.start(t, "allow_anonymous true\nmax_inflight_messages 2");
  const daemon = await subscriber(t, broker);
  await logged(daemon, /subscribed/);
  const total = 4000;
  await daemon.kill();
  await broker.publish("plant/a", cycles(1, total));
  for (let kills = 0; kills < 5; kills++) {
    const before = broker.acknowledged;
    await daemon.launch();
    await eventually(() => broker.acknowledged > before || before >= total, "an acknowledgement");
    await daemon.kill();
    assert.ok(kills > 0 || broker.acknowledged < total, "the first kill came after the stream's end");
  }
  await daemon.launch();
  await arrived(daemon, total);
  assert.ok((await readings(daemon)).every((row, i) => row.cycle === i + 1 && row.x === i + 1));
});

test("it waits for a broker that is down, and reconnects after a restart", async (t) => {
  const broker = await Broker.start(t);
  await broker.stop();
  const daemon = await subscriber(t, broker);
  await logged(daemon, /no connection/);
  await broker.launch();
  await logged(daemon, /subscribed/);
  await broker.publish("plant/a", cycles(1, 10));
  await arrived(daemon, 10);
  await broker.stop();
  await broker.launch();
  await broker.publish("plant/a", cycles(11, 20));
  await arrived(daemon, 20);
});

function certificate(name) {
  const directory = scratch();
  const [key, cert] = [join(directory, "key"), join(directory, "pem")];
  execFileSync("openssl", ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2",
    "-subj", `/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert], { stdio: "ignore" });
  return { key, cert };
}

test("a broker that wants a client certificate gets it", async (t) => {
  const [own, client] = [certificate("broker"), certificate("client")];
  const broker = await Broker.start(t, `certfile ${own.cert}\nkeyfile ${own.key}\ncafile ${client.cert}\nrequire_certificate true\nuse_identity_as_username true`);
  const refused = await subscriber(t, broker, `ca_file = ${own.cert}`);
  await logged(refused, /no connection/);
  await refused.stop();
  const daemon = await subscriber(t, broker, `ca_file = ${own.cert}`, `cert_file = ${client.cert}`, `key_file = ${client.key}`);
  await logged(daemon, /subscribed/);
  await broker.publish("plant/a", cycles(1, 10), "--cafile", own.cert, "--cert", client.cert, "--key", client.key);
  await arrived(daemon, 10);
});

test("TLS and a password work, and a wrong one of either is refused", async (t) => {
  const [own, other] = [certificate("broker"), certificate("other")];
  const passwords = join(scratch(), "passwords");
  execFileSync("mosquitto_passwd", ["-b", "-c", passwords, "plant", "open sesame"]);
  const broker = await Broker.start(t, `certfile ${own.cert}\nkeyfile ${own.key}\npassword_file ${passwords}`);
  const login = (password) => ["username = plant", `password_file = ${file("password", `${password}\n`)}`];

  for (const [settings, problem, host = "127.0.0.1"] of [
    [[`ca_file = ${own.cert}`, ...login("wrong guess")], /no connection.*not authorised/],
    [[`ca_file = ${other.cert}`, ...login("open sesame")], /no connection.*certificate verify failed/],
    [[`ca_file = ${own.cert}`, ...login("open sesame")], /no connection.*host name verification failed/, "localhost"],
    [["tls = true", ...login("open sesame")], /no connection.*certificate verify failed/],
  ]) {
    const config = broker.client("topic = plant/#", ...settings).replace("127.0.0.1", host);
    const refused = await Daemon.start(t, { config });
    await logged(refused, problem);
    assert.doesNotMatch(refused.process.log, /subscribed|sesame|guess/);
    await refused.stop();
  }
  const daemon = await subscriber(t, broker, `ca_file = ${own.cert}`, ...login("open sesame"));
  await logged(daemon, /subscribed/);
  await broker.publish("plant/a", cycles(1, 300), "--cafile", own.cert, "-u", "plant", "-P", "open sesame");
  await arrived(daemon, 300);
});
