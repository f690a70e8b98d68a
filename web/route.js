// The view and all its choices live in the URL's hash: #/fleets/pumps/assets/17?life=2.
import { withQuery } from "./api.js";
import { redraw } from "./live.js";

/** @typedef {{view: string, fleet?: string, asset?: string, query: Record<string, string>}} Route */

const currentPath = () => location.hash.split("?")[0];

/** @returns {Route} */
export function route() {
  const query = Object.fromEntries(new URLSearchParams(location.hash.slice(currentPath().length)));
  try {
    const [, top, fleet, view, asset] = currentPath().split("/").map(decodeURIComponent);
    if (top !== "fleets") return { view: top || "fleet", query };
    return { view: view === "assets" && asset ? "asset" : view || "fleet", fleet, asset, query };
  } catch {
    return { view: "unknown", query };
  }
}

/** @param {string} fleet @param {...string} parts */
export const fleetLink = (fleet, ...parts) =>
  ["#/fleets", ...[fleet, ...parts].map(encodeURIComponent)].join("/");

/** A link to this view with some choices changed. @param {Query} changes */
export const linkWith = (changes) => withQuery(currentPath() || "#/", { ...route().query, ...changes });

/** Changes choices without adding to the browser's history. @param {Query} changes */
export function choose(changes) {
  history.replaceState(null, "", linkWith(changes));
  redraw();
}
