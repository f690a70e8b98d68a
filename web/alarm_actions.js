// What an operator can do about an alarm, and what has been done.
import { call } from "./api.js";
import { act, ask } from "./dialog.js";
import { h } from "./dom.js";
import { capitalised, localTime } from "./format.js";
import { field, selectField } from "./parts.js";
import { mayOperate } from "./session.js";

const SHELF_TIMES = [
  ["28800", "8 hours"],
  ["3600", "1 hour"],
  ["86400", "1 day"],
  ["604800", "1 week"],
  ["2592000", "30 days"],
];

export const ALARM_KINDS = new Map([
  ["rul", "Remaining life"],
  ["sensor", "Sensor fault"],
  ["stale", "Gone quiet"],
  ["feed", "Feed down"],
]);

const commentField = () => field("Comment (optional)", { name: "comment", autocomplete: "off" });
const summary = (/** @type {Alarm} */ alarm) =>
  h("p", h("b", alarm.asset ?? alarm.fleet), `: ${alarm.message}`);

/** @param {Alarm} alarm */
const acknowledge = (alarm) =>
  ask({
    title: "Acknowledge the alarm",
    content: [summary(alarm), commentField()],
    verb: "Acknowledge",
    async submit({ comment }) {
      await call("POST", `v1/alarms/${alarm.id}/acknowledge`, { comment: comment || undefined });
      return "The alarm is acknowledged.";
    },
  });

/** @param {Alarm} alarm */
const shelve = (alarm) =>
  ask({
    title: "Shelve the alarm",
    content: [
      summary(alarm),
      h("p.muted", "Nobody is notified of it until the time is up or it clears."),
      selectField("For", SHELF_TIMES, { name: "seconds" }),
      commentField(),
    ],
    verb: "Shelve",
    async submit({ seconds, comment }) {
      await call("POST", `v1/alarms/${alarm.id}/shelve`, {
        seconds: Number(seconds),
        comment: comment || undefined,
      });
      return "The alarm is shelved.";
    },
  });

/** @param {Alarm} alarm */
export function alarmButtons(alarm) {
  if (alarm.state !== "active" || !mayOperate()) return null;
  const unshelve = () => act(call("POST", `v1/alarms/${alarm.id}/unshelve`), "The alarm is off the shelf.");
  return h(
    "div.tools.end",
    !alarm.acknowledged &&
      h("button", { key: "acknowledge", onclick: () => acknowledge(alarm) }, "Acknowledge"),
    alarm.shelved
      ? h("button", { onclick: unshelve }, "Unshelve")
      : h("button", { onclick: () => shelve(alarm) }, "Shelve"),
  );
}

/** @param {Alarm} alarm */
export const isHandled = (alarm) => Boolean(alarm.acknowledged || alarm.shelved || alarm.cleared);

/** @param {Alarm} alarm */
export function handling({ acknowledged, shelved, cleared }) {
  /** @param {{by: string | null, comment: string | null}} deed */
  const signature = ({ by, comment }) => `${by ? ` by ${by}` : ""}${comment ? `: “${comment}”` : ""}`;
  return [
    acknowledged && `acknowledged ${localTime(acknowledged.time)}${signature(acknowledged)}`,
    shelved && `shelved until ${localTime(shelved.until)}${signature(shelved)}`,
    cleared && `cleared ${localTime(cleared.time)} (${cleared.reason})`,
  ].map((line) => line && h("div.muted", capitalised(line)));
}
