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

/**
 * The focus goes to the control that stands for the one that had it. If there is none, it goes to
 * `element`, and never to a neighbour, where the next key press would do something else.
 * @type {(element: Element, change: () => void) => void}
 */
export function keepingFocus(element, change) {
  const focused = document.activeElement;
  if (!focused || !element.contains(focused)) return change();
  const name = (/** @type {Element} */ it) =>
    it.getAttribute("data-key") ??
    it.ariaLabel ??
    it.getAttribute("name") ??
    (it.closest("label") ?? it).textContent;
  const namesakes = () =>
    [...element.querySelectorAll(FOCUSABLE)].filter((it) => name(it) === name(focused));
  const before = namesakes();
  change();
  if (document.activeElement === focused) return;
  const after = namesakes();
  const heir = focused.isConnected
    ? focused
    : after.length === before.length && after[before.indexOf(focused)];
  const canTakeIt = heir && !heir.matches(":disabled");
  if (!canTakeIt) element.setAttribute("tabindex", "-1");
  /** @type {HTMLElement} */ (canTakeIt ? heir : element).focus({ preventScroll: true });
  if (heir instanceof HTMLInputElement || heir instanceof HTMLTextAreaElement) {
    const { selectionStart, selectionEnd } = /** @type {HTMLInputElement} */ (focused);
    if (heir.selectionStart !== null) heir.setSelectionRange(selectionStart, selectionEnd);
  }
}
