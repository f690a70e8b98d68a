// Numbers, times and the API's words, as people read them.
import { now } from "./api.js";

export const UNKNOWN = "–";

/** @param {Intl.NumberFormatOptions} options */
function formatter(options) {
  /** @type {Intl.NumberFormat | undefined} Making one is slow, so that waits for its first use. */
  let format;
  return (/** @type {Measure | undefined} */ value) => {
    if (typeof value !== "number") return UNKNOWN;
    format ??= new Intl.NumberFormat("en", { signDisplay: "negative", ...options });
    return format.format(value).replace("-", "−");
  };
}

/** By the number of decimals. */
const fixed = Array.from({ length: 13 }, (_, digits) =>
  formatter({ minimumFractionDigits: digits, maximumFractionDigits: digits }),
);

export const [whole, tenths] = fixed;

export const signed = formatter({
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
  signDisplay: "exceptZero",
});
export const percent = formatter({ style: "percent" });
export const precise = formatter({ maximumSignificantDigits: 7 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 4 });

/** Short enough for an axis. @param {number} value */
export const tick = (value) => (Math.abs(value) >= 1e5 ? compact : precise)(value);

/**
 * A sensor's value, to four digits, or to as many more as tell it from the one it stands `beside`.
 * @param {Measure | undefined} value @param {string | null} [unit] @param {Measure} [beside]
 */
export function measure(value, unit, beside) {
  if (typeof value !== "number") return UNKNOWN;
  const magnitude = (/** @type {number} */ number) => Math.floor(Math.log10(Math.abs(number) || 1));
  const wanted = Math.max(3 - magnitude(value), beside ? -magnitude(value - beside) : 0, 0);
  const decimals = Math.max(0, Math.min(wanted, 6 - magnitude(value), fixed.length - 1));
  const text = fixed[decimals](value);
  return unit ? `${text}\u00a0${unit}` : text;
}

/** A length of life. @param {Measure | undefined} value @param {Unit} unit */
export const span = (value, unit) => (unit === "hours" && (value ?? 0) < 10 ? tenths : whole)(value);

/** @param {Estimate} estimate @param {Unit} unit */
export function interval({ lower, upper }, unit) {
  if (lower === null) return "no interval";
  return upper === null ? `at least ${span(lower, unit)}` : `${span(lower, unit)} to ${span(upper, unit)}`;
}

/** A prediction is never certain, so it is not rounded to look so. @param {Measure | undefined} value */
export function chance(value) {
  if (typeof value !== "number") return UNKNOWN;
  return value < 0.01 ? "<1%" : value > 0.99 ? ">99%" : percent(value);
}

/** @param {number} count @param {string} one */
export const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${whole(Math.max(0, seconds))} s`;
  if (seconds < 5400) return `${whole(seconds / 60)} min`;
  return seconds < 172_800 ? `${whole(seconds / 3600)} h` : `${whole(seconds / 86_400)} d`;
}

/** @param {string | null} time */
export const age = (time) => (time ? duration((now() - Date.parse(time)) / 1000) : UNKNOWN);

/** @param {string | null} time */
export const ago = (time) => (time ? `${age(time)} ago` : UNKNOWN);

/** In the browser's zone, as 2027-01-02 08:00:00. @param {string | number} time */
export function localTime(time) {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

/** A place on a chart's axis: the cycle, or the time in milliseconds. @param {Position} position */
export const axisValue = (position) => position.cycle ?? Date.parse(position.time ?? "");

/** @param {Position} position */
export const clockText = (position) =>
  position.time ? localTime(position.time) : `cycle ${whole(position.cycle)}`;

/** "out_of_range" as "Out of range". @param {string} word */
export const label = (word) => capitalised(word.replaceAll("_", " "));

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A member of an object whose keys users chose, which may be "constructor".
 * @template T @param {Record<string, T> | undefined} object @param {string} key */
export const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

/** A sensor's residual is in the sensor's unit. @param {Fleet} fleet @param {string} sensor */
export const unitOf = (fleet, sensor) =>
  own(fleet.units, sensor) ?? own(fleet.units, sensor.replace(/ residual$/, ""));
