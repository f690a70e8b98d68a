// The servers that the benchmark loads, each on loopback with a fresh directory, and the load itself.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { deploy } from "../system/fixture.mjs";
import { background, binary, Daemon, eventually, file, freePort, scratch } from "../system/harness.mjs";

/** A figure of /proc/PID/status, in bytes. */
export const memoryOf = (child, key = "VmHWM") =>
  1024 * new RegExp(`${key}:\\s*(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1];

/** Runs the load generator: {rate, refused, median, p99, longest, ownCores}, with latencies in ms. */
export async function load(server, options) {
  const all = { port: new URL(server.url).port, ...options };
  const child = background(join(dirname(binary), "tests/bench/load"), Object.entries(all).map(([key, value]) => `--${key}=${value}`));
  assert.deepEqual(await child.ended, [0, null], child.log);
  const result = JSON.parse(child.log);
  assert.equal(result.refused, 0, "the server refused requests");
  const each = options.format === "get" ? 1 : (options.rows ?? 1000);
  return { ...result, sent: result.requests * each, rate: (result.requests * each) / result.seconds };
}

/** Calls `work` with ruld at its default settings, serving the model as the fleet f. */
export async function withRuld(model, work) {
  const daemon = await Daemon.start({ after() {} });
  try {
    if (model) await deploy(daemon, "f", model);
    return await work(daemon);
  } finally {
    await daemon.stop();
    rmSync(daemon.data, { recursive: true });
  }
}

const PEERS = {
  VictoriaMetrics: async (data, port) => ["victoria-metrics", [`-storageDataPath=${data}`, `-httpListenAddr=127.0.0.1:${port}`, "-loggerLevel=ERROR"]],
  InfluxDB: async (data, port) => {
    const settings = `reporting-disabled = true
bind-address = "127.0.0.1:${await freePort()}"
[meta]
dir = "${data}/meta"
[data]
dir = "${data}/data"
wal-dir = "${data}/wal"
query-log-enabled = false
cache-max-memory-size = "4g"
[monitor]
store-enabled = false
[http]
bind-address = "127.0.0.1:${port}"
log-enabled = false
`;
    return ["influxd", ["-config", file("influxdb.conf", settings)]];
  },
};

/** The same with a peer, by its name. */
export async function withPeer(name, work) {
  const [data, port] = [scratch(), await freePort()];
  const peer = { url: `http://127.0.0.1:${port}`, process: background(...(await PEERS[name](data, port))) };
  try {
    const create = () => fetch(`${peer.url}/query?q=CREATE+DATABASE+f`, { method: "POST" });
    await eventually(() => create().then((response) => response.ok, () => false), name);
    return await work(peer);
  } finally {
    peer.process.kill("SIGKILL");
    await peer.process.ended;
    rmSync(data, { recursive: true });
  }
}
