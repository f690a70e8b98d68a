// Keeps a live table's rows in place while someone is pointing at it or tabbing through it.
import { h } from "./dom.js";
import { redraw } from "./live.js";

/** A mouse left lying on the table must not keep a new alarm from rising to the top. */
const HOLD_MS = 15_000;

let heldUntil = 0;
/** @type {{source?: string, rows: any[]}} */
let shown = { rows: [] };

const hold = () => void (heldUntil = Date.now() + HOLD_MS);

function release() {
  heldUntil = 0;
  redraw();
}

addEventListener("hashchange", release);

/** Props for the element around the table. */
export const holding = { onpointermove: hold, onkeyup: hold, onpointerleave: release };

/**
 * The rows to show. During a hold they keep their places and take new values; one that has left
 * the list is marked `gone`, and new ones come last.
 * @template T @param {string | undefined} source Another source is another list.
 * @param {T[]} fresh @param {(row: T) => unknown} keyOf
 * @returns {{rows: (T & {gone?: boolean})[], note: import("./dom.js").Content}}
 */
export function steady(source, fresh, keyOf) {
  /** @type {any[]} */
  let rows = fresh;
  if (Date.now() < heldUntil && source === shown.source) {
    const waiting = new Map(fresh.map((row) => [keyOf(row), row]));
    rows = shown.rows.map((row) => {
      const current = waiting.get(keyOf(row));
      waiting.delete(keyOf(row));
      return current ?? { ...row, gone: true };
    });
    rows = [...rows, ...waiting.values()].slice(0, Math.max(2 * fresh.length, shown.rows.length));
  }
  shown = { source, rows };
  const held = rows.some((row, place) => row !== fresh[place]);
  return { rows, note: held && h("span.held", "Order held while you point") };
}
