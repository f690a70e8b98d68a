// An asset's lives and the events that part them.
import { call, fleetPath, now, withQuery } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { clockText, label, localTime, span } from "./format.js";
import { watch } from "./live.js";
import { empty, field, moment, pageOffset, pager, panel, selectField, table, when } from "./parts.js";
import { linkWith, route } from "./route.js";
import { mayOperate } from "./session.js";

const PAGE = 8;
const EVENTS = 1000;
const KINDS = [
  ["replacement", "Replacement, before it failed"],
  ["failure", "Failure"],
  ["retired", "Retirement"],
  ["note", "Note only"],
];

/** The API lists the oldest first, so a long log is asked for again from near its end.
 * @param {Fleet} fleet @param {string} asset
 * @returns {import("./live.js").Watched<{total: number, events: AssetEvent[]}>} */
export function latestEvents(fleet, asset) {
  /** @param {string} name @param {number} offset */
  const page = (name, offset) =>
    watch(
      `${name} ${fleetPath(fleet.name, asset)}`,
      withQuery(fleetPath(fleet.name, "events"), { asset, offset, limit: EVENTS }),
      { everyMs: 5000 },
    );
  const first = page("first events", 0);
  return first.data?.total > EVENTS ? page("last events", first.data.total - EVENTS) : first;
}

/** @param {Fleet} fleet @param {Prediction} state */
export function recordEvent(fleet, state) {
  const timed = fleet.clock === "time";
  const shownTime = localTime(now()).replace(" ", "T");
  ask({
    title: `Record an event on ${state.asset}`,
    content: [
      selectField("What happened", KINDS, { name: "kind" }),
      timed
        ? field("When, in your local time", {
            name: "at",
            type: "datetime-local",
            step: 1,
            required: true,
            value: shownTime,
          })
        : field("After cycle", { name: "at", type: "number", min: 0, required: true, value: state.cycle }),
      field("Note (optional)", { name: "note", autocomplete: "off" }),
      h(
        "p.muted",
        "All but a note end this life. Later readings begin a new one, and retraining learns from it.",
      ),
    ],
    verb: "Record",
    async submit({ kind, at, note }) {
      // A cycle that this run has not reached may be of the run before; the daemon decides.
      const position = timed
        ? { time: new Date(at).toISOString() }
        : { cycle: Number(at), run: Number(at) <= Number(state.cycle) ? state.run : undefined };
      await call("POST", fleetPath(fleet.name, "events"), {
        asset: state.asset,
        kind,
        note: note || undefined,
        ...position,
      });
      return "The event is recorded.";
    },
  });
}

/** On a time clock a first life's age is unknown until it is stated. @param {Fleet} fleet @param {Prediction} state */
const setAge = (fleet, state) =>
  ask({
    title: `Set the age of ${state.asset}`,
    content: [
      h("p", "How long had it already run when its readings began? Later lives start at 0."),
      field(`Age at the first reading, in ${fleet.unit}`, {
        name: "age",
        type: "number",
        min: 0,
        step: "any",
        required: true,
      }),
    ],
    verb: "Save",
    async submit({ age }) {
      const event = { asset: state.asset, kind: "age", age: Number(age) };
      await call("POST", fleetPath(fleet.name, "events"), event);
      return "The age is recorded.";
    },
  });

/** @param {Fleet} fleet @param {AssetEvent} event */
const deleteEvent = (fleet, event) =>
  ask({
    title: "Delete the event",
    content: h(
      "p",
      [`${label(event.kind)} at `, place(event), ". "],
      "Lives and predictions are worked out again without it.",
    ),
    verb: "Delete",
    async submit() {
      await call("DELETE", fleetPath(fleet.name, "events", event.id));
      return "The event is deleted.";
    },
  });

/** @param {Position} position */
function place(position) {
  if (position.time) return moment(position.time);
  return typeof position.cycle === "number" ? clockText(position) : "first reading";
}

/** Newest first. @template T @param {T[]} rows @param {string} parameter */
const latestPage = (rows, parameter) =>
  rows.toReversed().slice(pageOffset(parameter), pageOffset(parameter) + PAGE);

/** @param {Fleet} fleet @param {Prediction} state @param {import("./live.js").Watched<{events: AssetEvent[]}>} watched */
export function eventsPanel(fleet, state, watched) {
  /** @param {AssetEvent} event */
  const remove = (event) => h("button.quiet", { onclick: () => deleteEvent(fleet, event) }, "Delete");
  /** @param {AssetEvent[]} events */
  const list = (events) =>
    table(
      "Events, newest first",
      [
        {
          title: "Event",
          cell: ({ kind, age }) => (age === undefined ? label(kind) : `Age ${span(age, fleet.unit)}`),
        },
        { title: "At", class: "moment", cell: place },
        { title: "Note", class: "name", cell: (event) => event.note },
        mayOperate() && { title: "Actions", class: "number", cell: remove },
      ],
      latestPage(events, "events"),
      (event) => ({ key: event.id }),
    );
  return panel(
    "Events",
    [
      pager(watched.data?.events.length ?? 0, PAGE, "events"),
      mayOperate() && state.life === 0 && h("button", { onclick: () => setAge(fleet, state) }, "Set the age"),
    ],
    when(watched, ({ events }) => (events.length ? list(events) : empty("No event has been recorded."))),
  );
}

/** @param {Prediction} state @param {import("./live.js").Watched<{lives: Life[]}>} watched */
export function livesPanel(state, watched) {
  const shown = Number(route().query.life ?? state.life);
  /** @param {Life} row */
  const link = ({ life }) =>
    h(
      "a",
      {
        href: linkWith({ life: life !== state.life && life, from: null, to: null }),
        onclick: () => scrollTo(0, 0),
      },
      `Life ${life}`,
    );
  /** The list is not fetched again for each reading, so a running life's length in it is old. @param {Life} row */
  const length = (row) => span(row.ended_by ? row.length : state.age, state.unit);
  return panel(
    "Lives",
    pager(watched.data?.lives.length ?? 0, PAGE, "lives"),
    when(watched, ({ lives }) =>
      table(
        "Lives, newest first",
        [
          { title: "Life", cell: link },
          { title: "From", class: "moment", cell: (life) => place(life.first) },
          { title: label(state.unit), class: "number", cell: length },
          { title: "Ended by", cell: (life) => label(life.ended_by ?? "still running") },
        ],
        latestPage(lives, "lives"),
        ({ life }) => ({ class: life === shown && "chosen" }),
      ),
    ),
  );
}
