// Everything else that users call, at a usual size and at ten times that, with the longest that a
// request had to wait meanwhile.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { deploy } from "../system/fixture.mjs";
import { background, binary, Daemon, eventually, file, freePort, root, scratch } from "../system/harness.mjs";

const F = "/v1/fleets/f";

async function run(program, args, options) {
  const child = background(program, args, { stdio: ["ignore", "ignore", "pipe"], ...options });
  assert.deepEqual(await child.ended, [0, null], child.log);
}

async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

async function watched(daemon, work) {
  let [busy, longest] = [true, 0];
  const probe = (async () => {
    while (busy) {
      longest = Math.max(longest, await seconds(() => fetch(`${daemon.url}/healthz`).then((response) => response.text())));
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  })();
  const took = await seconds(work);
  busy = false;
  await probe;
  return { took, longest };
}

/** The works at one size: a fleet of 1,000 assets with 200 cycles, and one asset with 100,000. */
async function measure(model, values, scale) {
  const [header, ...samples] = readFileSync(values, "utf8").trim().split("\n");
  const rows = (asset, count, offset) => Array.from({ length: count }, (_, i) => `${asset},${i + 1},${samples[(offset + i) % samples.length]}\n`).join("");
  const table = (name, body) => file(name, `asset,cycle,${header}\n${body}`);
  const fleet = table("fleet.csv", Array.from({ length: 1000 * scale }, (_, i) => rows(`a${i}`, 200, 131 * i)).join(""));
  const old = table("old.csv", rows("old", 100000 * scale, 0));
  const [sensor, other] = header.split(",").slice(1);
  const spec = file("spec.json", JSON.stringify({ target: sensor, inputs: [other], experts: [{ name: "law", formula: `0.4 * ${other}`, valid: { [other]: [1400, null] } }, { name: "rest", learned: { hidden: 4 } }] }));
  const fitted = join(scratch(), "hme");

  const port = await freePort();
  const broker = background("mosquitto", ["-c", file("mosquitto.conf", `listener ${port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nmax_inflight_messages 1000\n`)]);
  const daemon = await Daemon.start({ after() {} }, { config: `[mqtt]\nhost = 127.0.0.1\nport = ${port}\ntopic = plant=f\n` });
  await deploy(daemon, "f", model);
  const command = (...args) => run(binary, args, { env: { ...process.env, RULD_URL: daemon.url }, cwd: root });
  const fetchAll = (path) => run("curl", ["-sSf", "--noproxy", "*", daemon.url + path]);
  const stored = async () => (await daemon.get(F)).readings.stored;
  const messages = Array.from({ length: 5000 * scale }, (_, i) => JSON.stringify({ asset: `q${i % 500}`, cycle: 1 + Math.floor(i / 500), [sensor]: i })).join("\n");

  const works = {
    "`predict`, 200,000 rows": () => command("predict", model, fleet),
    "`evaluate`, the same": () => command("evaluate", model, fleet, "--all-failed"),
    "`hme fit`, the same": () => command("hme", "fit", spec, fleet, "--out", fitted),
    "`hme predict`, the same": () => command("hme", "predict", fitted, fleet),
    "`import`, the same": () => command("import", fleet, "--fleet", "f"),
    "Export, the same": () => fetchAll(`${F}/readings`),
    "The first 100 of 1,000 assets": () => fetchAll(`${F}/assets?limit=100`),
    "`/metrics`": () => fetchAll("/metrics"),
    "A model switch": async () => {
      await deploy(daemon, "f", model);
      await eventually(async () => !(await daemon.get(F)).rebuilding, "the switch", 900);
    },
    "`import`, one asset of 100,000 rows": () => command("import", old, "--fleet", "f"),
    "Its `history`, 1,000 points": () => fetchAll(`${F}/assets/old/history?points=1000`),
    "Its `explanation`": () => fetchAll(`${F}/assets/old/explanation`),
    "Its reading, 100 cycles late": () => daemon.post(`${F}/readings`, { asset: "old", cycle: 100000 * scale - 100, [sensor]: 1 }),
    "MQTT, 5,000 messages": async () => {
      const before = await stored();
      await run("sh", ["-c", `mosquitto_pub -h 127.0.0.1 -p ${port} -t plant -q 1 -l <"$0"`, file("messages", `${messages}\n`)]);
      await eventually(async () => (await stored()) === before + 5000 * scale, "the messages", 900);
    },
    "`backup` of all that": () => command("backup", "--data", daemon.data, join(scratch(), "backup.db")),
  };
  const results = {};
  for (const [name, work] of Object.entries(works)) results[name] = await watched(daemon, work);
  await daemon.stop();
  broker.kill();
  return results;
}

export async function benchGrowth({ model, values }) {
  const [usual, tenfold] = [await measure(model, values, 1), await measure(model, values, 10)];
  return Object.keys(usual).map((work) => ({ work, usual: usual[work].took, tenfold: tenfold[work].took, stall: 1000 * tenfold[work].longest }));
}
