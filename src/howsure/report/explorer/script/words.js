// Findings and chances in the sentences of wording.py.

import { Digits, hasWidth } from "./digits.js";

/** @import { Estimate } from "./engine/intervals.js" */
/** @import { Model } from "./engine/model.js" */
/** @import { Finding, Outcome } from "./scenario.js" */

export class Words {
  /** @param {Pick<Model, "variables" | "rules">} model */
  constructor({ variables, rules }) {
    this.variables = variables;
    this.wording = rules.wording;
    this.digits = new Digits(rules.digits);
  }

  /**
   * A sentence in parts, some of which may be elements.
   * @template Part
   * @param {string} key
   * @param {Record<string, Part | string>} values
   */
  parts(key, values = {}) {
    return this.wording[key].split(/\{(\w+)\}/).map((part, place) => (place % 2 ? values[part] : part));
  }

  /**
   * @param {string} key
   * @param {Record<string, string>} values
   */
  text(key, values = {}) {
    return this.parts(key, values).join("");
  }

  /** @param {string[]} all */
  listed(all, most = Infinity) {
    const parts =
      all.length > most + 1 ? [...all.slice(0, most), this.text("more", { count: String(all.length - most) })] : all;
    return parts.length < 2
      ? parts.join("")
      : this.text("and", { most: parts.slice(0, -1).join(", "), last: parts[parts.length - 1] });
  }

  /** @param {number[]} variables */
  names(variables, most = Infinity) {
    return this.listed(
      variables.map((variable) => this.variables[variable].name),
      most,
    );
  }

  /**
   * Such as "Sex is female" or "Dose is set to 40".
   * @param {Outcome & Partial<Finding>} finding
   */
  clause({ variable, state, number, forced }) {
    const { name, states, labels, clauses } = this.variables[variable];
    const isBin = typeof number !== "number" && labels[state] !== states[state];
    if (forced) return this.text(isBin ? "isSetWithin" : "isSet", { name, value: String(number ?? labels[state]) });
    return typeof number === "number" ? this.text("isNumber", { name, value: String(number) }) : clauses[state];
  }

  /** @param {Finding[]} findings */
  clauses(findings) {
    return this.listed(findings.map((finding) => this.clause(finding)));
  }

  /** The start of a sentence that names a scenario. @param {Finding[]} findings */
  when(findings) {
    return this.text(findings.length ? "when" : "whenNothing", { findings: this.clauses(findings) });
  }

  /**
   * Empty where there is no interval.
   * @param {Estimate} estimate
   * @param {string} key Of the words around it, if any.
   * @param {string[]} ends
   */
  range(estimate, key = "", [low, high] = this.digits.chanceEnds(estimate)) {
    const range = hasWidth(estimate) ? this.text("range", { low, high }) : "";
    return range && key ? this.text(key, { level: this.wording.level, range }) : range;
  }
}
