// The alarms of every fleet, standing and past.
import { ALARM_KINDS, alarmButtons, handling, isHandled } from "./alarm_actions.js";
import { fleetPath, withQuery } from "./api.js";
import { h } from "./dom.js";
import { ago, interval, localTime, span } from "./format.js";
import { watch } from "./live.js";
import { bound, empty, heading, moment, pageOffset, pager, selectField, table, when } from "./parts.js";
import { isDoubtful, levelTag } from "./prediction.js";
import { fleetLink, linkWith, route } from "./route.js";
import { mayOperate } from "./session.js";
import { holding, steady } from "./steady.js";

const PAGE = 50;
const ASSETS_ASKED = 500;
const ACTIVE_ORDER = "Unhandled and critical first, then newest. An alarm stays until its cause is gone.";
const STATES = [
  ["", "Active"],
  ["cleared", "History"],
  ["all", "Both"],
];

/** An alarm's message is as old as its level, so it may promise far more life than is left. @param {Alarm} alarm */
function lifeNow({ fleet, asset, state }) {
  if (!asset || state !== "active") return null;
  const query = { alarmed: true, sort: "urgency", search: route().query.asset, limit: ASSETS_ASKED };
  const path = withQuery(fleetPath(fleet, "assets"), query);
  /** @type {Prediction | undefined} */
  const now = watch(path, path).data?.assets.find((/** @type {Prediction} */ row) => row.asset === asset);
  if (!now || now.rul === null) return null;
  return [
    h("span.phone", "Now: "),
    h("b", { class: isDoubtful(now.status) && "muted" }, `${span(now.rul, now.unit)} ${now.unit}`),
    h("span.muted", ` (${interval(now, now.unit)})`),
  ];
}

/** @param {(Alarm & {gone?: boolean})[]} rows @param {boolean} manyFleets */
function alarmTable(rows, manyFleets) {
  const { state } = route().query;
  /** @param {Alarm} alarm */
  const subject = ({ fleet, asset }) => [
    h("a", { href: asset ? fleetLink(fleet, "assets", asset) : fleetLink(fleet) }, asset ?? "Whole fleet"),
    manyFleets && h("div.muted", fleet),
  ];
  /** @type {import("./parts.js").Column<typeof rows[0]>} */
  const actions = {
    title: "Actions",
    class: "actions number",
    cell: (alarm) => !alarm.gone && alarmButtons(alarm),
  };
  return table(
    "List of alarms",
    [
      { title: "Level", class: "alarm", cell: (alarm) => levelTag(alarm.level, isHandled(alarm)) },
      { title: "Asset", class: "asset", cell: subject },
      { title: "Kind", class: "kind wide", cell: (alarm) => ALARM_KINDS.get(alarm.kind) },
      state !== "cleared" && { title: "Life left now", class: "now", cell: lifeNow },
      {
        title: "As it was raised",
        class: "message",
        cell: (alarm) => [h("span.phone", "At the time: "), alarm.message, handling(alarm)],
      },
      {
        title: "Raised",
        class: "raised",
        cell: ({ raised }) => h("time", { title: localTime(raised) }, state ? moment(raised) : ago(raised)),
      },
      state !== "cleared" && mayOperate() && actions,
    ],
    rows,
    (alarm) => ({ key: alarm.id, class: alarm.gone && "gone" }),
  );
}

/** @param {Fleet[]} fleets */
export function alarmsView(fleets) {
  const { state, fleet, kind, asset } = route().query;
  /** @type {import("./live.js").Watched<AlarmList>} */
  const list = watch(
    "alarms",
    withQuery("v1/alarms", {
      state,
      fleet,
      kind,
      asset,
      sort: !state && "urgency",
      limit: PAGE,
      offset: pageOffset(),
    }),
  );
  const { rows, note } = steady(list.source, list.data?.alarms ?? [], (alarm) => alarm.id);
  const widen = h("a", { href: linkWith({ asset: null, offset: null }) }, "all assets");
  const nothing = state || fleet || kind ? "No alarm matches." : "No alarm is active.";
  return [
    heading("Alarms", [
      asset && [`Of ${asset} (`, widen, "). "],
      state ? "Newest first." : ACTIVE_ORDER,
    ]),
    h(
      "section.panel",
      { "aria-label": "Alarms" },
      h(
        "div.filters",
        selectField("Show", STATES, bound("state")),
        selectField("Kind", [["", "All"], ...ALARM_KINDS], bound("kind")),
        h("div.tools", note),
      ),
      when(list, ({ total }) => [
        rows.length ? h("div.alarms", holding, alarmTable(rows, fleets.length > 1)) : empty(nothing),
        pager(total, PAGE),
      ]),
    ),
  ];
}
