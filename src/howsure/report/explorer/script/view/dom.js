// Users' text only ever enters the page as text nodes and attribute values.

import { hasWidth } from "../digits.js";

/** @import { Estimate } from "../engine/intervals.js" */

/**
 * @template {Element} [Kind=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} inside
 * @returns {Kind}
 */
export function one(selector, inside = document) {
  return /** @type {Kind} */ (inside.querySelector(selector));
}

/**
 * @template {Element} [Kind=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} inside
 * @returns {Kind[]}
 */
export function all(selector, inside = document) {
  return /** @type {Kind[]} */ ([...inside.querySelectorAll(selector)]);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {Record<string, string>} attributes
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
export function button(attributes, action, ...children) {
  const made = element("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * Replace what a part of the page holds. The focus stays on the control with the same key, or else in that part.
 * @param {HTMLElement} part
 * @param {(Node | string)[]} children
 */
export function refill(part, ...children) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  part.replaceChildren(...children);
  part.classList.remove("stale");
  if (!focused) return;
  part.tabIndex = -1;
  const same = all("[data-key]", part).find((own) => own.dataset.key === focused.getAttribute("data-key"));
  (same ?? part).focus({ preventScroll: true });
}

/** @param {(Node | string)[]} parts */
export function paragraph(...parts) {
  return element("p", {}, ...parts);
}

/** @param {string} text */
export function caution(text) {
  return element("p", { class: "hs-caution" }, text);
}

/** @param {Estimate | null} estimate */
export function bar(estimate = null) {
  const made = element(
    "span",
    { class: "track" },
    element("span", { class: "fill" }),
    element("span", { class: "ends" }),
  );
  setBar(made, estimate);
  return made;
}

/**
 * @param {HTMLElement} track
 * @param {Estimate | null} estimate
 */
export function setBar(track, estimate) {
  const { value, low, high } = estimate ?? { value: 0, low: 0, high: 0 };
  track.style.cssText = `--value: ${value}; --low: ${low}; --high: ${high}`;
  track.classList.toggle("sure", !hasWidth({ value, low, high }));
}
