// Building elements. A string only ever becomes a text node, so stored markup stays text.

/**
 * `on…` adds a listener, `style` sets properties, and the rest are attributes unless false.
 * @typedef {Record<string, any>} Attributes
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(decorate(document.createElement(tag), attributes), children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(decorate(element, attributes), children);
}

/** @type {<E extends HTMLElement | SVGElement>(element: E, attributes: Attributes) => E} */
function decorate(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined || value === null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") {
      for (const [property, setting] of Object.entries(value)) {
        element.style.setProperty(property, String(setting));
      }
    } else element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/** @type {(child: Child) => (Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child === null || child === undefined || child === "") return [];
  if (child instanceof Node) return [child];
  // A file that was edited by hand may hold any value where text belongs.
  return [typeof child === "object" ? JSON.stringify(child) : String(child)];
}

/** @type {<E extends Element>(element: E, ...children: Child[]) => E} */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
  return element;
}

const FOCUSABLE = "a, button, input, select, textarea, summary, [tabindex]";

/**
 * As `fill`, for what changes under its reader. It leaves alone what is the same, and the focus
 * stays where it was.
 * @type {(element: Element, ...children: Child[]) => void}
 */
export function redraw(element, ...children) {
  const next = [...fill(document.createElement("div"), children).childNodes];
  const now = element.childNodes;
  if (next.length === now.length && next.every((node, at) => node.isEqualNode(now[at]))) return;
  keepingFocus(element, () => fill(element, next));
}

/** @type {(element: Element, change: () => void) => void} */
export function keepingFocus(element, change) {
  const focusable = () => /** @type {HTMLElement[]} */ ([...element.querySelectorAll(FOCUSABLE)]);
  const name = (/** @type {Element} */ it) =>
    it.ariaLabel ?? it.getAttribute("name") ?? (it.closest("label") ?? it).textContent;
  const focused = document.activeElement;
  const index = focusable().findIndex((it) => it === focused);
  change();
  if (index < 0 || !focused || focused.isConnected) return;
  const all = focusable().filter((it) => !it.matches(":disabled"));
  const namesakes = all.filter((it) => name(it) === name(focused));
  const heir = namesakes.length === 1 ? namesakes[0] : (all[index] ?? all.at(-1));
  heir?.focus({ preventScroll: true });
}
