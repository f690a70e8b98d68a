// Runs the real binary for the system tests: one-off commands, and daemons on a free loopback port.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { checkAnswer } from "./openapi.mjs";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const binary = process.env.RULD ?? join(root, "build/ruld");
/** Under the sanitizers, tests shrink their work, and fixtures come from the plain build. */
export const sanitized = Boolean(process.env.RULD_SANITIZED);
export const trainer = process.env.RULD_TRAINER ?? binary;

/** The path of a public data file, or undefined where it is absent and its test must skip. */
export function shared(path) {
  const full = join(process.env.RULD_SHARED ?? join(root, "../shared"), path);
  return existsSync(full) ? full : undefined;
}

const scratchRoot = mkdtempSync(join(tmpdir(), "ruld-test-"));
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratchRoot, { recursive: true, force: true, maxRetries: 5 });
});

/** A new directory that is removed when the test file ends. */
export function scratch() {
  return mkdtempSync(join(scratchRoot, "d"));
}

/** Keeps an input for `make fuzz` to start from. */
function keepSeed(content) {
  if (!process.env.RULD_SEEDS || !content || content.length > 1 << 18) return;
  writeFileSync(join(process.env.RULD_SEEDS, createHash("sha1").update(content).digest("hex")), content);
}

/** Writes a scratch file and returns its path. */
export function file(name, content) {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  keepSeed(content);
  return path;
}

/** Runs ruld to its end: {status, stdout, stderr}. A crash fails the test. */
export function attempt(args, { program = binary, ...options } = {}) {
  const result = spawnSync(program, args, { encoding: "utf8", maxBuffer: 1 << 30, ...options });
  assert.equal(result.signal, null, result.stderr);
  assert.doesNotMatch(result.stderr, /Sanitizer|runtime error|CRITICAL/);
  return result;
}

/** Runs ruld, which must succeed, and returns its output. */
export function ruld(args, options) {
  const result = attempt(args, options);
  assert.equal(result.status, 0, result.stderr);
  return result.stdout;
}

/** Rows of a plain CSV, one without quotes, as objects of strings. */
export function parseCsv(text) {
  const [header, ...rows] = text.trimEnd().split(/\r?\n/).map((line) => line.split(","));
  return rows.map((row) => Object.fromEntries(header.map((name, i) => [name, row[i]])));
}

/** Polls until `probe` gives something truthy, and returns that. */
export async function eventually(probe, what, seconds = 120) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(25)) {
    const result = await probe();
    if (result) return result;
  }
  assert.fail(`gave up waiting for ${what}`);
}

/** Has a server listen on loopback, and returns its port. */
export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

/** Starts a program that is killed when the test file ends. `log` gathers what it prints. */
export function background(program, args, options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
  children.add(child);
  child.log = "";
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (text) => (child.log += text));
  child.ended = once(child, "close").finally(() => children.delete(child));
  return child;
}

export class Daemon {
  /** Starts `ruld serve`, and stops it when test `t` ends. `config` is a config file's text. */
  static async start(t, { data = scratch(), config, env, prefix = [] } = {}) {
    const daemon = Object.assign(new Daemon(), { data, config, env, prefix });
    t.after(() => daemon.stop());
    await daemon.launch();
    return daemon;
  }

  /** Starts the process, again after `stop` or `kill`. The port changes. */
  async launch() {
    const command = [...this.prefix, binary, "serve", "--data", this.data, "--listen", "127.0.0.1:0"];
    if (this.config) command.push("--config", file("ruld.conf", this.config));
    this.process = background(command[0], command.slice(1), { env: { ...process.env, ...this.env } });
    this.url = await eventually(() => {
      assert.equal(this.process.exitCode, null, this.process.log);
      return /listening on (http\S+)\n/.exec(this.process.log)?.[1];
    }, "the daemon to listen");
  }

  /** SIGTERM, after which the daemon must exit with 0. */
  async stop() {
    const child = this.process;
    if (!child) return;
    this.process = undefined;
    child.kill("SIGTERM");
    assert.deepEqual(await child.ended, [0, null], child.log);
    assert.doesNotMatch(child.log, /CRITICAL/);
  }

  async kill() {
    const child = this.process;
    this.process = undefined;
    child.kill("SIGKILL");
    await child.ended;
  }

  /** {status, headers, body}. Text and buffers go as they are, anything else as JSON. */
  async request(method, path, body, headers = {}) {
    const raw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const sent = raw ? body : JSON.stringify(body);
    keepSeed(sent);
    const response = await fetch(this.url + path, {
      method,
      body: sent,
      headers: raw ? headers : { "content-type": "application/json", ...headers },
    });
    const text = await response.text();
    const json = /[/+]json/.test(response.headers.get("content-type") ?? "") && text;
    const answer = { status: response.status, headers: response.headers, body: json ? JSON.parse(text) : text };
    checkAnswer(method, path, answer);
    return answer;
  }

  /** The body of a request that must succeed. */
  async call(method, path, body, headers) {
    const response = await this.request(method, path, body, headers);
    assert.ok(response.status < 300, `${method} ${path}: ${JSON.stringify(response.body)}`);
    return response.body;
  }

  get(path) {
    return this.call("GET", path);
  }

  post(path, body, headers) {
    return this.call("POST", path, body, headers);
  }

  put(path, body) {
    return this.call("PUT", path, body);
  }
}
