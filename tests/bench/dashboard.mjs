// How long a new browser tab takes to show a fleet of 10,000 assets, and an asset with a million
// readings in one life. Usage: node tests/bench/dashboard.mjs
import { launch, visit } from "../browser/page.mjs";
import { deploy, inPieces, simulated, toCsv } from "../system/fixture.mjs";
import { Daemon, eventually } from "../system/harness.mjs";

const ASSETS = 10_000;
const READINGS = 1_000_000;
const TRIES = 5;

const fixture = simulated();
const cleanups = [];
const daemon = await Daemon.start({ after: (cleanup) => cleanups.push(cleanup) });

async function load(fleet, count, place) {
  await deploy(daemon, fleet, fixture.model);
  for (const piece of inPieces([...Array(count).keys()], 50_000)) {
    const rows = piece.map((i) => ({ ...fixture.history[i % fixture.history.length], ...place(i) }));
    await daemon.post(`/v1/fleets/${fleet}/readings`, toCsv(rows, Object.keys(rows[0])));
  }
  await eventually(async () => (await daemon.get(`/v1/fleets/${fleet}`)).rebuilding === 0, "the fleet");
}

/** Runs in the page: the time from the start of navigation to the first frame that has `selector`. */
async function shownAt(selector) {
  do await new Promise(globalThis.requestAnimationFrame);
  while (!globalThis.document.querySelector(selector));
  return performance.now();
}

async function time(browser, what, hash, selector) {
  const times = [];
  for (let i = 0; i < TRIES; i++) {
    await visit(browser, daemon, hash, async (page) => {
      times.push(Math.round(await page.evaluate(shownAt, selector)));
    });
  }
  console.log(`${what}: median ${[...times].sort((a, b) => a - b)[TRIES >> 1]} ms of ${times.join(", ")}`);
}

await load("many", 20 * ASSETS, (i) => ({ asset: `pump-${Math.floor(i / 20)}`, cycle: (i % 20) + 1 }));
await load("long", READINGS, (i) => ({ asset: "pump", cycle: i + 1 }));
const browser = await launch();
await time(browser, "10,000 assets, to the ranking", "#/fleets/many", ".ranking tbody tr");
await time(browser, "a million readings, to the figures", "#/fleets/long/assets/pump", ".figures");
await time(browser, "a million readings, to the chart of life", "#/fleets/long/assets/pump", ".tall canvas");
await time(
  browser,
  "a million readings, to the last chart",
  "#/fleets/long/assets/pump",
  ".charts > :last-child canvas",
);
await browser.close();
for (const cleanup of cleanups) await cleanup();
