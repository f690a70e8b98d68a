// Tables and logs that could be misread: each gives the clean result, or a message with the cause.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { Daemon, attempt, file, ruld, scratch } from "./harness.mjs";

const HOURLY = "asset,time,x\na,2024-11-03T03:00Z,1\na,2024-11-03T04:00Z,2\n";
const HOURLY_REPORT = /x +2 +0 +1 +2 +2024-11-03T03:00:00Z +2024-11-03T04:00:00Z\n/;
const dryRun = (text, options) => ["import", "--dry-run", file("t.csv", text), ...options];
const report = (text, ...options) => ruld(dryRun(text, options));
const refusal = (text, ...options) => attempt(dryRun(text, options)).stderr;

test("a log's own kinds are not overridden by an option", () => {
  const log = (word) => file("e.csv", `asset,time,type\na,2024-11-01T01:00Z,Failure\na,2024-11-02T01:00Z,${word}\n`);
  assert.match(refusal(HOURLY, "--failures", log("replacement")), /line 3: .*"type" says "replacement".*--events/);
  assert.match(refusal(HOURLY, "--events", log("inspection"), "--kind", "failure"), /says "inspection"/);
  assert.match(refusal(HOURLY, "--replacements", log("")), /line 2: .*says "Failure"/);
  assert.match(report(HOURLY, "--failures", log("")), /failure events: 2/);
  assert.match(report(HOURLY, "--failures", log("seal"), "--ignore", "type"), /failure events: 2/);
  assert.match(report(HOURLY, "--failures", log("seal"), "--event-where", "type=seal"), /failure events: 1/);
  assert.match(report(HOURLY, "--failures", log("check"), "--kind-word", "check=skip"), /failure events: 1/);
});

test("beside hourly readings, a failure with a date alone needs a time of day", () => {
  const log = ["--failures", file("e.csv", "asset,date\na,2024-11-01\na,2024-11-02 05:00\n"), "--zone", "Europe/Berlin"];
  assert.match(refusal(HOURLY, ...log), /line 2: "2024-11-01" has no time of day.*--event-time-of-day/);
  assert.match(refusal(HOURLY, ...log, "--event-time-of-day", "late"), /must be like 23:59/);
  assert.match(report(HOURLY, ...log, "--event-time-of-day", "23:59"), /from 2024-11-01T22:59:00Z to 2024-11-02T04:00:00Z/);
  assert.match(report(HOURLY, ...log, "--step", "1d"), /from 2024-11-01T22:59:00Z/);
});

test("a token that may do only part of an import stores none of it", async (t) => {
  const path = join(scratch(), "tokens");
  const tokens = Object.fromEntries(["ingest", "operate", "admin"].map((role) =>
    [role, file(role, ruld(["token", role, "--role", role, "--file", path]))]));
  const daemon = await Daemon.start(t, { config: `tokens_file = ${path}\n` });
  const as = (role, ...args) => attempt(["import", "--url", daemon.url, "--fleet", "f", "--token-file", tokens[role], ...args]);
  const readings = file("r.csv", "asset,cycle,x\na,1,5\n");
  const log = ["--failures", file("e.csv", "asset,cycle\na,1\n")];
  assert.match(as("ingest", readings, "--create").stderr, /role ingest.*needs admin/);
  as("admin", "--create", "--settings", file("s.json", '{"clock": "cycle", "sensors": ["x"]}'));
  for (const role of ["ingest", "operate"]) assert.match(as(role, readings, ...log).stderr, /needs admin/);
  assert.match(as("ingest", readings, "--create").stdout, /1 stored/);
  assert.match(as("operate", ...log).stdout, /1 stored/);
});

test("the report names the assets, and those of events that have no readings", async (t) => {
  const daemon = await Daemon.start(t);
  const command = ["import", "--url", daemon.url, "--fleet", "f", "--create"];
  assert.match(ruld([...command, file("r.csv", 'asset,cycle,x\np1,1,5\n" p1 ",2,5\np2,1,5\n')]), /readings: 2 \("p1", "p2"\)/);
  const more = [file("r.csv", "asset,cycle,x\np3,1,5\n"), "--failures", file("e.csv", "asset,cycle\np1,2\np3,1\np-2,1\n")];
  for (let i = 0; i < 2; i++) assert.match(ruld([...command, ...more]), /no readings, perhaps misspelt: 1 \("p-2"\)/);
  assert.match(attempt([...command, file("r.csv", "asset,cycle,x\nP2,2,5\n")]).stderr, /"p2" and "P2" differ only in letter case/);
});

test("asset names that differ only in letter case are joined or kept apart as told", () => {
  const table = "asset,cycle,x\nÖl-1,1,5\nöl-1,2,5\n";
  assert.match(refusal(table), /differ only in letter case.*--asset-case/);
  assert.match(report(table, "--asset-case", "upper", "--failures", file("e.csv", "asset,cycle\nöL-1,2\n")), /1 \("ÖL-1"\)\nfailure/);
  assert.match(report(table, "--asset-case", "keep"), /readings: 2/);
});

test("a time is joined from its columns, in the zone that its header states", () => {
  const table = (header, row) => `asset,${header},x\na,${row(3)},1\na,${row(4)},2\n`;
  for (const [header, row, ...options] of [
    ["Year,Month,Day,Hour", (h) => `2024,11,3,${h}`, "--zone", "UTC"],
    ["day,month,year,hour,min,sec", (h) => `3,Nov,2024,${h},0,0`, "--zone", "UTC"],
    ["year,month,day,time", (h) => `2024,11,3,${h}:00`, "--zone", "UTC"],
    ["date,hour (UTC)", (h) => `2024-11-03,${h}`],
    ["when,hour", (h) => `2024-11-03,${h}`, "--zone", "UTC", "--date-column", "when", "--time-column", "hour"],
    ["date,time", (h) => `2024-11-03 00:00:00,${h}:00`, "--zone", "UTC"],
    ["Time (UTC)", (h) => `2024-11-03 ${h}:00`, "--zone", "Europe/Berlin"],
    ["timestamp_utc", (h) => `2024-11-03 ${h}:00`],
    ["Time [UTC+5:30]", (h) => `2024-11-03 ${h + 5}:30`],
    ["Time (Europe/Berlin)", (h) => `2024-11-03 ${h + 1}:00`],
  ]) {
    const text = report(table(header, row), ...options);
    assert.match(text, HOURLY_REPORT, header);
    assert.match(text, /last\n +x .*\nAssets/, header);
  }
  assert.match(report("asset,date,HR\na,2024-11-03,20\na,2024-11-04,21\n", "--zone", "UTC"), /HR +2 /);
});

test("a long table's column of units is read, or named as the assets", () => {
  const table = (unit) => `asset,cycle,sensor,value,Units\na,1,p,2,bar\na,1,t,60,C\na,2,p,29,${unit}\n`;
  assert.match(refusal(table("psi")), /line 4: "p" is in psi here and in bar above/);
  assert.match(report(table("psi"), "--ignore", "units"), /p +2 /);
  assert.match(report(table("Bar")), /p +2 /);
  const byUnit = "unit,cycle,sensor,value\nu1,1,p,2\nu2,1,p,3\n";
  assert.match(refusal(byUnit), /unit of measure.*--asset-column unit/);
  assert.match(report(byUnit, "--asset-column", "unit"), /"u1", "u2"/);
});

test("totals, a header behind # and lines of metadata leave the clean table", () => {
  const clean = report("asset,cycle,x\na,1,5\na,2,3\n").replace(/.*\n/, "");
  for (const [table, ...options] of [
    ["asset,cycle,x\na,1,5\na,2,3\nTotal,3,8\n"],
    ["cycle,asset,x\n1,a,5\n2,a,3\n,a Total,8\n,Grand Total,8\n"],
    ["x,asset\n5,a\n3,a\n8,TOTAL:\n", "--count-rows"],
    ["# asset cycle x\na 1 5\na 2 3\n"],
    ["# x,asset,cycle\n5,a,1\n3,a,2\n"],
    ["#,asset,cycle,x\n1,a,1,5\n2,a,2,3\n"],
    ["Asset,a\nSite,North\ncycle,x\n1,5\n2,3\n", "--asset", "a"],
    ["Machine,a\nDate,2024-01-01\nRate,10\nname,x,\na,5,\na,3,\n", "--asset-column", "name", "--count-rows"],
  ])
    assert.equal(report(table, ...options).replace(/.*\n/, "").replace(/.*skipped.*\n/, ""), clean, table);
  assert.match(refusal("Machine,a\nDate,2024-01-01\nStamp,x,y\n2024-01-01T00:00Z,1,2\n"), /gives the asset.*on line 3/);
});

test("a column that rises like a clock is asked about", () => {
  const table = "asset,x,day\n" + [0, 2, 4, 7].map((day) => `a,${day % 3},${day}\nb,1,${day + 50}\n`).join("");
  assert.match(refusal(table), /"day" rises.*--cycle-column 'day'.*--time-unit.*--count-rows/);
  assert.match(report(table, "--cycle-column", "day"), /cycle from "day"/);
  assert.match(report(table, "--time-column", "day", "--time-unit", "d"), /time from "day"/);
  assert.match(report(table, "--count-rows"), /day +8 /);
  assert.match(report(table, "--ignore", "day"), /rows count as cycles/);
});

test("a refusal names what is wrong with the clock", () => {
  const two = "asset,Time (UTC),Time (local),x\na,2024-11-03 03:00,2024-11-03 04:00,1\na,2024-11-03 04:00,2024-11-03 05:00,2\n";
  assert.match(refusal(two), /several time columns \(2 "Time \(UTC\)", 3 "Time \(local\)"\).*--time-column/);
  assert.match(report(two, "--time-column", "2"), HOURLY_REPORT);
  assert.match(refusal("asset,time,x\na,1.7306E+09,1\n"), /line 2: .*scientific notation.*again\n/);
  assert.match(refusal("asset;cycle;x\na;1,23E+05;1\n"), /scientific notation/);
  assert.match(report("asset,time,x\na,1.7306028e+09,1\na,1.730606400E+09,2\n"), HOURLY_REPORT);
  const dotted = (...dates) => ["asset,time,x\n" + dates.map((date, i) => `a,${date} 0${i + 3}:00,${i + 1}\n`).join(""), "--zone", "UTC"];
  assert.match(report(...dotted("03.11.24", "03.11.24")), HOURLY_REPORT);
  assert.match(refusal(...dotted("11.13.24")), /dotted dates are read as day.month.year/);
  assert.match(refusal(...dotted("24.11.03", "24.11.04")), /with its day or with its year/);
  assert.match(report(...dotted("24.11.03", "24.11.03"), "--date-order", "year-first"), HOURLY_REPORT);
});

test("one refusal tells what both the assets and the clock need", () => {
  assert.match(refusal("No,Time,x\n,s,bar\n1,0.1,5\n"), /--asset-column.*Also, on line 3: .*--time-unit.*--count-rows/);
  assert.match(refusal("No,Time,x\n1,2024-11-03 04:00,5\n"), /--asset-column.*--zone/);
  assert.doesNotMatch(refusal("No,Time,x\n1,2024-11-03T04:00Z,5\n"), /Also/);
});

test("a CSV log posted as events is told the way in", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put("/v1/fleets/f", { clock: "cycle", sensors: ["x"] });
  const response = await fetch(`${daemon.url}/v1/fleets/f/events`, { method: "POST", body: "asset,cycle,kind\na,1,failure\n" });
  assert.equal(response.status, 400);
  assert.match((await response.json()).detail, /JSON only.*ruld import --events/);
});

test("an event in the future is refused before the fleet is made", async (t) => {
  const daemon = await Daemon.start(t);
  const { stderr } = attempt(["import", "--url", daemon.url, "--fleet", "f", "--create", file("r.csv", HOURLY),
    "--replacements", file("e.csv", "asset,time\na,2190-01-01T06:00Z\n")]);
  assert.match(stderr, /"a" is in the future.*--events-until/);
  assert.deepEqual((await daemon.get("/v1/fleets")).fleets, []);
});
