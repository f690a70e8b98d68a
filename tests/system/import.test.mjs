// Files as plant tools export them, through `ruld import` and `ruld replay` into a real daemon.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { once } from "node:events";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { Daemon, attempt, background, binary, file, parseCsv, ruld, sanitized, shared } from "./harness.mjs";
import { seeded } from "./random.mjs";

const sensors = ["vibration", "temperature", "pressure"];

/** A fleet's stored values, sorted, as "asset clock sensor value"; a bad one is null. */
async function stored(daemon, fleet) {
  const rows = await daemon.get(`/v1/fleets/${fleet}/readings?format=json`);
  return rows
    .flatMap(({ asset, time, cycle, run, ...values }) =>
      Object.entries(values).map(([name, value]) => `${asset} ${time ?? `${run ?? 0}/${cycle}`} ${name} ${value}`))
    .sort();
}

test("each sample of plant data gives its stated result", { skip: !shared("formats") }, async (t) => {
  const daemon = await Daemon.start(t);
  const sample = (name) => shared(`formats/${name}`);
  const clean = parseCsv(readFileSync(sample("clean.csv"), "utf8"))
    .flatMap((row) => sensors.map((name) => `${row.asset} ${row.timestamp} ${name} ${row[name]}`))
    .sort();
  const minus2 = clean.map((value) =>
    /pump-1 .*T05.* vibration|pump-2 .*T07.* temperature/.test(value) ? value.replace(/\S+$/, "null") : value);
  const berlin = ["--zone", "Europe/Berlin"];
  const map = ["--map", sample("tagmap.csv")];
  const newYork = ["--zone", "America/New_York", "--date-order", "month-first"];
  const cases = [
    ["clean.csv", [], clean],
    ["01_pi_wide.csv", map, /line 3: .*--zone/],
    ["01_pi_wide.csv", [...map, ...berlin], minus2, /"Bad Input" \(1\), "I\/O Timeout" \(1\)/],
    ["03_pi_compressed_pairs.csv", [...map, ...berlin], /several time columns/],
    ["04_ignition_tall.csv", [...map, ...berlin], minus2, /Bad_Stale" \(1\).*Bad_NotConnected" \(1\)/],
    ["05_wincc.csv", [...map, ...berlin], /line 2: .*--good-quality/],
    ["05_wincc.csv", [...map, ...berlin, "--good-quality", "1"], minus2, /"quality 0" \(2\)/],
    ["07_influx_annotated.csv", [], clean],
    ["08_grafana_excel_utf16.csv", [...map, ...berlin], /line 1: .*--encoding/],
    ["08_grafana_excel_utf16.csv", [...map, ...berlin, "--encoding", "utf-16"], clean],
    ["09_excel_de.csv", [...berlin, "--encoding", "windows-1252"], clean],
    ["10_day_month_ambiguous.csv", ["--zone", "UTC"], /line 2: .*--date-order/],
    ["10_day_month_ambiguous.csv", ["--zone", "UTC", "--date-order", "day-first"], clean],
    ["11_us_dst_repeated_hour.csv", newYork, /line 4: .*happens twice.*--repeated-hour/],
    ["11_us_dst_repeated_hour.csv", [...newYork, "--repeated-hour", "row-order"], clean],
    ["12_telegraf_late_duplicate.lp", [], clean, /no sensor: 45\n.*\n.*12 stored, 3 there already/],
    ["13_telegraf_opcua.lp", [], minus2],
    ["14_telegraf_batch.json", [], clean],
    ["15_kepware.jsonl", map, minus2],
  ];
  const freshFleet = async () => {
    await daemon.request("DELETE", "/v1/fleets/pumps");
    await daemon.put("/v1/fleets/pumps", { clock: "time", step_seconds: 3600, sensors });
  };
  for (const [name, options, result, report] of cases) {
    await freshFleet();
    const command = ["import", sample(name), "--url", daemon.url, ...options];
    const first = attempt(command);
    if (result instanceof RegExp) {
      assert.match(first.stderr, result);
      assert.equal(first.status, 1);
      assert.deepEqual(await stored(daemon, "pumps"), []);
      continue;
    }
    assert.match(first.stdout, report ?? /stored/, first.stderr);
    assert.match(ruld(command), / 0 stored/, name);
    assert.deepEqual(await stored(daemon, "pumps"), result, name);
  }

  const posts = [
    ["01_pi_wide.csv", "/v1/fleets/pumps/readings?zone=Europe/Berlin", minus2],
    ["05_wincc.csv", "/v1/fleets/pumps/readings?zone=Europe/Berlin&good-quality=1&ignore=$RT_*", minus2],
    ["12_telegraf_late_duplicate.lp", "/write", clean],
    ["13_telegraf_opcua.lp", "/write?db=pumps", minus2],
    ["14_telegraf_batch.json", "/v1/fleets/pumps/readings", clean],
    ["15_kepware.jsonl", "/v1/fleets/pumps/readings", minus2],
  ];
  for (const [name, path, result] of posts) {
    await freshFleet();
    ruld(["import", "--url", daemon.url, ...map, "--save-map"]);
    await daemon.post(path, readFileSync(sample(name)));
    assert.deepEqual(await stored(daemon, "pumps"), result, name);
  }
});

test("the filter bench's errors lead to the options that read it", { skip: !shared("data/filter") }, () => {
  const command = ["import", "--dry-run", shared("data/filter/test.csv")];
  assert.match(attempt(command).stderr, /--asset-column.*--count-rows/);
  const report = ruld([...command, "--asset-column", "Data_No", "--count-rows"]);
  assert.match(report, /Differential_pressure +18855 +0/);
  assert.match(report, /passed over: "Time", "Bias_type"/);
  assert.doesNotMatch(report, /RUL/);
});

test("a fleet is created from its files, and its export reads back", async (t) => {
  const daemon = await Daemon.start(t);
  const table = file("log.csv.gz", gzipSync(
    "Machine;Timestamp;Flow [l/s];Shift;RUL;Load\n" +
    '"=a;1";2024-01-01T00:00:03Z;0,1;early;9;16777216\n' +
    '"=a;1";2024-01-01T00:10:01Z;1e-7;late;8;\n' +
    "b;2024-01-01T00:00:00Z;-3,25;late;7;1\n"));
  const command = ["import", table, "--url", daemon.url, "--fleet", "north/1"];
  assert.match(attempt(command).stderr, /add --create/);
  assert.match(ruld([...command, "--create", "--dry-run"]),
    /Flow +3 +0 +-3.25 +0.1 +2024-01-01T00:00:00Z +2024-01-01T00:10:01Z\n.*\n +passed over: "Shift"/);
  assert.deepEqual((await daemon.get("/v1/fleets")).fleets, []);

  ruld([...command, "--create"]);
  const fleet = await daemon.get("/v1/fleets/north%2F1");
  assert.deepEqual([fleet.step_seconds, fleet.sensors, fleet.units], [600, ["Flow", "Load"], { Flow: "l/s" }]);
  const exported = await daemon.get("/v1/fleets/north%2F1/readings");
  ruld(["import", file("export.csv", exported), "--url", daemon.url, "--fleet", "copy", "--create"]);
  assert.deepEqual(await stored(daemon, "copy"), await stored(daemon, "north%2F1"));
  assert.ok((await stored(daemon, "copy")).includes("=a;1 2024-01-01T00:10:01Z Flow 1e-7"));
});

test("names that look like numbers, dates, comments or roles are imported as they are", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put("/v1/fleets/f", { clock: "cycle", sensors: ["3.1.10", "7", "unit", "value", "tag"] });
  const row = { asset: "#default", cycle: 1, "3.1.10": 1, 7: 2, unit: 3, value: 4, tag: 5 };
  ruld(["import", file("row.json", JSON.stringify(row)), "--url", daemon.url]);
  assert.deepEqual(await daemon.get("/v1/fleets/f/readings?format=json"), [row]);
});

test("the report tells of rows that count as cycles, and of rows that replace one another", () => {
  const report = (text) => ruld(["import", "--dry-run", file("t.csv", text)]);
  assert.match(report("asset,x\na,5\nb,6\na,7\n"), /x +3 +0 +5 +7 +1 +2\n.*rows count as cycles/);
  assert.match(report("asset,cycle,x\na,0,5\nb,0,6\na,0,7\n"), /repeat the cycle.*: 1\n/);
});

test("a mistake in the last row or in an event stores nothing", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put("/v1/fleets/f", { clock: "cycle", sensors: ["x"] });
  const rows = "asset,cycle,x\n" + Array.from({ length: 50000 }, (_, i) => `a,${i + 1},1\n`).join("");
  const refusal = (...args) => attempt(["import", "--url", daemon.url, ...args]).stderr;
  assert.match(refusal(file("r.csv", rows + "a,1.5,1\n")), /r.csv: line 50002: "cycle"/);
  assert.match(refusal(file("r.csv", rows), "--events", file("e.csv", "asset,cycle,kind\na,9,Breakdown\n")),
    /e.csv: line 2: .*--kind-word 'Breakdown=failure'/);
  assert.match(refusal(file("r.csv.gz", gzipSync(rows).subarray(0, 60000))), /cannot read it/);
  assert.deepEqual(await stored(daemon, "f"), []);
});

test("event logs are filtered and translated, and loading one twice changes nothing", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put("/v1/fleets/f", { clock: "time", step_seconds: 60, sensors: ["x"] });
  const orders = file("orders.csv", "Work orders\n\nOrder;Equipment;Closed;Type;Part;Comment\n" +
    'W1;p1;13.01.2024 08:00;Breakdown;seal;"leaked;\nreplaced"\nW2;p1;14.01.2024 08:00;PM;motor;\n' +
    "W3;p2;15.01.2024 08:00;PM;seal;\nW4;p2;16.01.2024 08:00;Inspection;seal;\n");
  const command = ["import", "--url", daemon.url, "--events", orders, "--zone", "Europe/Berlin",
    "--id-column", "Order", "--event-where", "part=seal", "--kind-word", "breakdown=failure",
    "--kind-word", "PM=replacement", "--kind-word", "Inspection=skip"];
  assert.match(attempt([...command, "--event-where", "prat=motor"]).stderr, /no log has .*prat/);
  const readings = file("r.csv", "asset,time,x\np1,2024-01-14T00:00:00Z,1\n");
  assert.match(ruld([...command, readings, "--dry-run"]), /after the last reading: 1.*--events-until 2024-01-14T00:00:00Z/);
  assert.match(ruld([...command, "--events-until", "2024-01-13 08:00"]), /1 stored, 0 there already/);
  assert.match(ruld(command), /1 stored, 1 there already/);
  assert.match(ruld(command), /0 stored, 2 there already/);
  const { events } = await daemon.get("/v1/fleets/f/events");
  assert.deepEqual(events.map(({ id, asset, kind, time, note }) => [id, asset, kind, time, note]).sort(), [
    ["W1", "p1", "failure", "2024-01-13T07:00:00Z", "leaked;\nreplaced"],
    ["W3", "p2", "replacement", "2024-01-15T07:00:00Z", undefined],
  ]);
});

test("the importer's memory does not grow with the file", { skip: sanitized }, async (t) => {
  const daemon = await Daemon.start(t);
  const peakKb = async (rows) => {
    const lines = Array.from({ length: rows }, (_, i) => `a${i % 50},${1 + Math.floor(i / 50)},${i % 977}.25\n`);
    const child = background(binary,
      ["import", file("big.csv", "asset,cycle,x\n" + lines.join("")), "--url", daemon.url, "--fleet", `f${rows}`, "--create"]);
    let peak = 0;
    const watch = setInterval(() => {
      const status = child.exitCode === null ? readFileSync(`/proc/${child.pid}/status`, "utf8") : "";
      peak = Math.max(peak, Number(/VmHWM:\s+(\d+)/.exec(status)?.[1] ?? 0));
    }, 2);
    await child.ended;
    clearInterval(watch);
    assert.match(child.log, new RegExp(`${rows} stored`));
    return peak;
  };
  const [small, large] = [await peakKb(60000), await peakKb(600000)];
  assert.ok(small > 0 && large < small + 5000, `${small} kB, then ${large} kB`);
});

test("replay interleaves assets, sends the token, and tries again after a 503 or a cut", async (t) => {
  const bodies = [];
  const server = createServer(async (request, response) => {
    let body = "";
    for await (const piece of request) body += piece;
    if (request.headers.authorization !== "Bearer secret") return response.writeHead(401).end('{"detail":"no token"}');
    if (request.method === "GET") return response.end('{"clock":"cycle","sensors":["x"]}');
    bodies.push(body.split("\n")[1]);
    if (bodies.length === 1) return response.writeHead(503).end();
    return bodies.length === 2 ? request.socket.destroy() : response.end('{"stored":1}');
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const table = file("t.csv", "asset,cycle,x\na,1,1\na,2,Bad\na,1,3\nb,1,4\nb,3,5\n");
  const replay = async (...options) => {
    const child = background(binary, ["replay", table, "--url", url, "--fleet", "f", "--rate", "39", ...options],
      { env: { ...process.env, RULD_TOKEN: "" } });
    await child.ended;
    return child.log;
  };
  assert.match(await replay(), /^ruld replay: no token\n$/);
  assert.match(await replay("--token-file", file("token", "secret\n")), /5 stored/);
  assert.deepEqual(bodies, ["a,1,,1", "a,1,,1", "a,1,,1", "b,1,,4", "a,2,,null", "a,1,,3", "b,3,,5"]);
});

test("replay stores what import does, also when a counter restarts", async (t) => {
  const daemon = await Daemon.start(t);
  const life = (asset, level) => Array.from({ length: 30 }, (_, i) => `${asset},${i + 1},${level + i}\n`).join("");
  const table = file("t.csv", "asset,cycle,x\n" + life("a", 100) + life("b", 200) + life("a", 300));
  ruld(["import", table, "--url", daemon.url, "--fleet", "imported", "--create"]);
  ruld(["replay", table, "--url", daemon.url, "--fleet", "replayed", "--create", "--rate", "400"]);
  const replayed = await stored(daemon, "replayed");
  assert.deepEqual(replayed, await stored(daemon, "imported"));
  assert.ok(replayed.length === 90 && replayed.includes("a 1/30 x 329"));
});

test("a rounded copy of the history opens no run, and what replaces or restarts is counted", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put("/v1/fleets/f", { clock: "cycle", sensors: ["x", "y"] });
  const random = seeded(1);
  const rows = [40, 25, 30].flatMap((length) => Array.from({ length }, (_, i) => [i + 1, 60 + 9 * random(), random()]));
  const load = (list, decimals) => ruld(["import", "--url", daemon.url, file("t.csv",
    "asset,cycle,x,y\n" + list.map(([cycle, x, y]) => `a,${cycle},${x.toFixed(decimals - 1)},${y.toFixed(decimals)}\n`).join(""))]);
  assert.match(load(rows, 5), /95 stored.*\nNew runs.*: 2\.\n.*"run"/);
  const precise = await stored(daemon, "f");
  for (const decimals of [2, 5]) assert.match(load(rows, decimals), /\nRows that replaced.*: 95\.\nIf/);
  assert.deepEqual(await stored(daemon, "f"), precise);

  const counts = async (row) => {
    const { stored, replaced, new_runs } = await daemon.post("/v1/fleets/f/readings", { asset: "b", ...row });
    return [stored, replaced, new_runs];
  };
  assert.deepEqual(await counts({ cycle: 1, x: 1.4 }), [1, 0, 0]);
  assert.deepEqual(await counts({ cycle: 2, x: 2 }), [1, 0, 0]);
  assert.deepEqual(await counts({ cycle: 2, y: 2 }), [1, 0, 0]);
  assert.deepEqual(await counts({ cycle: 2, y: 3 }), [1, 1, 0]);
  assert.deepEqual(await counts({ cycle: 1, x: 1 }), [1, 0, 1]);
  assert.deepEqual(await counts({ cycle: 1, x: 7, run: 5 }), [1, 0, 0]);

  await daemon.call("DELETE", "/v1/fleets/f/assets/a");
  assert.match(load(rows.toReversed(), 5), /Rows that replaced.*"run"/s);
});
