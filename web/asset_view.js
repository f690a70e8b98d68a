// One asset: what is left of its life, why, and how it got there.
import { ALARM_KINDS, alarmButtons, handling, isHandled } from "./alarm_actions.js";
import { fleetPath, withQuery } from "./api.js";
import { lifePanel, sensorsPanel, timeline } from "./asset_charts.js";
import { eventsPanel, latestEvents, livesPanel, recordEvent } from "./asset_events.js";
import { knowledgePanel } from "./asset_knowledge.js";
import { whyPanel } from "./asset_why.js";
import { h } from "./dom.js";
import { UNKNOWN, ago, clockText, interval, percent, span } from "./format.js";
import { watch } from "./live.js";
import { outlier } from "./outlier.js";
import { figure, heading, when } from "./parts.js";
import {
  STATUS_MEANINGS,
  faultsText,
  fullCause,
  isDoubtful,
  levelTag,
  statusName,
  trendText,
} from "./prediction.js";
import { fleetLink, route } from "./route.js";
import { mayOperate } from "./session.js";

const BASES = new Map([
  ["knowledge", "from knowledge alone"],
  ["mixed", "from data and knowledge"],
]);

/** @param {Alarm} alarm */
const alarmCallout = (alarm) =>
  h(
    "div.callout.spread",
    { key: alarm.id, class: alarm.level },
    levelTag(alarm.level, isHandled(alarm)),
    h(
      "div.grow",
      h("b", ALARM_KINDS.get(alarm.kind)),
      `, raised ${ago(alarm.raised)}. At the time: ${alarm.message}.`,
      handling(alarm),
    ),
    alarmButtons(alarm),
  );

/** @param {Fleet} fleet @param {Prediction} state @param {Explanation | undefined} explanation */
function statusCallout(fleet, state, explanation) {
  if (state.status === "ok") return null;
  const far = outlier(fleet, explanation);
  return h(
    "p.callout",
    { class: isDoubtful(state.status) && "doubtful" },
    h("b", `${statusName(state.status)}. `),
    STATUS_MEANINGS.get(state.status),
    far && [" Furthest out, ", fullCause(fleet, far), "."],
    state.faults.length > 0 && ` Faults: ${faultsText(state)}.`,
  );
}

/** @param {Prediction} state @param {Explanation | undefined} explanation */
function figures(state, explanation) {
  const { rul, unit, regime } = state;
  const length = (/** @type {Measure} */ value) =>
    value === null
      ? UNKNOWN
      : [span(value, unit), h("small", ` ${span(value, unit) === "1" ? unit.slice(0, -1) : unit}`)];
  const prefix = state.lower === null ? "" : "90% interval: ";
  const sureness = regime === null ? undefined : explanation?.gate?.[regime];
  return h(
    "dl.panel.figures",
    figure("Life left", length(rul), rul !== null && `${prefix}${interval(state, unit)}`),
    figure("Trend", trendText(state.trend), "ageing alone is −1"),
    figure("Age", length(state.age), state.age === null ? "not known" : `in life ${state.life}`),
    figure("Regime", regime ?? UNKNOWN, sureness !== undefined && `${percent(sureness)} sure`),
    figure("Latest data", ago(state.updated), clockText(state)),
    figure("Model", state.model ?? UNKNOWN, BASES.get(state.basis ?? "")),
  );
}

/** @param {Fleet} fleet @param {Prediction} state */
function details(fleet, state) {
  const { asset } = state;
  const stamp = JSON.stringify([
    state.updated,
    state.cycle,
    state.model,
    state.life,
    state.status,
    state.rul,
    state.age,
  ]);
  /** @param {string} part @param {string} changed */
  const watchPart = (part, changed) => {
    const path = fleetPath(fleet.name, "assets", asset, part);
    return watch(path, path, { stamp: changed });
  };
  const line = timeline(fleet, state, stamp);
  const explanation = watchPart("explanation", stamp);
  const events = latestEvents(fleet, asset);
  // Listing lives walks the whole history, so it waits for the charts.
  const lives = line.history.data
    ? watchPart("lives", `${state.life} ${state.status} ${events.data?.total}`)
    : {};
  return [
    statusCallout(fleet, state, explanation.data),
    figures(state, explanation.data),
    h(
      "div.columns.lead",
      lifePanel(line, events.data?.events ?? [], lives.data?.lives ?? []),
      whyPanel(fleet, explanation),
    ),
    knowledgePanel(line, explanation.data),
    sensorsPanel(line, explanation),
    h("div.columns", { key: "past" }, livesPanel(state, lives), eventsPanel(fleet, state, events)),
  ];
}

/** @param {Fleet} fleet */
export function assetView(fleet) {
  const asset = String(route().asset);
  const path = fleetPath(fleet.name, "assets", asset, "rul");
  /** @type {import("./live.js").Watched<Prediction>} */
  const watched = watch(path, path);
  const state = watched.data;
  const alarmsPath = withQuery("v1/alarms", { fleet: fleet.name, asset });
  return [
    heading(
      asset,
      ["In ", h("a", { href: fleetLink(fleet.name) }, fleet.name)],
      h(
        "a.button",
        { href: withQuery("#/alarms", { fleet: fleet.name, asset, state: "all" }) },
        "Alarm history",
      ),
      state &&
        mayOperate() &&
        h("button.primary", { onclick: () => recordEvent(fleet, state) }, "Record an event"),
    ),
    watch(alarmsPath, alarmsPath).data?.alarms.map(alarmCallout),
    when(watched, (data) => details(fleet, data)),
  ];
}
