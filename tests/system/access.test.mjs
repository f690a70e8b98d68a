// Tokens, origins, TLS, reloading and the audit log.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { assertRefused } from "./fixture.mjs";
import { attempt, Daemon, eventually, file, ruld, scratch } from "./harness.mjs";
import { operations } from "./openapi.mjs";

const ROLES = ["read", "ingest", "operate", "admin"];
const PLAIN = { clock: "cycle", sensors: ["x"] };
const bearer = (token) => ({ authorization: `Bearer ${token}` });

async function guarded(t) {
  const path = join(scratch(), "tokens");
  const tokens = Object.fromEntries(ROLES.map((role) => [role, ruld(["token", `the-${role}`, "--role", role, "--file", path]).trim()]));
  return { daemon: await Daemon.start(t, { config: `tokens_file = ${path}\n` }), tokens, path };
}

async function reload(daemon) {
  const before = daemon.process.log.length;
  daemon.process.kill("SIGHUP");
  return eventually(() => /reloaded.*|keeping.*/.exec(daemon.process.log.slice(before))?.[0], "the reload");
}

async function statusOf(client, url, options) {
  const [response] = await once(client.get(url, { agent: false, ...options }), "response");
  return response.resume().statusCode;
}

test("each route refuses each role that may not use it", async (t) => {
  const { daemon, tokens, path } = await guarded(t);
  assert.deepEqual(operations.filter(({ roles }) => !roles.length).map((each) => each.path).sort(), ["/", "/healthz", "/ping", "/web/{file}"]);
  for (const { method, path, roles } of operations) {
    const ask = async (headers) => {
      const response = await fetch(daemon.url + path.replace(/\{\w+\}/g, "1"), { method, headers });
      await response.body?.cancel();
      return response.status;
    };
    for (const headers of [{}, bearer("ruld_wrong")]) assert.equal((await ask(headers)) === 401, roles.length > 0, `${method} ${path}`);
    for (const role of ROLES) {
      const status = await ask(bearer(tokens[role]));
      assert.notEqual(status, 401);
      assert.equal(status === 403, roles.length > 0 && !roles.includes(role), `${method} ${path} as ${role}`);
    }
    if (method !== "GET") assert.ok(!roles.includes("read"), `${method} ${path} is open to a viewer`);
  }
  for (const token of Object.values(tokens)) assert.ok(!readFileSync(path, "utf8").includes(token) && !daemon.process.log.includes(token));
});

test("clients of InfluxDB may send their token in their own ways, on their own routes", async (t) => {
  const { daemon, tokens } = await guarded(t);
  await daemon.call("PUT", "/v1/fleets/f", PLAIN, bearer(tokens.admin));
  for (const authorization of [`Token ${tokens.ingest}`, `Basic ${btoa(`telegraf:${tokens.ingest}`)}`]) {
    for (const path of ["/write", "/api/v2/write"])
      assert.equal((await daemon.request("POST", path, "f,asset=a cycle=1i,x=1", { authorization })).status, 204);
    assert.equal((await daemon.request("GET", "/v1/session", undefined, { authorization })).status, 401);
  }
  const refusal = await daemon.request("POST", "/write", "f,asset=a cycle=1i,x=1");
  assert.deepEqual([refusal.status, typeof refusal.body], [401, "string"]);
});

test("a reload takes new tokens, keeps the old on a mistake, and never opens access", async (t) => {
  const { daemon, tokens, path } = await guarded(t);
  const status = async (token) => (await daemon.request("GET", "/v1/fleets", undefined, token && bearer(token))).status;
  const added = ruld(["token", "later", "--role", "read", "--file", path]).trim();
  assert.equal(await status(added), 401);
  await reload(daemon);
  assert.equal(await status(added), 200);

  writeFileSync(path, `oops ${added}\n`);
  assert.match(await reload(daemon), /keeping.*line 1/);
  rmSync(path);
  assert.match(await reload(daemon), /keeping/);
  assert.deepEqual([await status(tokens.read), await status()], [200, 401]);
  assert.equal(attempt(["serve", "--data", scratch(), "--config", file("c", `tokens_file = ${path}`)]).status, 78);
  writeFileSync(path, "");
  await reload(daemon);
  assert.deepEqual([await status(tokens.read), await status()], [401, 401]);
  assert.ok(!daemon.process.log.includes(added));
});

test("without tokens it serves this machine alone, and no web page can drive it", async (t) => {
  const check = attempt(["serve", "--check", "--listen", "0.0.0.0:8470"]);
  assert.deepEqual([check.status, /tokens_file/.test(check.stderr)], [78, true]);
  const daemon = await Daemon.start(t);
  for (const [host, status] of [["localhost:1", 200], ["ruld.example", 403], ["127.0.0.1.example", 403]])
    assert.equal(await statusOf(http, `${daemon.url}/v1/fleets`, { headers: { host } }), status);
  for (const origin of ["http://ruld.example", "null"]) await assertRefused(daemon.request("PUT", "/v1/fleets/f", PLAIN, { origin }), 403, /page/);
  await daemon.call("PUT", "/v1/fleets/f", PLAIN, { origin: daemon.url });
});

test("TLS is 1.2 or later", async (t) => {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(scratch(), name));
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"];
  ruld(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", cert, "-keyout", key, ...subject], { program: "openssl" });
  assert.match(attempt(["serve", "--check", "--config", file("c", `[tls]\ncert_file = ${cert}\nkey_file = ${cert}`)]).stderr, /its key/);
  const daemon = await Daemon.start(t, { config: `[tls]\ncert_file = ${cert}\nkey_file = ${key}\n` });
  const ask = (version) =>
    statusOf(https, `${daemon.url}/v1/alarms`, { ca: readFileSync(cert), minVersion: version, maxVersion: version, ciphers: "DEFAULT@SECLEVEL=0" });
  assert.deepEqual([await ask("TLSv1.2"), await ask("TLSv1.3")], [200, 200]);
  await assert.rejects(ask("TLSv1.1"));
});

test("the audit log tells who changed what", async (t) => {
  const { daemon, tokens } = await guarded(t);
  await daemon.call("PUT", "/v1/fleets/f", PLAIN, bearer(tokens.admin));
  await daemon.post("/v1/fleets/f/readings", { asset: "a", cycle: 1, x: 1 }, bearer(tokens.ingest));
  await daemon.post("/v1/fleets/f/events", { asset: "a", cycle: 1, kind: "failure" }, bearer(tokens.operate));
  await daemon.stop();
  await daemon.launch();
  const { entries } = await daemon.call("GET", "/v1/audit", undefined, bearer(tokens.admin));
  assert.deepEqual(entries.map((entry) => [entry.by, entry.method, entry.route, entry.arguments.fleet, entry.status]), [
    ["the-operate", "POST", "/v1/fleets/{fleet}/events", "f", 200],
    ["the-admin", "PUT", "/v1/fleets/{fleet}", "f", 201],
  ]);
  assert.deepEqual(JSON.parse(entries[1].body), PLAIN);
});
