// The fleet's assets, one to a row.
import { fleetPath } from "./api.js";
import { h } from "./dom.js";
import { UNKNOWN, age, chance, interval, span } from "./format.js";
import { watch } from "./live.js";
import { outlier } from "./outlier.js";
import { table } from "./parts.js";
import {
  briefCause,
  causes,
  faultsText,
  intervalBar,
  isDoubtful,
  levelTag,
  lifeThresholds,
  statusTag,
  trendText,
} from "./prediction.js";
import { choose, fleetLink } from "./route.js";

/** An explanation costs a replay, so only the first rows that need one get it, and not often. */
const EXPLAINED_ROWS = 10;
const EXPLAIN_EVERY_MS = 20_000;

/** @typedef {{sort: string, order?: string, horizon: number | false}} Selection */

/** A column's header, which sorts by it. @param {Selection} chosen */
const sorter = (chosen) => (/** @type {string} */ text, /** @type {string} */ sort) => {
  const descending = chosen.order === "desc";
  const active = chosen.sort === sort;
  const onclick = () => choose({ sort, order: active && !descending && "desc", offset: null });
  return {
    title: h("button.sort", { onclick }, text),
    head: { "aria-sort": active && (descending ? "descending" : "ascending") },
  };
};

/** @param {Prediction} row */
function alarmCell({ alarm }) {
  if (!alarm) return null;
  const handled = alarm.shelved ? "shelved" : alarm.acknowledged && "acknowledged";
  return [levelTag(alarm.level, Boolean(handled)), handled && h("span.handled", handled)];
}

/** A phone has no column for the data's age. @param {Prediction} row */
const stateCell = (row) => [statusTag(row.status), h("span.phone.muted", ` · ${age(row.updated)}`)];

/** @param {Fleet} fleet @param {Prediction} row */
function explain(fleet, row) {
  const path = fleetPath(fleet.name, "assets", row.asset, "explanation");
  const { data } = watch(path, path, { everyMs: EXPLAIN_EVERY_MS, stamp: `${row.updated} ${row.model}` });
  if (!data) return "";
  const far = outlier(fleet, data);
  if (far) return `${briefCause(far)}, beyond the training data`;
  return causes(data).slice(0, 2).map(briefCause).join(", ");
}

/** @param {Fleet} fleet @param {(Prediction & {gone?: boolean})[]} rows @param {Selection} chosen */
export function assetTable(fleet, rows, chosen) {
  const sorted = sorter(chosen);
  const scale = Math.max(...rows.map((row) => row.cap ?? row.upper ?? row.rul ?? 0));
  const ticks = chosen.horizon ? [chosen.horizon] : lifeThresholds(fleet).map(({ at }) => at);
  const explained = rows
    .filter((row) => (row.alarm?.kind === "rul" || row.status === "out_of_range") && !row.gone)
    .slice(0, EXPLAINED_ROWS);
  /** @param {Prediction} row */
  const why = (row) => {
    const basis = row.basis === "knowledge" && "from knowledge alone";
    const text = [faultsText(row), basis, explained.includes(row) && explain(fleet, row)]
      .filter(Boolean)
      .join("; ");
    return h("span", { title: text }, text);
  };
  /** @param {Prediction} row */
  const link = ({ asset }) => h("a", { href: fleetLink(fleet.name, "assets", asset) }, asset);
  /** @param {Prediction} row */
  const life = (row) =>
    row.rul === null
      ? h("b", UNKNOWN)
      : [
          h("b", { class: isDoubtful(row.status) && "muted" }, span(row.rul, row.unit)),
          h("span.muted", h("span.phone", `${row.unit}, `), interval(row, row.unit)),
        ];
  const axis = h(
    "span.axis",
    h("span", "0"),
    "90% interval",
    h("span", scale ? span(scale, fleet.unit) : ""),
  );
  return table(
    "Assets by rank",
    [
      { ...sorted("Asset", "asset"), class: "asset", cell: link },
      { ...sorted("Alarm", "urgency"), class: "alarm", cell: alarmCell },
      { ...sorted(`Life left, ${fleet.unit}`, "rul"), class: "life", cell: life },
      { title: axis, class: "bar-cell", cell: (row) => intervalBar(row, scale, ticks) },
      Boolean(chosen.horizon) && {
        ...sorted("Chance", "failure_probability"),
        class: "chance number",
        cell: (row) => h("b", { class: isDoubtful(row.status) && "muted" }, chance(row.failure_probability)),
      },
      { title: "Why", class: "why", cell: why },
      { ...sorted("Trend", "trend"), class: "trend wide", cell: (row) => trendText(row.trend) },
      { title: "Regime", class: "regime wide", cell: (row) => row.regime ?? UNKNOWN },
      { ...sorted("Status", "status"), class: "state", cell: stateCell },
      { ...sorted("Data age", "updated"), class: "updated number wide", cell: (row) => age(row.updated) },
    ],
    rows,
    (row) => ({ key: row.asset, class: row.gone && "gone" }),
  );
}
