// A model beside the active one and the baseline, on failed lives that neither trained on.
import { fleetPath } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { counted, percent, signed, tenths } from "./format.js";
import { watch } from "./live.js";
import { activate } from "./model_actions.js";
import { panel, table, when } from "./parts.js";
import { fleetLink } from "./route.js";
import { mayAdminister } from "./session.js";

const CHANGES_SHOWN = 8;

/** @type {[string, (metrics: Metrics) => string][]} */
const MEASURES = [
  ["RMSE", ({ all }) => tenths(all.rmse)],
  ["Mean absolute error", ({ all }) => tenths(all.mae)],
  ["Bias", ({ all }) => signed(all.bias)],
  ["Coverage of the 90% interval", ({ interval }) => percent(interval.coverage)],
  ["Width of the interval", ({ interval }) => tenths(interval.width)],
];

/** @param {Comparison} comparison */
function scoreTable({ scores, candidate, active, unit }) {
  /** @param {string} title @param {Metrics | null} metrics @returns {import("./parts.js").Column<typeof MEASURES[0]> | false} */
  const column = (title, metrics) =>
    metrics !== null && { title, class: "number", cell: ([, text]) => text(metrics) };
  return table(
    "Scores",
    [
      { title: `In ${unit}`, class: "name", cell: ([name]) => name },
      column(`Model ${candidate}`, scores.candidate),
      column(`Active (${active})`, scores.active),
      column("Age alone", scores.baseline),
    ],
    MEASURES,
  );
}

/** @param {Comparison} comparison @param {unknown} version */
function scatter({ points: unsorted, candidate, active, unit }, version) {
  const points = unsorted.toSorted((a, b) => a.true - b.true);
  const x = points.map((point) => point.true);
  /** @type {import("./chart.js").Series[]} */
  const series = [
    {
      name: `Model ${candidate}`,
      colour: "accent",
      style: "dots",
      values: points.map((point) => point.candidate),
    },
    { name: "Perfect", colour: "text", style: "dashed", values: x },
  ];
  if (active) {
    series.unshift({
      name: `Active (${active})`,
      colour: "faint",
      style: "dots",
      values: points.map((point) => point.active),
    });
  }
  const title = `Predicted (up) against true (across), in ${unit}`;
  return chart({ title, x, xName: "true", series, version, size: "tall", scatter: true, yRange: [0, null] });
}

/** @param {Fleet} fleet @param {Comparison} comparison */
function alarmChanges(fleet, { alarm_changes: { total, assets } }) {
  if (total === 0) return h("p.muted", "No alarm would change.");
  const listed = assets
    .slice(0, CHANGES_SHOWN)
    .map(({ asset, from, to }, i) => [
      i > 0 && ", ",
      h("a", { href: fleetLink(fleet.name, "assets", asset) }, asset),
      ` (${from} → ${to})`,
    ]);
  return h(
    "p",
    h("b", `${counted(total, "alarm")} would change: `),
    listed,
    total > listed.length && " and more",
    ".",
  );
}

/** @param {Fleet} fleet @param {number} version @param {number | null} active */
export function comparisonPanel(fleet, version, active) {
  const path = fleetPath(fleet.name, "models", version, "comparison");
  /** @type {import("./live.js").Watched<Comparison>} It replays the fleet, so it is asked for once. */
  const watched = watch(`${path} ${active}`, path, { stamp: "" });
  const rival = active && active !== version;
  const onclick = () => activate(fleet, version, watched.data);
  return panel(
    `Model ${version} beside ${rival ? "the active model" : "going by age alone"}`,
    version !== active && mayAdminister() && h("button.primary", { onclick }, `Activate model ${version}`),
    when(watched, (comparison) => [
      h("p.sentence", comparison.reason),
      comparison.points.length > 0 &&
        h("div.columns", scatter(comparison, watched.received), scoreTable(comparison)),
      version !== active && alarmChanges(fleet, comparison),
    ]),
  );
}
