// Runs the commands of docs/walkthrough.md as they stand there.
import assert from "node:assert/strict";
import { readFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { Daemon, attempt, binary, parseCsv, root, scratch, shared, trainer } from "./harness.mjs";

const sample = shared("data/azure_pdm");

test("the walk-through ends at served predictions that equal the offline ones", { skip: !sample }, async (t) => {
  const page = readFileSync(join(root, "docs/walkthrough.md"), "utf8");
  const commands = [...page.matchAll(/```sh\n(.*?)```/gs)].map((block) => block[1]).join("");
  const directory = scratch();
  for (const name of readdirSync(sample)) symlinkSync(join(sample, name), join(directory, name));
  const daemon = await Daemon.start(t);
  writeFileSync(join(directory, "page.sh"),
    'ruld() { if [ "$1" = train ]; then "$TRAINER" "$@"; else "$BINARY" "$@"; fi; }\n' +
    `${commands}ruld predict comp2.safetensors PdM_telemetry.csv "$@" --last >offline.csv\n`);
  const env = { ...process.env, RULD_URL: daemon.url, TRAINER: trainer, BINARY: binary };
  const { status, stdout, stderr } = attempt(["-e", "page.sh"], { program: "sh", cwd: directory, env });
  assert.equal(status, 0, stderr);

  const { assets } = await daemon.get("/v1/fleets/comp2/assets");
  const served = assets.filter((asset) => asset.rul !== null);
  const offline = new Map(parseCsv(readFileSync(join(directory, "offline.csv"), "utf8")).map((row) => [row.asset, row.rul]));
  assert.ok(served.length >= 15);
  for (const { asset, rul, cap } of served)
    assert.ok(Math.abs(rul - offline.get(asset)) <= Math.max(0.01, cap * 1e-4), `${asset}: ${rul}, ${offline.get(asset)}`);
  assert.match(stdout, new RegExp(`90% interval.*\n${served[0].asset} +stale +${served[0].rul.toFixed(1)} `));
});
