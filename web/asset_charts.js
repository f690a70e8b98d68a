// An asset's life over time. All its charts show the same stretch, which the URL holds.
import { fleetPath, withQuery } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { UNKNOWN, axisValue, interval, label, own, percent, span, unitOf, whole } from "./format.js";
import { watch } from "./live.js";
import { bound, empty, pageOffset, pager, panel, select, when } from "./parts.js";
import { causes, lifeThresholds } from "./prediction.js";
import { choose, linkWith, route } from "./route.js";

/** @typedef {import("./chart.js").Series} Series */
/** @typedef {ReturnType<typeof timeline>} Timeline */

const POINTS = 600;
const LEAST_STEPS = 10;
const SENSORS_SHOWN = 6;
const SHADES = 6;
const TRACES = [
  ["", "Measured and expected"],
  ["difference", "Difference from expected"],
];
const SOURCES = [
  ["", "As issued"],
  ["replayed", "By the active model"],
];

/** One of the neutral colours that tell regimes or experts apart. @param {number} index */
export const shade = (index) => `shade-${index % SHADES}`;

/** @param {Fleet} fleet @param {Prediction} state @param {string} stamp Changes with the state. */
export function timeline(fleet, state, stamp) {
  const { life, from, to, predictions } = route().query;
  const path = fleetPath(fleet.name, "assets", state.asset, "history");
  const query = { life: life ?? "current", from, to, predictions, points: POINTS };
  /** @type {import("./live.js").Watched<AssetHistory>} */
  const history = watch(path, withQuery(path, query), {
    stamp: to || life ? `${state.model} ${state.life}` : stamp,
  });
  const points = history.data?.points ?? [];
  const timed = fleet.clock === "time";
  const clockValue = (/** @type {number} */ x) => (timed ? new Date(x).toISOString() : x);
  /** @param {[number, number]} [range] */
  const onzoom = (range) =>
    choose({ from: range && clockValue(Math.floor(range[0])), to: range && clockValue(Math.ceil(range[1])) });
  const x = points.map(axisValue);
  const leastEnd = x[0] + LEAST_STEPS * (timed ? 1000 * Number(fleet.step_seconds) : 1);
  /** @type {[number, number] | undefined} */
  const xRange = x[x.length - 1] < leastEnd ? [x[0], leastEnd] : undefined;
  const axis = { x, xRange, xName: fleet.clock, version: history.received, onzoom };
  return { fleet, state, history, points, axis };
}

/** @param {Timeline} line @param {() => import("./dom.js").Content} draw */
export const whenCharted = ({ history, points }, draw) =>
  when(history, () => (points.length ? draw() : empty("There are no readings in this stretch.")));

/** What was really left at each point, once the life has ended in a failure. @param {Timeline} line @param {Life} life @returns {Series} */
function truth({ fleet, state, axis }, life) {
  const perUnit = fleet.clock === "time" ? 3_600_000 : 1;
  const values = axis.x.map((x) => Math.min(state.cap ?? Infinity, (axisValue(life.last) - x) / perUnit));
  return { name: "True", colour: "text", style: "dashed", values, text: (i) => span(values[i], fleet.unit) };
}

/** @param {Timeline} line @param {AssetEvent[]} events @param {Life | undefined} life */
function lifeChart(line, events, life) {
  const { fleet, state, points, axis } = line;
  const top = Math.max(state.cap ?? 0, ...points.map((point) => point.upper ?? point.rul ?? 0));
  /** @type {Series} */
  const predicted = {
    name: "Predicted",
    colour: "accent",
    values: points.map((point) => point.rul),
    band: points.map(({ lower, upper }) => [lower, lower === null ? null : (upper ?? top)]),
    text: (i) =>
      points[i].rul === null
        ? UNKNOWN
        : `${span(points[i].rul, fleet.unit)} (${interval(points[i], fleet.unit)})`,
  };
  return chart({
    ...axis,
    title: `${label(fleet.unit)} left, with the 90% interval`,
    size: "tall",
    series: life?.ended_by === "failure" ? [predicted, truth(line, life)] : [predicted],
    version: [axis.version, life],
    yRange: [0, 1.1 * top || 1],
    levels: lifeThresholds(fleet).map(({ level, at }) => ({ at, name: label(level), colour: level })),
    marks: events
      .filter((event) => event.run === points[0].run && axisValue(event) >= axis.x[0])
      .map((event) => ({ at: axisValue(event), name: label(event.kind), colour: "muted" })),
  });
}

/** Shares that sum to one, over time. @param {Timeline} line @param {string} title @param {string[]} names @param {(point: Point, index: number) => Measure | undefined} shareOf */
export function sharesChart({ points, axis }, title, names, shareOf) {
  const series = names.map((name, index) => {
    const values = points.map((point) => shareOf(point, index));
    return { name, colour: shade(index), values, text: (/** @type {number} */ i) => percent(values[i]) };
  });
  return chart({ ...axis, title, series, size: "short", stacked: true, yRange: [0, 1.001] });
}

/** Buttons that do what dragging does, for a keyboard or a finger. @param {Timeline} line */
function zoomButtons({ axis }) {
  const { from, to } = route().query;
  const later = () => axis.onzoom([axis.x[axis.x.length >> 1], axis.x[axis.x.length - 1]]);
  return [
    h("button", { onclick: later, disabled: axis.x.length < 8, title: "Or drag across a chart" }, "Zoom in"),
    h("button", { onclick: () => axis.onzoom(), disabled: !from && !to }, "Whole life"),
  ];
}

/** @param {Timeline} line @param {AssetEvent[]} events @param {Life[]} lives */
export function lifePanel(line, events, lives) {
  const { state, points, history } = line;
  const number = Number(route().query.life ?? state.life);
  const regimes = points.find((point) => point.gate)?.gate?.map((_, regime) => `Regime ${regime}`) ?? [];
  const stride = history.data?.stride ?? 1;
  const replayable = state.rul !== null && !route().query.predictions;
  return panel(
    "Remaining life",
    [select(SOURCES, { "aria-label": "Predictions", ...bound("predictions") }), zoomButtons(line)],
    number !== state.life &&
      h(
        "p.callout",
        `The charts show life ${number}. `,
        h("a", { href: linkWith({ life: null, from: null, to: null }) }, "Back to the present"),
      ),
    whenCharted(line, () => [
      points.some((point) => point.rul !== null)
        ? lifeChart(
            line,
            events,
            lives.find(({ life }) => life === number),
          )
        : empty(
            "There are no predictions in this stretch.",
            replayable && " Choose “By the active model” to compute them.",
          ),
      regimes.length > 1 &&
        sharesChart(line, "Gate posterior", regimes, (point, regime) => point.gate?.[regime]),
      stride > 1 && h("p.muted", `One step in ${whole(stride)} is drawn. Drag across a chart to see more.`),
    ]),
  );
}

/** @param {Timeline["axis"]} axis @param {string} title @param {Series["values"]} values */
export const differenceChart = (axis, title, values) =>
  chart({
    ...axis,
    title,
    series: [{ name: "Measured less expected", colour: "accent", values }],
    levels: [{ at: 0, name: "", colour: "muted" }],
  });

/** @param {Timeline} line @param {string} name */
function sensorChart({ fleet, points, axis }, name) {
  const unit = unitOf(fleet, name);
  const title = unit ? `${name}, ${unit}` : name;
  const measured = points.map((point) => own(point.values, name) ?? null);
  const expected = points.map((point) => own(point.healthy, name) ?? null);
  /** @type {Series} */
  const trace = { name: "Measured", colour: "accent", values: measured };
  if (expected.every((value) => value === null)) return chart({ ...axis, title, series: [trace] });
  if (route().query.traces !== "difference") {
    return chart({
      ...axis,
      title,
      series: [{ name: "Expected", colour: "muted", style: "dashed", values: expected }, trace],
    });
  }
  const values = measured.map((value, i) =>
    value === null || expected[i] === null ? null : value - expected[i],
  );
  return differenceChart(axis, title, values);
}

/** @type {{asset?: string, names: string[]}} The causes come first, as they stood on arrival, so charts stay put. */
let order = { names: [] };

/** @param {Timeline} line @param {import("./live.js").Watched<Explanation>} explanation */
export function sensorsPanel(line, explanation) {
  const { fleet, state } = line;
  const asset = fleetPath(fleet.name, state.asset);
  if (order.asset !== asset && explanation.data) {
    order = {
      asset,
      names: causes(explanation.data)
        .map(({ name }) => name)
        .filter((name) => fleet.sensors.includes(name)),
    };
  }
  const names = [...new Set([...(order.asset === asset ? order.names : []), ...fleet.sensors])];
  const first = pageOffset("sensors");
  const charts = () => names.slice(first, first + SENSORS_SHOWN).map((name) => sensorChart(line, name));
  return panel(
    "Sensors",
    [
      line.points.some((point) => point.healthy) &&
        select(TRACES, { "aria-label": "Traces", ...bound("traces") }),
      pager(names.length, SENSORS_SHOWN, "sensors"),
    ],
    whenCharted(line, () => h("div.charts", charts())),
  );
}
