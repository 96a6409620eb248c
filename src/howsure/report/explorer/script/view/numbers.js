// A field in which to type a number as a finding. It looks applied only while it holds the number that counts.

import { oddityOf } from "../engine/cautions.js";
import { numberIn } from "../scenario.js";
import { element } from "./dom.js";

/** @import { Finding } from "../scenario.js" */
/** @import { Explorer } from "./explorer.js" */

export class NumberField {
  /** @type {Finding | undefined} */
  #finding;

  /**
   * @param {Explorer} explorer
   * @param {number} variable
   * @param {string} caption
   */
  constructor(explorer, variable, caption) {
    const { name, range } = explorer.model.variables[variable];
    const [low, high] = [range?.low, range?.high].map((end) => String(Number(end?.toPrecision(6))));
    this.explorer = explorer;
    this.input = element("input", {
      type: "text",
      autocomplete: "off",
      enterkeyhint: "done",
      "aria-label": explorer.words.text("asNumber", { name }),
      placeholder: range ? explorer.words.text("range", { low, high }) : "",
      // A phone's keypad for decimals has no minus sign.
      inputmode: range && range.low >= 0 ? "decimal" : "text",
    });
    this.remark = element("span", { class: "remark", role: "status" });
    this.element = element("label", { class: "number" }, element("span", {}, caption), this.input, this.remark);
    this.input.addEventListener("input", () => this.#mark("unapplied"));
    const enter = () => explorer.pointer.whenReleased(() => this.#enter(variable));
    this.input.addEventListener("blur", enter);
    this.input.addEventListener("keydown", ({ key }) => key === "Enter" && enter());
  }

  /** @param {number} variable */
  #enter(variable) {
    if (this.element.dataset.status !== "unapplied") return;
    const [number, applied] = [typedNumber(this.input.value), this.#finding?.number ?? null];
    if (number === null && this.input.value.trim()) return this.#mark(applied === null ? "unreadable" : "stillUsing");
    if (number === applied) this.#reset();
    else this.explorer.type(variable, number);
  }

  /** @param {string} status The key of its remark, if it has one. */
  #mark(status) {
    const { words } = this.explorer;
    const values = { value: String(this.#finding?.number), range: this.input.placeholder };
    const remark = status in words.wording ? words.text(status, values) : "";
    if (this.remark.textContent !== remark) this.remark.textContent = remark;
    this.element.dataset.status = status;
    this.input.setAttribute("aria-invalid", String(status === "unreadable" || status === "stillUsing"));
  }

  #reset() {
    const finding = this.#finding;
    this.input.value = String(finding?.number ?? "");
    const oddity = finding && oddityOf(this.explorer.model, finding);
    this.#mark(oddity ? `${oddity}Field` : this.input.value && "applied");
  }

  /** Text that was rejected stays, with its remark, until this variable's finding changes. @param {Finding} [finding] */
  show(finding) {
    const isSame = finding?.number === this.#finding?.number && finding?.state === this.#finding?.state;
    this.#finding = finding;
    if (!isSame || this.input.getAttribute("aria-invalid") !== "true") this.#reset();
  }
}

/**
 * With a decimal comma too, unless that could be a mark for thousands.
 * @param {string} text
 */
export function typedNumber(text) {
  const signed = text.replace("−", "-");
  return /[1-9]\d*,\d{3}\s*$/.test(signed) ? null : numberIn(signed.replace(",", "."));
}
