// Charts, drawn by dygraphs. It writes labels as HTML, so it is given none: the legend is ours.
/* global Dygraph */
import { h, render } from "./dom.js";
import { localTime, measure, precise, tick } from "./format.js";
import { colour, theme } from "./theme.js";

/** @typedef {import("dygraphs").default} Graph */

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour A name in theme.css.
 * @property {(Measure | undefined)[]} values One for each `x`.
 * @property {[Measure, Measure][]} [band]
 * @property {"dashed" | "dots"} [style]
 * @property {(index: number) => string} [text] What the legend says of a value.
 */

/** @typedef {{at: number, name: string, colour: string}} Rule A labelled line across the chart. */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {number[]} x Ascending.
 * @property {string} xName "time" for milliseconds, or else what `x` counts.
 * @property {Series[]} series
 * @property {unknown} version The chart is drawn again only when this changes.
 * @property {"tall" | "short"} [size]
 * @property {[number, number]} [xRange]
 * @property {[Measure, Measure]} [yRange]
 * @property {boolean} [stacked]
 * @property {boolean} [scatter] The legend then gives no values.
 * @property {Rule[]} [levels] @property {Rule[]} [marks]
 * @property {(range?: [number, number]) => void} [onzoom] Charts with this also share a cursor.
 */

/**
 * @typedef {object} Mounted
 * @property {Chart} chart @property {Graph} graph @property {string} look
 * @property {HTMLElement} legend @property {HTMLElement} cursor
 */

// The legend of dygraphs 2.2.1 sets a style attribute even when it is off, which the page's policy forbids.
const { PLUGINS, Plugins, defaultInteractionModel } = /** @type {any} */ (Dygraph);
PLUGINS.splice(PLUGINS.indexOf(Plugins.Legend), 1);

/** @type {Map<Element, Mounted>} */
const mounted = new Map();

/** @type {{source: Mounted, x: number} | undefined} Kept as a clock value, as new readings move the rows. */
let pointer;

/** The row of this chart that is pointed at, here or in one that shares its cursor. @param {Mounted} target */
function pointedRow(target) {
  if (!pointer) return undefined;
  const { source, x: wanted } = pointer;
  if (source !== target && !(source.chart.onzoom && target.chart.onzoom)) return undefined;
  const row = target.chart.x.findIndex((x) => x >= wanted);
  return row < 0 ? undefined : row;
}

/** @param {Mounted} target */
function showLegend(target) {
  const { chart, graph, legend, cursor } = target;
  const row = pointedRow(target);
  const index = row ?? chart.x.length - 1;
  const x = chart.x[index];
  const entries = chart.series.map((series) =>
    h(
      "span.entry",
      h("i.swatch", { class: `${series.colour} ${series.style ?? ""} ${chart.stacked ? "area" : ""}` }),
      series.name,
      !chart.scatter && h("b", series.text?.(index) ?? measure(series.values[index])),
    ),
  );
  const pointed = row !== undefined && x !== undefined && !chart.scatter;
  const place = pointed && (chart.xName === "time" ? localTime(x) : `${chart.xName} ${precise(x)}`);
  render(legend, [h("h3", chart.title), entries, h("span.place", place)]);
  cursor.hidden = !pointed;
  if (pointed) cursor.style.left = `${graph.toDomXCoord(x)}px`;
}

/** @param {Element} element @param {number} [row] */
function point(element, row) {
  const source = mounted.get(element);
  pointer = source && row !== undefined ? { source, x: source.chart.x[row] } : undefined;
  mounted.forEach(showLegend);
}

/** @param {Chart} chart @returns {import("dygraphs").dygraphs.Options["underlayCallback"]} */
const drawRules = (chart) => (context, area, graph) => {
  /** @param {Rule} rule @param {number[]} from @param {number[]} to @param {number[]} textAt */
  const draw = (rule, from, to, textAt) => {
    context.strokeStyle = context.fillStyle = colour(rule.colour);
    context.beginPath();
    context.moveTo(from[0], from[1]);
    context.lineTo(to[0], to[1]);
    context.stroke();
    context.fillText(rule.name, textAt[0], textAt[1]);
  };
  context.save();
  context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  context.setLineDash([4, 4]);
  for (const level of chart.levels ?? []) {
    const y = Math.round(graph.toDomYCoord(level.at) ?? 0) + 0.5;
    draw(level, [area.x, y], [area.x + area.w, y], [area.x + 6, y - 4]);
  }
  for (const mark of chart.marks ?? []) {
    const x = Math.round(graph.toDomXCoord(mark.at) ?? 0) + 0.5;
    const late = x > area.x + area.w / 2;
    context.textAlign = late ? "right" : "left";
    if (x >= area.x) draw(mark, [x, area.y], [x, area.y + area.h], [x + (late ? -5 : 5), area.y + 10]);
  }
  context.restore();
};

/** @param {Series} series */
const seriesOptions = (series) => ({
  color: colour(series.colour),
  strokeWidth: series.style === "dots" ? 0 : series.band ? 2 : 1.25,
  strokePattern: series.style === "dashed" ? [5, 3] : null,
  drawPoints: series.style === "dots",
});

/** @param {Chart} chart @returns {any} */
function options(chart) {
  const banded = chart.series.some((series) => series.band);
  /** @param {Series} series @param {number} i */
  const cell = ({ values, band }, i) => {
    const value = values[i] ?? null;
    return banded ? [band?.[i][0] ?? value, value, band?.[i][1] ?? value] : value;
  };
  const longLabels = chart.x[chart.x.length - 1] >= 10_000;
  const timed = chart.xName === "time";
  /** Cycles and epochs have no halves. @param {number} x */
  const count = (x) => (chart.scatter || Number.isInteger(x) ? precise(x) : "");
  const ticks = { axisLineColor: colour("line"), gridLineColor: colour("grid"), axisLabelFontSize: 11 };
  return {
    file: chart.x.map((x, i) => [timed ? new Date(x) : x, ...chart.series.map((series) => cell(series, i))]),
    labels: ["x", ...chart.series.map((_, i) => `y${i}`)],
    series: Object.fromEntries(chart.series.map((series, i) => [`y${i}`, seriesOptions(series)])),
    customBars: banded,
    stackedGraph: Boolean(chart.stacked),
    stackedGraphNaNFill: "none",
    stepPlot: Boolean(chart.stacked),
    ...(chart.stacked && { plotter: Dygraph.Plotters.fillPlotter }),
    fillAlpha: chart.stacked ? 0.9 : 0.18,
    pointSize: chart.scatter ? 1.8 : 2.5,
    highlightCircleSize: 0,
    dateWindow: chart.xRange ?? null,
    valueRange: chart.yRange ?? null,
    xRangePad: 4,
    rightGap: longLabels ? 26 : 12,
    includeZero: Boolean(chart.levels?.some((level) => level.at === 0)),
    underlayCallback: drawRules(chart),
    axes: {
      x: {
        ...ticks,
        drawGrid: false,
        // A wider box would be pushed off its tick near the edge. The label overflows it evenly.
        axisLabelWidth: 10,
        pixelsPerLabel: longLabels ? 75 : 50,
        ...(!timed && { axisLabelFormatter: count }),
      },
      y: { ...ticks, axisLabelWidth: 46, pixelsPerLabel: chart.size ? 28 : 21, axisLabelFormatter: tick },
    },
  };
}

/** Dragging across zooms; a touch is left to scroll the page. @param {Element} element */
function zooming(element) {
  const { mousedown } = defaultInteractionModel;
  const onzoom = (/** @type {[number, number] | undefined} */ range) =>
    mounted.get(element)?.chart.onzoom?.(range);
  return {
    interactionModel: { mousedown, willDestroyContextMyself: true, dblclick: () => onzoom(undefined) },
    zoomCallback: (/** @type {number} */ from, /** @type {number} */ to) => onzoom([from, to]),
  };
}

/** @param {Element} element @param {Chart} chart @param {string} look @returns {Mounted} */
function mount(element, chart, look) {
  render(element, [
    h("div.legend"),
    h("div.plot", h("div.canvas", { role: "img", "aria-label": chart.title }), h("div.cursor")),
  ]);
  const [legend, canvas, cursor] = [".legend", ".canvas", ".cursor"].map(
    (selector) => /** @type {HTMLElement} */ (element.querySelector(selector)),
  );
  const { file, ...rest } = options(chart);
  const graph = new Dygraph(canvas, file, {
    ...rest,
    ...(chart.onzoom ? zooming(element) : { interactionModel: {} }),
    highlightCallback: (_event, _x, _points, row) => point(element, row),
    unhighlightCallback: () => point(element),
  });
  return { chart, graph, look, legend, cursor };
}

/** @param {Element} element */
function drop(element) {
  if (pointer?.source === mounted.get(element)) pointer = undefined;
  mounted.get(element)?.graph.destroy();
  mounted.delete(element);
}

/** @param {Chart} chart Its `x` is not empty. */
export function chart(chart) {
  /** @param {Element} element */
  const paint = (element) => {
    const look = JSON.stringify([
      theme(),
      chart.version,
      chart.xRange,
      chart.levels,
      chart.marks,
      element.clientWidth,
    ]);
    const target = mounted.get(element) ?? mount(element, chart, look);
    const fresh = !mounted.has(element);
    mounted.set(element, Object.assign(target, { chart }));
    if (target.look === look && !fresh) return;
    if (!fresh) {
      target.graph.resize();
      target.graph.updateOptions(options(chart));
    }
    target.look = look;
    showLegend(target);
  };
  const key = [chart.title, ...chart.series.map((series) => series.name)].join("\n");
  return h("div.chart", { key, class: chart.size, paint, drop });
}
