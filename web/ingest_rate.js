// The rate of readings, from how the fleet's counter has moved while the page has been open.
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { tenths, whole } from "./format.js";
import { empty, figure, panel } from "./parts.js";

const KEPT_MS = 15 * 60_000;
const LEAST_SHOWN_MS = 3 * 60_000;
/** A feed comes in bursts, so a rate is taken over this many samples. */
const AVERAGED = 8;

/** @type {{fleet: string, time: number, stored: number}[]} */
let samples = [];

/** @param {Fleet | undefined} fleet @param {number | undefined} time When it was read. */
export function noteIngest(fleet, time) {
  if (!fleet || !time) return;
  const { stored } = fleet.readings;
  const last = samples.at(-1);
  // The counter starts again with the daemon.
  if (last && (last.fleet !== fleet.name || stored < last.stored)) samples = [];
  else if (last && time - last.time < 1000) return;
  samples = [
    ...samples.filter((sample) => time - sample.time < KEPT_MS),
    { fleet: fleet.name, time, stored },
  ];
}

/** @param {typeof samples[0]} from @param {typeof samples[0]} to */
const rate = (from, to) => (1000 * (to.stored - from.stored)) / (to.time - from.time);

/** @param {Fleet} fleet */
export function ingestPanel({ readings }) {
  const last = samples[samples.length - 1];

  const values = samples.slice(1).map((sample, i) => rate(samples[Math.max(0, i + 1 - AVERAGED)], sample));
  return panel(
    "Ingest",
    h("span.muted", "counts are since the daemon started"),
    h(
      "dl.figures",
      figure("Readings a second", tenths(values.at(-1))),
      figure("Stored", whole(readings.stored)),
      figure("Duplicates", whole(readings.duplicates)),
      figure("Set aside", whole(readings.set_aside)),
      figure("Rejected", whole(readings.rejected)),
    ),
    values.length > 1
      ? chart({
          title: "Since this page was opened",
          x: samples.slice(1).map((sample) => sample.time),
          xName: "time",
          series: [{ name: "Readings a second", colour: "accent", values, text: (i) => tenths(values[i]) }],
          xRange: [Math.min(samples[0].time, last.time - LEAST_SHOWN_MS), last.time],
          yRange: [0, 1.1 * Math.max(1, ...values)],
          version: last.time,
        })
      : h("div.chart-room", empty("Measuring the rate…")),
  );
}
