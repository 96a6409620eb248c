// Brings the report's picture to life: each state becomes a button, and its bar follows the findings.

import { hasWidth } from "../digits.js";
import { all, one } from "./dom.js";
import { NumberField } from "./numbers.js";

/** @import { Estimate } from "../engine/intervals.js" */
/** @import { Scenario } from "../scenario.js" */
/** @import { Explorer } from "./explorer.js" */

const MOST_FIELDS = 12; // more would push the picture out of view, and the list has them all

export class Picture {
  /**
   * @param {HTMLElement} figure
   * @param {Explorer} explorer
   */
  constructor(figure, explorer) {
    const { model, words } = explorer;
    this.words = words;
    this.arcs = all(".arc", figure);
    this.boxes = all(".node", figure).map((box, variable) => {
      const { name, labels, live } = model.variables[variable];
      box.classList.toggle("still", !live);
      const rows = all("[data-state]", box).map((row) => {
        const state = Number(row.dataset.state);
        if (live) makeButton(row, () => explorer.toggle(variable, state));
        const [start, width] = String(row.dataset.bar).split(" ").map(Number);
        return { row, variable, state, start, width, label: `${name}: ${labels[state]}` };
      });
      return { box, rows: live ? rows : [] };
    });
    const numbers = [...model.variables.entries()].filter(([, own]) => own.live && own.cuts);
    this.fields = (numbers.length > MOST_FIELDS ? [] : numbers).map(([variable, own]) => {
      return { variable, field: new NumberField(explorer, variable, own.name) };
    });
    one("#numbers").append(...this.fields.map((own) => own.field.element));
  }

  /**
   * False where the picture has no button for it.
   * @param {number} variable
   */
  goTo(variable) {
    const row = this.boxes[variable].rows[0]?.row;
    row?.scrollIntoView({ block: "center", inline: "center" });
    row?.focus({ preventScroll: true });
    return row !== undefined;
  }

  /**
   * @param {Scenario} scenario
   * @param {number[]} unshown What an intervention moves though no arrow leads there. An arc from one is not cut.
   */
  showScenario({ findings, pinned }, unshown) {
    const findingOn = (/** @type {number} */ variable) => findings.find((own) => own.variable === variable);
    for (const [variable, { box, rows }] of this.boxes.entries()) {
      const finding = findingOn(variable);
      box.classList.toggle("known", finding !== undefined);
      box.classList.toggle("pinned", pinned.variable === variable);
      const tag = finding ? `${this.words.text(finding.forced ? "set" : "given")} ${finding.number ?? ""}` : "";
      one(".tag", box).textContent = tag.trim() || (pinned.variable === variable ? this.words.text("outcomeTag") : "");
      for (const { row, state } of rows) row.setAttribute("aria-pressed", String(finding?.state === state));
    }
    for (const { classList, dataset } of this.arcs) {
      classList.toggle(
        "cut",
        findingOn(Number(dataset.head))?.forced === true && !unshown.includes(Number(dataset.tail)),
      );
    }
    for (const { variable, field } of this.fields) field.show(findingOn(variable));
  }

  /** @param {Estimate[][]} estimates By variable and state; none where there is no answer. */
  showChances(estimates) {
    for (const { row, variable, state, start, width, label } of this.boxes.flatMap((box) => box.rows)) {
      const estimate = estimates[variable]?.[state];
      const wide = estimate && hasWidth(estimate);
      const whisker = wide
        ? `M${start + width * estimate.low}-7v6m0-3h${width * (estimate.high - estimate.low)}m0-3v6`
        : "";
      one(".bar", row).setAttribute("d", `M${start}-4h${width * (estimate?.value ?? 0)}`);
      one(".whisker", row).setAttribute("d", whisker);
      one(".value", row).textContent = estimate ? this.words.digits.brief(estimate.value) : "–";
      one("title", row).textContent =
        label + (estimate ? `, ${this.words.digits.chance(estimate)}${this.words.range(estimate, "inBrackets")}` : "");
    }
  }
}

/**
 * @param {HTMLElement} row
 * @param {() => void} action
 */
function makeButton(row, action) {
  row.setAttribute("role", "button");
  row.setAttribute("tabindex", "0");
  row.addEventListener("click", action);
  row.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  });
}
