// The pieces that every view is made of.
import { h } from "./dom.js";
import { capitalised, localTime, whole } from "./format.js";
import { choose, route } from "./route.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {import("./dom.js").Props} Props */

/** @param {Content} title @param {Content} subtitle @param {...Content} tools */
export const heading = (title, subtitle, ...tools) =>
  h("div.heading", h("div", h("h1", title), h("p.muted", subtitle)), h("div.tools", tools));

/** @param {string} title @param {Content} tools @param {...Content} content */
export const panel = (title, tools, ...content) =>
  h(
    "section.panel",
    { key: title, "aria-label": title },
    h("header", h("h2", title), h("div.tools", tools)),
    content,
  );

/** @param {...Content} content */
export const empty = (...content) => h("div.empty", content);

/** @param {string} message */
export const problem = (message) => h("p.problem", { role: "alert" }, capitalised(message));

/**
 * What `draw` makes of the data, or that it is loading or has failed. While the daemon is out of
 * reach the last data stays, under the page's banner.
 * @template T @param {import("./live.js").Watched<T>} watched @param {(data: T) => Content} draw
 * @returns {Content}
 */
export function when({ data, error }, draw) {
  if (error && (!data || (error.status >= 400 && error.status <= 500))) return problem(error.message);
  return data ? draw(data) : h("div.empty.loading", { role: "status" }, "Loading…");
}

/** A date and time that may wrap only between the two. @param {string | number} time */
export function moment(time) {
  const [date, clock] = localTime(time).split(" ");
  return [h("span.nowrap", date), " ", clock];
}

/** A name such as "bearing_temperature", which may wrap after its underscores. @param {string} name */
export const wrappable = (name) => name.split(/(?<=_)/).map((part, i) => [i > 0 && h("wbr"), part]);

/** @param {string} name @param {Content} value @param {Content} [note] */
export const figure = (name, value, note) =>
  h("div.figure", h("dt", name), h("dd", h("span.value", value), h("span.muted", note)));

/**
 * @template T
 * @typedef {object} Column
 * @property {Content} title
 * @property {(row: T) => Content} cell
 * @property {string} [class] "number" aligns right, and "wide" is left out on a phone.
 * @property {Props} [head] Further props of the header cell.
 */

/**
 * @template T
 * @param {string} name @param {(Column<T> | false)[]} wanted @param {T[]} rows
 * @param {(row: T) => Props} rowProps
 */
export function table(name, wanted, rows, rowProps = () => ({})) {
  const columns = wanted.filter((column) => column !== false);
  const head = columns.map((column) =>
    h("th", { scope: "col", class: column.class, ...column.head }, column.title),
  );
  const cells = (/** @type {T} */ row) =>
    columns.map((column) => h("td", { class: column.class }, column.cell(row)));
  return h(
    "div.scroller",
    { tabindex: 0, role: "group", "aria-label": name },
    h(
      "table",
      h("thead", h("tr", head)),
      h(
        "tbody",
        rows.map((row) => h("tr", rowProps(row), cells(row))),
      ),
    ),
  );
}

/** The first row of the page that the URL's `parameter` asks for. */
export const pageOffset = (parameter = "offset") => Math.max(0, parseInt(route().query[parameter]) || 0);

/** @param {number} total @param {number} size */
export function pager(total, size, parameter = "offset") {
  const offset = pageOffset(parameter);
  if (total <= size && offset === 0) return null;
  /** @param {string} text @param {number} to @param {boolean} disabled */
  const turn = (text, to, disabled) =>
    h("button", { disabled, onclick: () => choose({ [parameter]: to > 0 && to }) }, text);
  return h(
    "div.tools.pager",
    h(
      "span.muted",
      `${whole(Math.min(offset + 1, total))} to ${whole(Math.min(offset + size, total))} of ${whole(total)}`,
    ),
    turn("Previous", Math.min(offset, total) - size, offset === 0),
    turn("Next", offset + size, offset + size >= total),
  );
}

/** @param {string} name @param {Props} props */
export const field = (name, props) => h("label.field", h("span", name), h("input", props));

/** @param {string[][]} options Each is a value and its text. @param {Props} props */
export const select = (options, props) =>
  h(
    "select",
    props,
    options.map(([value, text]) => h("option", { value, key: value }, text)),
  );

/** @param {string} name @param {string[][]} options @param {Props} props */
export const selectField = (name, options, props) =>
  h("label.field", h("span", name), select(options, props));

/** Props that tie a control to a choice in the URL. Changing it goes back to the first page. */
export const bound = (/** @type {string} */ parameter) => ({
  value: route().query[parameter] ?? "",
  oninput: (/** @type {{target: HTMLInputElement}} */ { target }) =>
    choose({ [parameter]: target.value, offset: null }),
});

/** A share from 0 to 1, as a bar. @param {number} share */
export const meter = (share) =>
  h(
    "svg.meter",
    { "aria-hidden": "true" },
    h("rect.track", { width: "100%", height: "100%" }),
    h("rect.fill", { width: `${100 * Math.min(1, Math.max(0, share))}%`, height: "100%" }),
  );

/** A command to copy. @param {string} text */
export function command(text) {
  /** @param {{target: HTMLElement}} event */
  const onclick = ({ target }) => {
    getSelection()?.selectAllChildren(/** @type {Element} */ (target.previousElementSibling));
    // navigator.clipboard is absent over plain HTTP, which plant networks still use.
    if (document.execCommand("copy")) target.textContent = "Copied";
  };
  return h("div.command", h("pre", text), h("button", { onclick }, "Copy"));
}
