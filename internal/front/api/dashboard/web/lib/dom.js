// Pages describe themselves as trees, and render changes only what differs from the last one. So an
// update leaves focus, selection, scroll and typed text alone, and a string only ever becomes text.

/** @typedef {Record<string, unknown>} Props Attributes, on* handlers, and `key` and `memo`. */
/** @typedef {{tag: string, props: Props, children: Child[]}} Tree */
/** @typedef {Tree | string | number | false | null | undefined | Children | (() => Child)} Child */
/** @typedef {Child[]} Children */

const svg = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, {key: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * Describes an element, as in h("p.note.bad", {}, "text"). A `key` keeps it apart from its siblings.
 * While its `memo` stays the same it is left as it is, and children that are functions are not called.
 * @param {string} selector @param {Props} [props] @param {Child[]} children @returns {Tree}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return { tag, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || null }, children };
}

/** Makes an element's children match their description. @param {Element} parent @param {Child} children */
export function render(parent, children) {
  const wanted = flatten(children, "", new Map());
  /** @type {Map<string, Node>} */
  const kept = new Map();
  for (const node of Array.from(parent.childNodes)) {
    const key = drawn.get(node)?.key ?? "";
    if (wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? create(parent, child);
    update(node, key, child);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * A child with no key is known by its place in the description, where one that is left out keeps its place.
 * @param {Child} child @param {string} place @param {Map<string, Tree | string>} into @returns {Map<string, Tree | string>}
 */
function flatten(child, place, into) {
  if (typeof child === "function") flatten(child(), place, into);
  else if (Array.isArray(child)) child.forEach((each, i) => flatten(each, `${place}.${i}`, into));
  else if (child && typeof child === "object") into.set(`${child.tag} ${child.props.key ?? place}`, child);
  else if (child || child === 0) into.set(place, String(child));
  return into;
}

/** @param {Element} parent @param {Tree | string} child */
function create(parent, child) {
  if (typeof child === "string") return document.createTextNode("");
  return child.tag === "svg" || parent.namespaceURI === svg ? document.createElementNS(svg, child.tag) : document.createElement(child.tag);
}

/** @param {Node} node @param {string} key @param {Tree | string} child */
function update(node, key, child) {
  const before = drawn.get(node)?.props ?? {};
  if (typeof child === "string") {
    drawn.set(node, { key, props: {} });
    if (node.nodeValue !== child) node.nodeValue = child;
    return;
  }
  if (child.props.memo !== undefined && child.props.memo === before.memo) return;
  const element = /** @type {Element} */ (node);
  drawn.set(node, { key, props: child.props });
  for (const name of Object.keys({ ...before, ...child.props })) {
    const value = child.props[name];
    if (value === before[name] || name === "key" || name === "memo") continue;
    if (name.startsWith("on")) Reflect.set(element, name, value);
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  render(element, child.children);
}
