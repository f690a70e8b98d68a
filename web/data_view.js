// What comes in, and what was kept out.
import { call, fleetPath, withQuery } from "./api.js";
import { uploadPanel } from "./data_upload.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { capitalised, clockText, counted } from "./format.js";
import { ingestPanel } from "./ingest_rate.js";
import { watch } from "./live.js";
import { empty, heading, moment, pageOffset, pager, panel, table, when } from "./parts.js";
import { mayAdminister, mayOperate } from "./session.js";

const PAGE = 20;
const ASIDE_REASONS = { future: "Dated in the future", jump: "The counter leapt" };

/** A line that named no fleet, or an unknown one, may have been meant for this one. @param {Fleet} fleet @param {Fleet[]} fleets */
function rejectionsPanel(fleet, fleets) {
  /** @type {import("./live.js").Watched<{rejections: Rejection[]}>} */
  const watched = watch("rejections", "v1/rejections");
  const others = new Set(fleets.filter((other) => other !== fleet).map(({ name }) => name));
  const rows = watched.data?.rejections.filter((rejection) => !others.has(rejection.fleet ?? "")) ?? [];
  const first = pageOffset();
  const list = () =>
    table(
      "Rejections, newest first",
      [
        { title: "When", class: "moment", cell: (row) => moment(row.received) },
        {
          title: "From",
          class: "wide",
          cell: ({ source, line }) => (line ? `${source}, line ${line}` : source),
        },
        {
          title: "Reason",
          class: "name",
          cell: ({ reason, text }) => [capitalised(reason), text && h("div", h("code", text))],
        },
      ],
      rows.slice(first, first + PAGE),
    );
  return panel(
    "Rejected",
    pager(rows.length, PAGE),
    when(watched, () => (rows.length ? list() : empty("Nothing has been rejected."))),
  );
}

/** @param {Fleet} fleet @param {SetAside} reading */
function release(fleet, reading) {
  const at = reading.cycle ?? reading.time;
  const path = withQuery(fleetPath(fleet.name, "set-aside", "release"), {
    asset: reading.asset,
    run: reading.run,
    from: at,
    to: at,
  });
  ask({
    title: "Let the reading count",
    content: h("p", `${reading.asset} is then taken to have reached ${clockText(reading)}.`),
    verb: "Release",
    submit: async () => `Released ${counted((await call("POST", path)).released, "reading")}.`,
  });
}

/** @param {Fleet} fleet */
function setAsidePanel(fleet) {
  const path = fleetPath(fleet.name, "set-aside");
  /** @type {import("./live.js").Watched<{readings: SetAside[]}>} */
  const watched = watch(path, path, { everyMs: 10_000 });
  const first = pageOffset("aside");
  /** @param {SetAside[]} readings */
  const list = (readings) =>
    table(
      "Readings set aside",
      [
        { title: "Asset", class: "name", cell: (row) => row.asset },
        { title: "At", class: "moment", cell: (row) => (row.time ? moment(row.time) : clockText(row)) },
        { title: "Reason", class: "moment", cell: (row) => ASIDE_REASONS[row.reason] },
        mayOperate() && {
          title: "Actions",
          class: "number",
          cell: (row) => h("button.quiet", { onclick: () => release(fleet, row) }, "Release"),
        },
      ],
      readings.slice(first, first + PAGE),
    );
  return panel(
    "Set aside",
    pager(watched.data?.readings.length ?? 0, PAGE, "aside"),
    when(watched, ({ readings }) => (readings.length ? list(readings) : empty("No reading is set aside."))),
  );
}

/** @param {Fleet} fleet @param {Fleet[]} fleets */
export const dataView = (fleet, fleets) => [
  heading("Data", `${fleet.name} · ${counted(fleet.sensors.length, "sensor")} on a ${fleet.clock} clock`),
  ingestPanel(fleet),
  mayAdminister() && uploadPanel(fleet),
  rejectionsPanel(fleet, fleets),
  setAsidePanel(fleet),
];
