// The rest of the report: links within it, printing, and the size of the picture.

import { all, one } from "./dom.js";

/** @import { Explorer } from "./explorer.js" */

/** In a notebook's frame or a viewer, the page has no address of its own, and the history is not its to write in. */
export function isFramed() {
  return !/^(file|https?):$/.test(location.protocol);
}

/**
 * Make a step in the browser's history, so that Back returns to this place and scenario.
 * @param {string} link
 */
export function recordStep(link = location.hash.slice(1)) {
  try {
    if (!isFramed()) history.pushState(null, "", `${location.href.split("#")[0]}#${link}`);
  } catch {
    // A sandbox may forbid it, and Safari does past a hundred steps in ten seconds. The page works without.
  }
}

/** @param {string} id */
export function goToPart(id) {
  const part = document.getElementById(id);
  if (!part) return;
  if (part instanceof HTMLDetailsElement) part.open = true;
  else part.tabIndex = -1;
  part.scrollIntoView();
  (part instanceof HTMLDetailsElement ? one("summary", part) : part).focus({ preventScroll: true });
}

/**
 * The address holds the scenario, so a link to a part of the page leaves it alone.
 * @param {() => Explorer | null} explorer
 */
export function followLinks(explorer) {
  document.addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const address = String(link.getAttribute("href")).slice(1);
    if (!address.includes("=")) recordStep();
    if (link.matches(".to-box")) {
      if (explorer()?.picture) explorer()?.showView(false);
      const box = one(`svg a[href="#${link.closest("details")?.id}"]`);
      box.scrollIntoView({ block: "center", inline: "center" });
      box.focus({ preventScroll: true });
    } else if (address.includes("=")) explorer()?.visit(address);
    else goToPart(address);
  });
  addEventListener("hashchange", () => goToPart(location.hash.slice(1)));
}

export function openAllInPrint() {
  /** @type {HTMLDetailsElement[]} */
  let closed = [];
  addEventListener("beforeprint", () => {
    closed = all("details:not([open])");
    for (const part of closed) part.open = true;
  });
  addEventListener("afterprint", () => {
    for (const part of closed) part.open = false;
  });
}

export function offerZoom() {
  const [frame, zoom] = [one(".frame-of-picture"), one("#zoom")];
  if (!frame) return;
  const fullWidth = Number(one("svg", frame).getAttribute("width"));
  zoom.addEventListener("click", () => {
    zoom.textContent = frame.classList.toggle("full-size") ? "Fit to the page" : "Show at full size";
    frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
  });
  const offer = () => {
    zoom.hidden = 0.9 * fullWidth <= frame.clientWidth;
  };
  new ResizeObserver(() => requestAnimationFrame(offer)).observe(frame);
}
