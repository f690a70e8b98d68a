// The daemon beside databases that only store, and its own targets for reads, memory and restart.
import { statSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../system/harness.mjs";
import { load, memoryOf, withPeer, withRuld } from "./servers.mjs";

const MB = 1e6;
const READINGS = "/v1/fleets/f/readings";
const OURS = { format: "lines", path: "/write" };
const THEIRS = { format: "timed-lines", path: "/write?db=f" };

/** Long enough for many sweeps of the journal, and for every asset's first checkpoint. */
const SUSTAINED = { requests: 3000 };

async function sustain(server, options) {
  return { ...(await load(server, options)), memory: memoryOf(server.process) };
}

export async function benchIngest({ model, values }) {
  const ours = await withRuld(model, (daemon) => sustain(daemon, { values, ...OURS, ...SUSTAINED }));
  const rows = [];
  const memory = [];
  for (const peerName of ["VictoriaMetrics", "InfluxDB"]) {
    const theirs = await withPeer(peerName, (peer) => sustain(peer, { values, ...THEIRS, ...SUSTAINED, seconds: 30 }));
    rows.push({ work: "Line protocol", unit: "readings/s", ours: ours.rate, peerName, peer: theirs.rate, ratio: ours.rate / theirs.rate, target: 2 });
    memory.push({ work: "Peak memory under that load", unit: "MB", ours: ours.memory / MB, peerName, peer: theirs.memory / MB, ratio: theirs.memory / ours.memory, most: 100 });
  }
  for (const [format, target, requests] of [["csv", 1, SUSTAINED.requests], ["json", 1 / 3, 1000]]) {
    const { rate } = await withRuld(model, (daemon) => load(daemon, { values, format, path: READINGS, requests }));
    rows.push({ work: `The same as ${format.toUpperCase()}`, unit: "readings/s", ours: rate, peerName: "line protocol", peer: ours.rate, ratio: rate / ours.rate, target });
  }
  const singly = { values, rows: 1, connections: 64, seconds: 8 };
  const one = await withRuld(model, (daemon) => load(daemon, { ...singly, ...OURS }));
  const peer = await withPeer("InfluxDB", (server) => load(server, { ...singly, ...THEIRS }));
  rows.push({ work: "One reading a request, 64 connections", unit: "readings/s", ours: one.rate, peerName: "InfluxDB", peer: peer.rate, ratio: one.rate / peer.rate, target: 2 });
  return [...rows, ...memory, { work: "The load generator's own use", unit: "cores", ours: ours.ownCores }];
}

export function benchReads({ model, values }) {
  return withRuld(model, async (daemon) => {
    const peak = await load(daemon, { values, ...OURS, requests: 1000 });
    const flatOut = await load(daemon, { format: "get", connections: 16, seconds: 5 });
    const steady = () => load(daemon, { format: "get", connections: 16, rate: 1000, seconds: 10 });
    const [, beside] = await Promise.all([load(daemon, { values, ...OURS, first: peak.sent, rate: peak.rate / 2000, seconds: 10 }), steady()]);

    const failures = Array.from({ length: 2000 }, (_, i) => ({ asset: `a${i}`, kind: "failure", cycle: 90 }));
    await daemon.post("/v1/fleets/f/events", failures);
    await daemon.post("/v1/fleets/f/trainings", { epochs: 10000 });
    await eventually(async () => (await daemon.get("/v1/fleets/f/trainings/1")).progress, "the training to begin", 300);
    const training = await steady();
    return [
      { work: "`GET .../rul`", unit: "requests/s", ours: flatOut.rate, least: 30000 },
      { work: "Its 99th percentile, ingesting at half the peak", unit: "ms", ours: beside.p99, most: 5 },
      { work: "Its 99th percentile, while training", unit: "ms", ours: training.p99, most: 5 },
    ];
  });
}

async function timeRestart(daemon, end) {
  await daemon[end]();
  const start = performance.now();
  await daemon.launch();
  await daemon.get("/v1/fleets/f/assets/a99999/rul");
  const first = (performance.now() - start) / 1000;
  await eventually(async () => !(await daemon.get("/v1/fleets/f")).rebuilding, "every asset", 900);
  return [first, (performance.now() - start) / 1000];
}

export async function benchScale({ model, values }) {
  const small = await withRuld(model, (daemon) => sustain(daemon, { values, ...OURS, requests: 2000 }));
  return withRuld(model, async (daemon) => {
    const wide = { values, ...OURS, assets: 100000 };
    const early = await sustain(daemon, { ...wide, requests: 4000 });
    const late = await sustain(daemon, { ...wide, requests: 16000, first: early.sent });
    const [killed, killedAll] = await timeRestart(daemon, "kill");
    const [stopped, stoppedAll] = await timeRestart(daemon, "stop");
    return [
      { work: "Line protocol, 100,000 assets", unit: "readings/s", ours: late.rate },
      { work: "Memory for each further asset", unit: "bytes", ours: (late.memory - small.memory) / 90000, most: 4096 },
      { work: "Peak memory after 20 million readings, over that after 4", unit: "times", ours: late.memory / early.memory },
      { work: "First prediction after `kill -9`, with those", unit: "s", ours: killed, most: 2 },
      { work: "All 100,000 assets rebuilt", unit: "s", ours: killedAll },
      { work: "First prediction after a clean stop", unit: "s", ours: stopped, most: 2 },
      { work: "All rebuilt", unit: "s", ours: stoppedAll },
      { work: "Disk for each reading, with its prediction and checkpoints", unit: "bytes", ours: statSync(join(daemon.data, "ruld.db")).size / 20e6 },
    ];
  });
}
