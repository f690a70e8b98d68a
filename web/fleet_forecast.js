// What may fail before the next planned stop, and what the model cannot say about that.
import { fleetPath, withQuery } from "./api.js";
import { h } from "./dom.js";
import { counted, label, precise, span, whole } from "./format.js";
import { watch } from "./live.js";
import { linkWith } from "./route.js";

const UNSURE = ["degraded", "out_of_range", "stale", "warming_up", "rebuilding", "no_model"];

/** The model's cap, and whether it gives intervals, from one prediction: the list itself may be empty.
 * @param {Fleet} fleet @returns {Prediction | undefined} */
function sample(fleet) {
  const path = withQuery(fleetPath(fleet.name, "assets"), { sort: "rul", limit: 1 });
  return watch(path, path, { everyMs: 10_000 }).data?.assets[0];
}

/** @param {string} lead @param {string} text */
const caveat = (lead, text) =>
  h(
    "p.callout.doubtful",
    h("b", lead),
    ` ${text} `,
    h("a", { href: linkWith({ chance: "0", offset: null }) }, "List them all"),
  );

/**
 * An asset whose chance is unknown is not listed, so a short list must not pass for good news.
 * @param {Fleet} fleet @param {AssetList} list
 * @param {URLSearchParams} asked The query that `list` answers, which lags the URL's while someone types.
 */
export function forecast(fleet, { total, statuses }, asked) {
  const horizon = Number(asked.get("horizon"));
  if (!horizon || !Number(asked.get("min_probability"))) return null;
  const { rul = null, lower = null, cap = null } = sample(fleet) ?? {};
  if (fleet.model === null) return h("p.sentence", "Without a model, the chance of failing is unknown.");
  if (rul !== null && lower === null)
    return caveat("The chance of failing is unknown.", "The model has seen too few failures to give one.");
  const beyond = cap !== null && horizon > cap;
  const filtered = ["search", "status", "level"].some((filter) => asked.has(filter));
  const unsure = UNSURE.filter((status) => statuses[status]).map(
    (status) => `${whole(statuses[status])} ${label(status).toLowerCase()}`,
  );
  return [
    h(
      "p.sentence",
      filtered && "Of those that match the filters, ",
      h("b", beyond && (filtered ? "at least " : "At least "), counted(total, "asset")),
      ` may fail within ${precise(horizon)} ${fleet.unit}.`,
      unsure.length > 0 && ` Predictions are unsure or lacking for ${unsure.join(", ")}.`,
    ),
    beyond &&
      caveat(
        `The model sees only ${span(cap, fleet.unit)} ${fleet.unit} ahead.`,
        "Assets that may outlast that are not listed, but may still fail before the stop.",
      ),
  ];
}
