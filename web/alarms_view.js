// The alarms of every fleet, standing and past.
import { ALARM_KINDS, alarmButtons, handling, isHandled } from "./alarm_actions.js";
import { withQuery } from "./api.js";
import { h } from "./dom.js";
import { ago, localTime } from "./format.js";
import { watch } from "./live.js";
import { bound, empty, heading, pageOffset, pager, selectField, table, when } from "./parts.js";
import { levelTag } from "./prediction.js";
import { fleetLink, route } from "./route.js";
import { mayOperate } from "./session.js";
import { holding, steady } from "./steady.js";

const PAGE = 50;
const STATES = [
  ["", "Active"],
  ["cleared", "History"],
  ["all", "Both"],
];

/** @param {(Alarm & {gone?: boolean})[]} rows @param {boolean} manyFleets */
function alarmTable(rows, manyFleets) {
  /** @param {Alarm} alarm */
  const subject = ({ fleet, asset }) => [
    h("a", { href: asset ? fleetLink(fleet, "assets", asset) : fleetLink(fleet) }, asset ?? "Whole fleet"),
    manyFleets && h("div.muted", fleet),
  ];
  return table(
    "List of alarms",
    [
      { title: "Level", class: "alarm", cell: (alarm) => levelTag(alarm.level, isHandled(alarm)) },
      { title: "Asset", class: "asset", cell: subject },
      { title: "Kind", class: "kind wide", cell: (alarm) => ALARM_KINDS.get(alarm.kind) },
      {
        title: "As it was raised",
        class: "message",
        cell: (alarm) => [alarm.message, handling(alarm)],
      },
      {
        title: "Raised",
        class: "raised",
        cell: ({ raised }) => h("time", { title: localTime(raised) }, ago(raised)),
      },
      mayOperate() && {
        title: "Actions",
        class: "actions number",
        cell: (alarm) => !alarm.gone && alarmButtons(alarm),
      },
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
  const names = fleets.map(({ name }) => [name, name]);
  const nothing = state || fleet || kind ? "No alarm matches." : "No alarm is active.";
  return [
    heading("Alarms", [
      asset && `Of ${asset}. `,
      state ? "Newest first." : "Most urgent first. An alarm stays until its cause is gone.",
    ]),
    h(
      "section.panel",
      { "aria-label": "Alarms" },
      h(
        "div.filters",
        selectField("Show", STATES, bound("state")),
        selectField("Kind", [["", "All"], ...ALARM_KINDS], bound("kind")),
        fleets.length > 1 && selectField("Of fleet", [["", "All"], ...names], bound("fleet")),
        h("div.tools", note),
      ),
      when(list, ({ total }) => [
        rows.length ? h("div.alarms", holding, alarmTable(rows, fleets.length > 1)) : empty(nothing),
        pager(total, PAGE),
      ]),
    ),
  ];
}
