// Uploading a table of readings. The daemon first says how it reads it, and stores nothing.
import { call, fleetPath, withQuery } from "./api.js";
import { act } from "./dialog.js";
import { h } from "./dom.js";
import { UNKNOWN, counted, localTime, measure, whole } from "./format.js";
import { redraw } from "./live.js";
import { field, panel, selectField, table, when } from "./parts.js";

const LARGEST_BYTES = 64 * 2 ** 20;

/** The API's options for a table: name, label, and the choices or an example. @type {[string, string, string | string[]][]} */
const OPTIONS = [
  ["asset-column", "Asset column", ""],
  ["asset", "Or the asset of every row", ""],
  ["cycle-column", "Cycle column", ""],
  ["time-column", "Time column", ""],
  ["date-column", "Date column, if apart", ""],
  ["zone", "Time zone", Intl.DateTimeFormat().resolvedOptions().timeZone],
  ["date-order", "Date order", ["day-first", "month-first", "year-first"]],
  ["time-unit", "Time unit", ["s", "ms", "us", "ns", "min", "h", "d", "excel"]],
  ["repeated-hour", "When clocks go back", ["row-order", "first", "second"]],
  ["separator", "Separator", ["comma", "semicolon", "tab", "bar", "space"]],
  ["decimal", "Decimal mark", ["point", "comma"]],
  ["encoding", "Encoding", "windows-1252"],
  ["ignore", "Columns to ignore", "comment,unit*"],
  ["tag-column", "Tag column", ""],
  ["value-column", "Value column", ""],
  ["quality-column", "Quality column", ""],
  ["good-quality", "Good quality", "192"],
];
const OTHER_CLOCK = { cycle: /^(time|date|zone|repeated)/, time: /^cycle/ };

/**
 * @typedef {object} Draft
 * @property {string} fleet @property {File} file @property {Query} options
 * @property {import("./live.js").Watched<{report: TableReport}>} preview
 * @property {boolean} [refused] Whether it has been, which opens the options.
 * @property {boolean} [storing]
 */

/** @type {Draft | undefined} */
let draft;

/** @param {Draft} sent @param {boolean} dry */
const send = ({ fleet, file, options }, dry) =>
  call(
    "POST",
    withQuery(fleetPath(fleet, "readings"), { ...options, dry_run: dry }),
    file.slice(0, file.size, "text/csv"),
  );

/** @param {Omit<Draft, "preview">} wanted */
async function preview(wanted) {
  /** @type {Draft} */
  const mine = (draft = { ...wanted, preview: {} });
  redraw();
  try {
    if (mine.file.size > LARGEST_BYTES) throw new Error("The file is over 64 MiB. Load it with ruld import.");
    mine.preview = { data: await send(mine, true) };
  } catch (error) {
    Object.assign(mine, { refused: true, preview: { error } });
  }
  redraw();
}

/** @param {Draft} chosen */
function store(chosen) {
  chosen.storing = true;
  redraw();
  const work = send(chosen, false).then((/** @type {Receipt} */ { stored, duplicates, set_aside }) => {
    draft = undefined;
    return `Stored ${counted(stored, "reading")}, with ${counted(duplicates, "duplicate")} and ${whole(set_aside)} set aside.`;
  });
  act(work.finally(() => (chosen.storing = false)));
}

/** @param {Fleet} fleet @param {Draft} current */
function optionFields(fleet, current) {
  const fields = OPTIONS.filter(([name]) => !OTHER_CLOCK[fleet.clock].test(name)).map(
    ([name, text, hint]) => {
      /** @param {{target: HTMLInputElement}} event */
      const onchange = ({ target }) =>
        preview({ ...current, options: { ...current.options, [name]: target.value } });
      return Array.isArray(hint)
        ? selectField(text, [["", "As found"], ...hint.map((choice) => [choice, choice])], { onchange })
        : field(text, { onchange, placeholder: hint && `such as ${hint}` });
    },
  );
  return h("details", { open: current.refused }, h("summary", "How to read it"), h("div.fields", fields));
}

/** @param {TableReport} report */
function reportView({ rows, layout, asset, clock, sensors, missing, passed_over }) {
  /** @param {number | string | null} value */
  const moment = (value) => (typeof value === "string" ? localTime(value) : (value ?? UNKNOWN));
  const words = Object.entries(missing).map(([word, count]) => `“${word}” (${whole(count)})`);
  const columns = [asset && `assets from “${asset}”`, clock && `the clock from “${clock}”`].filter(Boolean);
  return [
    h(
      "p.sentence",
      h("b", counted(rows, "row")),
      ` in ${layout} layout, with ${columns.join(" and ")}. Nothing is stored yet.`,
    ),
    words.length > 0 && h("p", `Read as missing: ${words.join(", ")}.`),
    passed_over.length > 0 && h("p", `Left out: ${passed_over.join(", ")}.`),
    table(
      "How the file was read",
      [
        { title: "Sensor", cell: (sensor) => sensor.name },
        { title: "Values", class: "number", cell: (sensor) => whole(sensor.count) },
        { title: "Missing", class: "number", cell: (sensor) => whole(sensor.missing) },
        { title: "Least", class: "number", cell: (sensor) => measure(sensor.minimum) },
        { title: "Greatest", class: "number", cell: (sensor) => measure(sensor.maximum) },
        { title: "First", class: "number", cell: (sensor) => moment(sensor.first) },
        { title: "Last", class: "number", cell: (sensor) => moment(sensor.last) },
      ],
      sensors,
    ),
  ];
}

/** @param {Fleet} fleet */
export function uploadPanel(fleet) {
  const current = draft?.fleet === fleet.name ? draft : undefined;
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => {
    const file = target.files?.[0];
    if (file) preview({ fleet: fleet.name, file, options: {} });
  };
  if (!current) {
    const hint = `One row a reading: asset, ${fleet.clock} and the sensors by name. You see how it was read before anything is stored.`;
    return panel("Upload readings", null, h("p.muted", hint), field("CSV file", { type: "file", onchange }));
  }
  const discard = () => {
    draft = undefined;
    redraw();
  };
  const ready = current.preview.data && !current.storing;
  return panel(
    "Upload readings",
    [
      h("span.muted", current.file.name),
      h("button", { onclick: discard }, "Discard"),
      h("button.primary", { disabled: !ready, onclick: () => store(current) }, "Store readings"),
    ],
    optionFields(fleet, current),
    when(current.preview, ({ report }) => reportView(report)),
  );
}
