// Views describe the page with `h`, and `render` changes only what differs, so focus, hover and
// selection outlive an update. Strings become text nodes: nothing here parses HTML.

/** @typedef {Tag | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | unknown[]} Content Leaves, in arrays nested to any depth. */
/**
 * Attributes, with these exceptions. `on...` is an event handler. `key` identifies an element among
 * its siblings. `paint(element)` hands the element's inside to other code, until `drop(element)`.
 * @typedef {Record<string, any>} Props
 */

class Tag {
  /** @param {string} name @param {Props} props @param {Content} content */
  constructor(name, props, content) {
    this.name = name;
    this.props = props;
    this.content = content;
  }
}

const SVG_TAGS = new Set(["svg", "rect", "line"]);

/** @type {WeakMap<Node, Tag>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag's name and its classes, such as "td.number".
 * @param {...(Props | Content)} rest The props, if any, and then the content.
 */
export function h(selector, ...rest) {
  const [name, ...classes] = selector.split(".");
  const props = /** @type {Props} */ (rest[0]?.constructor === Object ? rest.shift() : {});
  const className = [...classes, props.class].filter(Boolean).join(" ") || undefined;
  return new Tag(name, { ...props, class: className }, /** @type {Content} */ (rest));
}

/** @param {any} element @param {string} name @param {any} value */
function setProp(element, name, value) {
  if (name === "key" || name === "paint" || name === "drop") return;
  if (name.startsWith("on")) element[name] = value;
  else if (name === "value" && element.matches("input, select")) {
    if (element !== document.activeElement) element.value = value ?? "";
  } else if (value === undefined || value === null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : value);
}

/** @param {Element} element @param {Tag} tag */
function update(element, tag) {
  const before = drawn.get(element)?.props ?? {};
  drawn.set(element, tag);
  if (!tag.props.paint) patch(element, tag.content);
  for (const name of Object.keys({ ...before, ...tag.props })) {
    if (before[name] !== tag.props[name]) setProp(element, name, tag.props[name]);
  }
  // Each in a task of its own, so that the first shows before the last is done.
  if (tag.props.paint) setTimeout(() => element.isConnected && drawn.get(element)?.props.paint(element));
}

/** @param {ChildNode} node */
function discard(node) {
  if (node instanceof Element) {
    for (const element of [node, ...node.querySelectorAll("*")]) drawn.get(element)?.props.drop?.(element);
  }
  node.remove();
}

/** @param {Tag | undefined} tag */
const identity = (tag) => (tag ? `${tag.name} ${tag.props.key ?? ""}` : "");

/** @param {Tag | undefined} tag */
function create(tag) {
  if (!tag) return document.createTextNode("");
  if (SVG_TAGS.has(tag.name)) return document.createElementNS("http://www.w3.org/2000/svg", tag.name);
  return document.createElement(tag.name);
}

/** @param {Element} parent @param {Content} content */
function patch(parent, content) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const key = identity(drawn.get(node));
    (spare.get(key) ?? spare.set(key, []).get(key))?.push(node);
  }
  const leaves = /** @type {Leaf[]} */ (/** @type {unknown[]} */ ([content]).flat(Infinity));
  const nodes = leaves
    .filter((leaf) => leaf || leaf === 0)
    .map((leaf) => {
      const tag = leaf instanceof Tag ? leaf : undefined;
      const node = spare.get(identity(tag))?.shift() ?? create(tag);
      if (tag) update(/** @type {Element} */ (node), tag);
      else if (node.nodeValue !== String(leaf)) node.nodeValue = String(leaf);
      return node;
    });
  [...spare.values()].flat().forEach(discard);
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Element} parent @param {Content} content */
export function render(parent, content) {
  const focused = document.activeElement;
  patch(parent, content);
  // Moving an element takes the focus from it.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}
