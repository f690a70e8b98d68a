// How a prediction and its alarm are shown, wherever they appear.
import { h } from "./dom.js";
import { UNKNOWN, label, measure, signed, unitOf } from "./format.js";

/** What each status means to someone who has to trust the number beside it. */
export const STATUS_MEANINGS = new Map([
  ["ok", "The prediction is current."],
  ["degraded", "Sensors that the model reads have no value, so the prediction is less sure."],
  ["out_of_range", "The readings are unlike the training data. Do not rely on the prediction."],
  ["stale", "It has gone quiet. The prediction is that of its last reading."],
  ["warming_up", "Too little of this life has been seen."],
  ["off", "It is not running. The prediction is that of its last running step."],
  ["ended", "It has failed or been retired, and has not run since."],
  ["rebuilding", "Its state is being recomputed."],
  ["no_model", "The fleet has no model that gives remaining life."],
]);

const DOUBTFUL = new Set(["degraded", "out_of_range", "stale"]);
/** Ageing alone gives a trend of -1. */
const FAST_TREND = -1.5;
/** A sensor that costs less than this share of the worst one's cost is not named as a cause. */
const MINOR_SHARE = 0.25;

export const isDoubtful = (/** @type {string} */ status) => DOUBTFUL.has(status);

export const statusName = (/** @type {string} */ status) => (status === "ok" ? "Data OK" : label(status));

/** @param {string} status */
export const statusTag = (status) =>
  h(
    "span.status",
    { class: isDoubtful(status) && "doubtful", title: STATUS_MEANINGS.get(status) },
    statusName(status),
  );

/** Solid until someone has dealt with it. @param {Level} level @param {boolean} handled */
export const levelTag = (level, handled) =>
  h("span.level", { class: `${level} ${handled ? "" : "new"}` }, label(level));

/** The fleet's thresholds that are lengths of life. @param {Fleet} fleet */
export function lifeThresholds({ thresholds }) {
  if (!thresholds?.enabled || thresholds.horizon) return [];
  return /** @type {Level[]} */ (["warning", "critical"]).flatMap((level) => {
    const at = thresholds[level];
    return typeof at === "number" ? [{ level, at }] : [];
  });
}

/** The interval as a bar from 0 to `scale`; an open one runs to the end. @param {Prediction} prediction @param {number} scale @param {number[]} ticks */
export function intervalBar({ rul, lower, upper, alarm }, scale, ticks) {
  if (rul === null) return null;
  const share = (/** @type {number} */ value) => 100 * Math.min(1, Math.max(0, value / scale));
  const [from, to] = lower === null ? [rul, rul] : [lower, upper ?? scale];
  const upright = (/** @type {number} */ at) => ({ x1: `${share(at)}%`, x2: `${share(at)}%` });
  return h(
    "svg.interval",
    { "aria-hidden": "true", class: alarm?.kind === "rul" && !alarm.shelved && alarm.level },
    h("rect.track", { y: 9, width: "100%", height: 2 }),
    ticks.map((at) => h("line.tick", { ...upright(at), y1: 0, y2: 20 })),
    h("rect.range", { x: `${share(from)}%`, width: `${share(to) - share(from)}%`, y: 5, height: 10, rx: 2 }),
    h("line.estimate", { ...upright(rul), y1: 2, y2: 18 }),
  );
}

/** @param {Measure} trend */
export function trendText(trend) {
  if (trend === null) return UNKNOWN;
  const arrow = trend < FAST_TREND ? "↓" : trend < -0.3 ? "↘" : trend > 0.3 ? "↗" : "→";
  return h(trend < FAST_TREND ? "b" : "span", `${arrow} ${signed(trend)}`);
}

/** The sensors that shorten the life by much, worst first. @param {Explanation} explanation */
export function causes({ sensors, cap }) {
  const cost = (/** @type {Driver} */ sensor) => -(sensor.contribution ?? 0);
  const ranked = sensors.toSorted((a, b) => cost(b) - cost(a));
  const least = Math.max(MINOR_SHARE * (ranked.length ? cost(ranked[0]) : 0), 0.03 * (cap ?? 0));
  return ranked.filter((sensor) => cost(sensor) > least);
}

/** "vibration high". @param {Driver} sensor */
export function briefCause({ name, value, expected }) {
  if (value === null || expected === null) return name;
  return `${name} ${value > expected ? "high" : "low"}`;
}

/** "vibration is 7.1 mm/s where 3.2 mm/s is expected". @param {Fleet} fleet @param {Driver} sensor */
export function fullCause(fleet, { name, value, expected, unit = unitOf(fleet, name) }) {
  if (value === null || expected === null)
    return [h("b", name), value === null && ", which has no value now"];
  return [
    h("b", name),
    ` is ${measure(value, unit, expected)} where ${measure(expected, unit, value)} is expected`,
  ];
}

/** @param {Prediction} prediction */
export const faultsText = ({ faults }) => faults.map(({ sensor, fault }) => `${sensor} ${fault}`).join(", ");
