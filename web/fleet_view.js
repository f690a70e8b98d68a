// Which machines need attention, how soon, and why.
import { isHandled } from "./alarm_actions.js";
import { download, fleetPath, withQuery } from "./api.js";
import { act } from "./dialog.js";
import { h } from "./dom.js";
import { forecast } from "./fleet_forecast.js";
import { assetTable } from "./fleet_table.js";
import { capitalised, counted, label, whole } from "./format.js";
import { watch } from "./live.js";
import { bound, empty, field, heading, pageOffset, pager, selectField, when } from "./parts.js";
import { STATUS_MEANINGS, isDoubtful, levelTag, statusName } from "./prediction.js";
import { fleetLink, linkWith, route } from "./route.js";
import { mayAdminister } from "./session.js";
import { holding, steady } from "./steady.js";
import { editThresholds, thresholdsText } from "./thresholds.js";
import { awaitingReadings } from "./welcome.js";

const PAGE = 50;
const ALARMS_SCANNED = 200;
const CHANCES = [
  ["", "5% or more"],
  ["0.01", "1% or more"],
  ["0.25", "25% or more"],
  ["0.5", "50% or more"],
  ["0", "Any"],
];
const ALWAYS_COUNTED = ["ok", "degraded", "out_of_range", "stale"];

/** The URL's choices, as the API takes them. */
function selection() {
  const { search, status, level, horizon, chance, sort, order } = route().query;
  const planning = Number(horizon) > 0;
  // Not by chance, which is the same 100% for all that are sure to fail.
  const usual = { sort: planning ? "rul" : "urgency", order: "" };
  return {
    search,
    status,
    level,
    horizon: planning && Number(horizon),
    min_probability: planning && (chance || 0.05),
    ...(sort && (planning || sort !== "failure_probability") ? { sort, order } : usual),
  };
}

/** Counts, which are also the filters. @param {AssetList} list */
function tiles({ alarms, statuses }) {
  const { status, level } = route().query;
  /** @param {string} name @param {number} count @param {string | false} look @param {boolean} chosen @param {Query} filter */
  const tile = (name, count, look, chosen, filter) =>
    h(
      "a.tile",
      {
        key: name,
        class: count ? look : "none",
        href: linkWith({ status: null, level: null, offset: null, ...(!chosen && filter) }),
        "aria-current": chosen && "true",
      },
      h("span.value", whole(count)),
      h("span.name", name),
    );
  return h(
    "div.tiles",
    /** @type {Level[]} */ (["critical", "warning"]).map((name) =>
      tile(label(name), alarms[name], name, name === level, { level: name }),
    ),
    [...STATUS_MEANINGS.keys()]
      .filter((name) => statuses[name] || name === status || ALWAYS_COUNTED.includes(name))
      .map((name) =>
        tile(statusName(name), statuses[name], isDoubtful(name) && "doubtful", name === status, {
          status: name,
        }),
      ),
  );
}

/** @param {Fleet} fleet @param {import("./dom.js").Content} note */
function filters(fleet, note) {
  const path = withQuery(fleetPath(fleet.name, "assets"), { ...selection(), format: "csv" });
  const onclick = () => act(download(path, `${fleet.name}.csv`), "The list is exported.");
  return h(
    "div.filters",
    field("Search", { type: "search", placeholder: "Asset name", ...bound("search") }),
    field(`Next planned stop, in ${fleet.unit}`, {
      type: "number",
      min: 0,
      step: "any",
      ...bound("horizon"),
    }),
    selection().horizon && selectField("Chance of failing", CHANCES, bound("chance")),
    h("div.tools", note, h("button", { onclick }, "Export CSV")),
  );
}

/** @param {Fleet} fleet @param {AssetList} list @param {string | undefined} source */
function ranking(fleet, list, source) {
  const chosen = selection();
  const { rows, note } = steady(source, list.assets, (row) => row.asset);
  return h(
    "section.panel",
    { "aria-label": "Assets" },
    filters(fleet, note),
    forecast(fleet, list, new URLSearchParams(source?.split("?")[1])),
    rows.length
      ? h("div.ranking", holding, assetTable(fleet, rows, chosen))
      : empty("No asset matches. ", h("a", { href: fleetLink(fleet.name) }, "Show all")),
    pager(list.total, PAGE),
  );
}

/** What is wrong with the fleet as a whole. @param {Fleet} fleet */
function callouts(fleet) {
  const path = withQuery("v1/alarms", { fleet: fleet.name, kind: "feed" });
  /** @type {Alarm[]} */
  const feed = watch(path, path).data?.alarms ?? [];
  return [
    feed.map((alarm) =>
      h(
        "p.callout",
        { class: alarm.level },
        levelTag(alarm.level, isHandled(alarm)),
        " ",
        `${capitalised(alarm.message)}. `,
        h("a", { href: "#/alarms" }, "See the alarm"),
      ),
    ),
    fleet.model === null &&
      fleet.assets > 0 &&
      h(
        "p.callout",
        "Readings are stored, but there is no model to predict from them. ",
        h("a", { href: fleetLink(fleet.name, "models") }, "Go to Models"),
      ),
  ];
}

/** The other fleets with alarms that nobody has dealt with, gravest first. @param {Fleet} fleet */
function elsewhere(fleet) {
  const path = withQuery("v1/alarms", { sort: "urgency", limit: ALARMS_SCANNED });
  /** @type {Alarm[]} */
  const alarms = watch(path, path, { everyMs: 5000 }).data?.alarms ?? [];
  const waiting = alarms.filter((alarm) => alarm.fleet !== fleet.name && !isHandled(alarm));
  const links = [...Map.groupBy(waiting, (alarm) => alarm.fleet)].map(([name, [{ level }]]) =>
    h("a.entry", { key: name, href: fleetLink(name) }, levelTag(level, false), name),
  );
  return (
    links.length > 0 &&
    h("aside.spread", { "aria-label": "Other fleets" }, h("span.muted", "In other fleets:"), links)
  );
}

/** @param {Fleet} fleet @param {Fleet[]} fleets */
export function fleetView(fleet, fleets) {
  const path = fleetPath(fleet.name, "assets");
  /** @type {import("./live.js").Watched<AssetList>} */
  const list = watch(path, withQuery(path, { ...selection(), limit: PAGE, offset: pageOffset() }));
  const facts = [
    counted(fleet.assets, "asset"),
    fleet.model && `model ${fleet.model}`,
    thresholdsText(fleet),
  ];
  return [
    heading(
      fleet.name,
      facts.filter(Boolean).join(" · "),
      fleets.length > 1 && elsewhere(fleet),
      mayAdminister() && h("button", { onclick: () => editThresholds(fleet) }, "Alarm thresholds"),
    ),
    callouts(fleet),
    fleet.assets === 0
      ? awaitingReadings(fleet)
      : when(list, (data) => [tiles(data), ranking(fleet, data, list.source)]),
    list.error?.status === 400 && h("a", { href: fleetLink(fleet.name) }, "Clear the filters"),
  ];
}
