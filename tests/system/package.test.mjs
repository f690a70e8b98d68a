// The package and the unit, checked without installing anything on this machine.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { deploy, simulated } from "./fixture.mjs";
import { attempt, binary, Daemon, eventually, file, root, ruld, sanitized, scratch } from "./harness.mjs";

const plain = { skip: sanitized && "the same without the sanitizers" };
const run = (program, ...args) => ruld(args, { program, cwd: root });
const make = (...args) => run("env", "-u", "MAKEFLAGS", "make", "-s", `BUILD=${dirname(binary)}`, "-o", binary, ...args);

test("make install gives a working program and a hardened unit, and uninstall removes them", plain, () => {
  const prefix = scratch();
  make("install", `PREFIX=${prefix}`);
  assert.match(run(join(prefix, "bin/ruld"), "--version"), /^ruld \d/);
  const unit = join(prefix, "lib/systemd/system/ruld.service");
  const verified = attempt(["verify", "--man=no", unit], { program: "systemd-analyze" });
  assert.deepEqual([verified.status, verified.stderr], [0, ""]);
  run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit);

  const settings = join(prefix, "etc/ruld/ruld.conf");
  assert.equal(attempt(["serve", "--check", "--config", settings]).status, 78, "it does not start without its tokens");
  ruld(["token", "admin", "--role", "admin", "--file", join(prefix, "etc/ruld/tokens")]);
  ruld(["serve", "--check", "--config", settings]);
  make("uninstall", `PREFIX=${prefix}`);
  assert.deepEqual(run("find", prefix, "-type", "f", "-printf", "%P\n").trim().split("\n").sort(), ["etc/ruld/ruld.conf", "etc/ruld/tokens"]);
});

test("lintian finds no error in the package", plain, () => {
  make("deb");
  const name = readdirSync(dirname(binary)).find((each) => each.endsWith(".deb"));
  const checked = attempt(["--fail-on", "error", join(dirname(binary), name)], { program: "lintian" });
  assert.equal(checked.status, 0, checked.stdout);
});

function allowedCalls(group) {
  const members = run("systemd-analyze", "syscall-filter", group).split("\n").slice(1).map((line) => line.trim());
  return members.filter((name) => /^[@\w]/.test(name)).flatMap((name) => (name[0] === "@" ? allowedCalls(name) : name));
}

test("the daemon makes no system call that the unit forbids", plain, async (t) => {
  const unit = readFileSync(join(root, "systemd/ruld.service"), "utf8");
  const allowed = new Set(allowedCalls(/^SystemCallFilter=(\S+)$/m.exec(unit)[1]));
  const trace = join(scratch(), "trace");
  const fixture = simulated();
  const daemon = await Daemon.start(t, {
    prefix: ["strace", "-D", "-f", "-o", trace],
    config: `[webhook]\nurl = http://localhost:1/\nsecret_file = ${file("secret", "s")}\n[mqtt]\nhost = localhost\nport = 1\ntopic = a=f\n`,
  });
  await deploy(daemon, "f", fixture.model);
  await daemon.post("/v1/fleets/f/readings", fixture.history);
  await eventually(() => /cannot notify/.test(daemon.process.log), "an attempt to notify");
  await daemon.post("/v1/fleets/f/events", fixture.events);
  await daemon.post("/v1/fleets/f/trainings", { epochs: 1, members: 1 });
  await eventually(async () => (await daemon.get("/v1/fleets/f/trainings/1")).finished, "the training");
  for (const path of ["/", "/metrics", "/v1/fleets/f/readings", "/v1/fleets/f/scorecard"]) await daemon.get(path);
  daemon.process.kill("SIGHUP");
  await eventually(() => /reloaded/.test(daemon.process.log), "the reload");
  await daemon.stop();

  const calls = new Set([...readFileSync(trace, "utf8").matchAll(/^\d+ +(\w+)\(/gm)].map((match) => match[1]));
  assert.ok(calls.has("fdatasync") && calls.has("setpriority"));
  assert.deepEqual([...calls].filter((call) => !allowed.has(call)), []);
});
