// Clients that are many, slow or too large.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertRefused } from "./fixture.mjs";
import { Daemon, eventually, sanitized } from "./harness.mjs";

const F = "/v1/fleets/f";
const MIB = 1 << 20;

async function withFleet(t, config) {
  const daemon = await Daemon.start(t, { config });
  await daemon.put(F, { clock: "cycle", sensors: ["x"] });
  return daemon;
}

async function connect(daemon) {
  const socket = net.connect(new URL(daemon.url).port, "127.0.0.1").on("error", () => {});
  socket.heard = "";
  socket.on("data", (text) => (socket.heard += text));
  await once(socket, "connect");
  return socket;
}

const head = (path, headers) => `POST ${path} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n\r\n`;

async function assertAnswers(daemon) {
  const [response] = await once(http.get(`${daemon.url}/healthz`, { agent: false }), "response");
  assert.equal(response.resume().statusCode, 200);
}

test("it answers again after its connections were all taken, and closed together", async (t) => {
  const daemon = await Daemon.start(t, { config: "max_connections = 8" });
  const sockets = await Promise.all(Array.from({ length: 12 }, () => connect(daemon)));
  const answered = assertAnswers(daemon);
  for (const socket of sockets) socket.destroy();
  await answered;
});

test("clients that send nothing, or a byte now and then, lose their connections", async (t) => {
  const daemon = await Daemon.start(t, { config: "max_connections = 8\nrequest_timeout_seconds = 1" });
  const sockets = await Promise.all(Array.from({ length: 8 }, () => connect(daemon)));
  sockets[0].write("GET /healthz HTTP/1.1\r\nX-Slow: ");
  sockets[1].write(head("/write", "Content-Length: 100000"));
  const trickle = setInterval(() => sockets.slice(0, 2).forEach((socket) => socket.write("a")), 100);
  t.after(() => clearInterval(trickle));
  await assertAnswers(daemon);
  await eventually(() => sockets.every((socket) => socket.closed), "every connection to close");
});

test("oversized, deeply nested and explosive bodies are refused, in bounded memory", async (t) => {
  const daemon = await withFleet(t);
  const asking = await connect(daemon);
  asking.write(head(`${F}/readings`, `Expect: 100-continue\r\nContent-Length: ${65 * MIB}`));
  await eventually(() => asking.heard.startsWith("HTTP/1.1 413"), "a refusal before the body");
  await assertRefused(daemon.request("POST", `${F}/readings`, Buffer.alloc(65 * MIB, " ")), 413, /64 MiB/);

  const chunked = await connect(daemon);
  chunked.write(head("/write", "Transfer-Encoding: chunked"));
  for (let i = 0; i < 65; i++) chunked.write(`100000\r\n${" ".repeat(MIB)}\r\n`);
  chunked.write("0\r\n\r\n");
  await eventually(() => chunked.heard.startsWith("HTTP/1.1 413"), "a refusal after the body");
  chunked.destroy();

  const bomb = Buffer.concat(Array(100).fill(gzipSync(Buffer.alloc(32 * MIB))));
  await assertRefused(daemon.request("POST", "/write", bomb, { "content-encoding": "gzip" }), 413, /MiB/);
  const json = { "content-type": "application/json" };
  for (const path of [`${F}/readings`, `${F}/events`])
    for (const body of ["[".repeat(MIB), `[${"{},".repeat(5 * MIB)}{}]`, `{"asset":[${"[],".repeat(MIB)}1]}`])
      assert.match(String((await daemon.request("POST", path, body, json)).status), /^(400|413)$/);
  await assertRefused(daemon.request("PUT", F, `{"sensors":[${"{},".repeat(5 * MIB)}{}]}`, json), 413, /most/);
  const peakKiB = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${daemon.process.pid}/status`, "utf8"))[1];
  assert.ok(sanitized || peakKiB < 400 * 1024, `${peakKiB} KiB at the peak`);
});

test("SIGTERM answers a request that has begun, and exits with 0", async (t) => {
  const daemon = await withFleet(t);
  const body = JSON.stringify({ asset: "a", cycle: 1, x: 1 });
  const socket = await connect(daemon);
  socket.write(head(`${F}/readings`, `Expect: 100-continue\r\nContent-Length: ${body.length}`));
  await eventually(() => socket.heard.includes("100 Continue"), "the request to begin");
  const stopped = daemon.stop();
  await eventually(() => connect(daemon).then((other) => !other.destroy(), () => true), "it to stop listening");
  socket.write(body);
  await stopped;
  await eventually(() => socket.heard.includes("200 OK"), "the answer");
  await daemon.launch();
  assert.equal(await daemon.get(`${F}/readings`), "asset,cycle,x\na,1,1\n");
});

test("an export or a stream that is not read holds up neither writes, nor the log, nor the stop", async (t) => {
  const daemon = await withFleet(t);
  const fill = async (asset) => {
    const rows = Array.from({ length: 100000 }, (_, i) => `${asset},${i + 1},${i}`);
    await daemon.post(`${F}/readings`, `asset,cycle,x\n${rows.join("\n")}`);
  };
  await fill("a".repeat(190));
  for (const path of [`${F}/readings`, "/v1/stream"]) {
    const stalled = await connect(daemon);
    t.after(() => stalled.destroy());
    stalled.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
    await once(stalled, "data");
    stalled.pause();
  }
  for (let i = 0; i < (sanitized ? 2 : 14); i++) await fill(`b${i}`);
  assert.ok(/^ruld_wal_bytes (\d+)/m.exec(await daemon.get("/metrics"))[1] < 40 * MIB);
  await daemon.stop();
});
