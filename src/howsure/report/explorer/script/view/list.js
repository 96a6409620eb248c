// Every variable as a card with a button for each state, for phones, large networks and screen readers.

import { bar, button, element, one, setBar } from "./dom.js";
import { NumberField } from "./numbers.js";

/** @import { Estimate } from "../engine/intervals.js" */
/** @import { Scenario } from "../scenario.js" */
/** @import { Explorer } from "./explorer.js" */

/** Without case or accents. @param {string} text */
function searchable(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

export class List {
  #search = /** @type {HTMLInputElement} */ (one("#search"));

  /** @param {Explorer} explorer */
  constructor(explorer) {
    const { model, words } = explorer;
    this.words = words;
    const live = [...model.variables.keys()].filter((variable) => model.variables[variable].live);
    this.cards = live.map((variable) => {
      const { name, labels, cuts } = model.variables[variable];
      const rows = labels.map((label, state) => {
        const [value, range, track] = [element("b"), element("small"), bar()];
        const choose = () => explorer.toggle(variable, state);
        const row = button({ class: "state" }, choose, element("span", {}, label), " ", value, " ", range, track);
        return { row, value, range, track };
      });
      const field = cuts && new NumberField(explorer, variable, words.text("orNumber"));
      const [heading, tag] = [element("h3", { id: `card-${variable}` }, name), element("i")];
      const pin = button(
        { class: "pin on-screen", "aria-label": words.text("pinOne", { name }) },
        () => explorer.pinVariable(variable),
        words.text("pin"),
      );
      const parts = [element("div", {}, heading, tag, pin), ...rows.map((own) => own.row), field?.element ?? ""];
      const card = element("div", { class: "card", role: "group", "aria-labelledby": heading.id }, ...parts);
      return { variable, card, rows, field, tag, pin, text: searchable([name, ...labels].join(" ")) };
    });
    one("#cards").append(...this.cards.map((own) => own.card));
    this.#search.addEventListener("input", () => this.#filter());
  }

  #filter() {
    const wanted = searchable(this.#search.value).split(/\s+/);
    const found = this.cards.filter(({ text }) => wanted.every((word) => text.includes(word)));
    for (const own of this.cards) own.card.classList.toggle("off-screen", !found.includes(own));
    const counts = { count: String(found.length), all: String(this.cards.length) };
    one("#found").textContent =
      counts.count === counts.all ? "" : this.words.text(found.length ? "found" : "foundNone", counts);
  }

  /** @param {number} variable */
  goTo(variable) {
    this.#search.value = "";
    this.#filter();
    const found = this.cards.find((own) => own.variable === variable);
    found?.card.scrollIntoView({ block: "center" });
    found?.rows[0].row.focus({ preventScroll: true });
  }

  /** @param {Scenario} scenario */
  showScenario({ findings, pinned }) {
    for (const { variable, card, rows, field, tag, pin } of this.cards) {
      const finding = findings.find((own) => own.variable === variable);
      card.classList.toggle("known", finding !== undefined);
      tag.textContent = finding ? this.words.text(finding.forced ? "set" : "given") : "";
      pin.setAttribute("aria-pressed", String(pinned.variable === variable));
      for (const [state, { row }] of rows.entries()) row.setAttribute("aria-pressed", String(finding?.state === state));
      field?.show(finding);
    }
  }

  /** @param {Estimate[][]} estimates By variable and state; none where there is no answer. */
  showChances(estimates) {
    for (const { variable, rows } of this.cards) {
      for (const [state, { row, value, range, track }] of rows.entries()) {
        const estimate = estimates[variable]?.[state];
        value.textContent = estimate ? this.words.digits.chance(estimate) : "–";
        range.textContent = estimate ? this.words.range(estimate) : "";
        setBar(track, estimate);
        row.dataset.estimate = JSON.stringify(estimate ?? null);
      }
    }
  }
}
