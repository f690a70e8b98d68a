// Keeps the page's data fresh. A view calls `watch` for what it needs each time it is drawn, and is
// drawn again when an answer comes. Whatever it stops asking for is dropped.
import { get } from "./api.js";

const EVERY_MS = 2000;
const HIDDEN_MS = 30_000;
/** A request rests this many times as long as it took, so a slow one cannot swamp the daemon. */
const REST_FACTOR = 5;

/**
 * @template T
 * @typedef {object} Watched
 * @property {T} [data] The latest answer, which stays while the next is awaited.
 * @property {string} [source] The path that gave `data`.
 * @property {number} [received] When it came.
 * @property {import("./api.js").ApiError} [error] Why the latest request failed.
 */

/**
 * @typedef {object} WatchOptions
 * @property {number} [everyMs]
 * @property {number} [timeoutMs]
 * @property {string} [stamp] If given, the request is repeated when this has changed, and only then.
 *   Under an empty one it is made once.
 */

/**
 * @typedef {Watched<any> & {path: string, options: WatchOptions, wanted: boolean, dueMs: number,
 *   stamp?: string, request?: AbortController}} Slot
 */

/** @type {Map<string, Slot>} */
const slots = new Map();
let drawPage = () => {};
let drawPending = false;

export function redraw() {
  if (drawPending) return;
  drawPending = true;
  setTimeout(() => {
    drawPending = false;
    for (const slot of slots.values()) slot.wanted = false;
    drawPage();
    for (const [name, slot] of slots) {
      if (slot.wanted) continue;
      slot.request?.abort();
      slots.delete(name);
    }
    poll();
  });
}

/** @param {Slot} slot */
async function load(slot) {
  slot.request?.abort();
  const request = (slot.request = new AbortController());
  const { path, options } = slot;
  const began = performance.now();
  const timer = setTimeout(() => request.abort(), options.timeoutMs ?? 300_000);
  const outcome = await get(path, request.signal).then(
    (data) => ({ data, source: path, received: Date.now(), error: undefined }),
    (error) => ({ error }),
  );
  clearTimeout(timer);
  if (slot.request !== request) return;
  const tookMs = performance.now() - began;
  const follows = options.stamp !== undefined && !outcome.error;
  const restMs = outcome.error || options.timeoutMs ? 0 : REST_FACTOR * tookMs;
  Object.assign(slot, outcome, {
    request: undefined,
    stamp: follows ? options.stamp : undefined,
    dueMs: performance.now() + Math.max(restMs, options.everyMs ?? (follows ? 0 : EVERY_MS)),
  });
  redraw();
}

/**
 * @param {string} name What is watched. Under one name, old data stays until a new path answers.
 * @param {string} path @param {WatchOptions} options
 * @returns {Watched<any>}
 */
export function watch(name, path, options = {}) {
  const slot = slots.get(name) ?? { path: "", options, wanted: true, dueMs: 0 };
  slots.set(name, slot);
  const moved = slot.path !== path;
  Object.assign(slot, { path, options, wanted: true });
  if (moved) load(slot);
  return slot;
}

/** Asks for everything again, as after a change. */
export function refresh() {
  for (const slot of slots.values()) if (slot.options.stamp !== "") load(slot);
}

function poll() {
  const time = performance.now() - (document.hidden ? HIDDEN_MS : 0);
  for (const slot of slots.values()) {
    const unchanged = slot.stamp !== undefined && slot.stamp === slot.options.stamp;
    if (!slot.request && !unchanged && time >= slot.dueMs) load(slot);
  }
}

/** @param {() => void} draw */
export function start(draw) {
  drawPage = draw;
  setInterval(poll, 200);
  redraw();
}
