// InfluxData's own client, and the requests that Telegraf makes, against a real daemon.
import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { InfluxDB, Point } from "@influxdata/influxdb-client";
import { Daemon } from "./harness.mjs";

const pumps = { clock: "time", step_seconds: 60, sensors: ["oil temp", "starts", "running"] };
const readings = (daemon) => daemon.get("/v1/fleets/pumps/readings?format=json");

test("InfluxData's npm client writes unchanged, at each precision", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put("/v1/fleets/pumps", pumps);
  const asset = "pump 1,a=b";
  const expected = [];
  for (const precision of ["s", "ms", "us", "ns"]) {
    const writer = new InfluxDB({ url: daemon.url, token: "unused" }).getWriteApi("plant", "data", precision, { maxRetries: 0 });
    for (let i = 0; i < 50; i++) {
      const time = new Date(Date.UTC(2024, 10, 3, 0, expected.length));
      writer.writePoint(new Point("pumps").tag("asset", asset).floatField("oil temp", i - 0.5).intField("starts", i)
        .booleanField("running", i % 2).stringField("note", 'a "b",\nc\\').timestamp(time));
      expected.push({ asset, time: time.toISOString().replace(".000", ""), "oil temp": i - 0.5, starts: i, running: i % 2 });
    }
    await writer.close();
  }
  assert.deepEqual(await readings(daemon), expected);
  assert.equal((await daemon.get("/v1/rejections")).total, 0);
});

test("Telegraf's gzipped, chunked batch is stored around its bad lines, which are listed", async (t) => {
  const daemon = await Daemon.start(t);
  await daemon.put("/v1/fleets/pumps", pumps);
  const form = { "content-type": "application/x-www-form-urlencoded" };
  await daemon.post("/query", "q=CREATE+DATABASE+%22telegraf%22", form);
  const body = gzipSync("cpu,host=h idle=99 1730602800000000000\npumps,asset=a starts=7i 1730602800000000000\n" +
    "pumps,asset=a starts= 1730602860000000000\n");
  const post = request(`${daemon.url}/write?db=telegraf`, { method: "POST", headers: { "content-encoding": "gzip" } });
  post.write(body.subarray(0, 20));
  post.end(body.subarray(20));
  const [response] = await once(post, "response");
  assert.equal(response.resume().statusCode, 204);
  assert.deepEqual(await readings(daemon), [{ asset: "a", time: "2024-11-03T03:00:00Z", starts: 7 }]);
  const reasons = (await daemon.get("/v1/rejections")).rejections.map(({ line, reason }) => `${line} ${reason}`).sort();
  assert.match(reasons.join("\n"), /^1 there is no fleet "cpu".*\n3 the field "starts" is not a number/);
  assert.equal((await daemon.request("POST", "/write", "cpu,host=h idle=99")).status, 400);
});
