// Numbers as text, with the digits of core/digits.py and report/markup.py.

import { within } from "./engine/arrays.js";

/** @import { Estimate } from "./engine/intervals.js" */

/**
 * @typedef {object} Rounding
 * @property {number} rare A chance below this shows two digits of its own.
 * @property {number} kept Past so many digits, a float holds rounding error, which must not push an end outward.
 * @property {number} negligible Of the value: an end this near to 0 reads better as 0.
 * @property {number[]} plain Beyond these, a number takes an exponent.
 *
 * @typedef {(number: number) => number} Towards
 */

/** @param {Estimate} estimate */
export function hasWidth({ low, high }) {
  return low < high;
}

/** Halves go to the even side. @type {Towards} */
function nearest(number) {
  return Math.abs(number % 1) === 0.5 ? 2 * Math.round(number / 2) : Math.round(number);
}

export class Digits {
  /** @param {Rounding} rules */
  constructor(rules) {
    this.rules = rules;
  }

  /** The decimals that show so many significant digits. @param {number} number */
  #significant(number, digits = 2) {
    return digits - 1 - Number(number.toExponential(this.rules.kept - 1).split("e")[1]);
  }

  /**
   * @param {number} number
   * @param {number} wanted Decimals.
   * @param {Towards} towards
   */
  #rounded(number, wanted, towards, smallest = this.rules.plain[0]) {
    const decimals = number ? Math.min(wanted, this.#significant(number, this.rules.kept)) : wanted;
    const [mantissa, exponent] = number.toExponential(this.rules.kept - 1).split("e");
    const units = towards(Number(`${mantissa}e${Number(exponent) + decimals}`));
    if (!units) return (0).toFixed(decimals > 0 && decimals <= 6 ? decimals : 0);
    const [size, places] = [Math.abs(Number(`${units}e${-decimals}`)), Math.max(decimals, 0)];
    const text =
      smallest <= size && size < this.rules.plain[1]
        ? size.toFixed(places).replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","))
        : size.toExponential(String(Math.abs(units)).length - 1);
    return (units < 0 ? "−" : "") + text;
  }

  /**
   * Rounding never turns what is only unlikely into 0%, or what is only likely into 100%.
   * @param {number} probability
   */
  percent(probability, decimals = 0) {
    const [step, rest] = [10 ** -decimals, 100 * (1 - probability)];
    if (probability > 0 && 100 * probability < step / 2) return `<${step.toFixed(decimals)}%`;
    if (rest > 1e-10 && rest <= step / 2) return `>${(100 - step).toFixed(decimals)}%`;
    return `${this.#rounded(100 * probability, decimals, nearest)}%`;
  }

  /** In five characters or so, for a picture. @param {number} probability */
  brief(probability) {
    if (!(probability > 0 && probability < this.rules.rare)) return this.percent(probability);
    if (probability < 1e-4) return this.#rounded(probability, this.#significant(probability, 1), nearest, 1);
    return `${Number((100 * probability).toPrecision(1))}%`;
  }

  /** The decimals of a percentage that the interval supports. @param {Estimate} estimate */
  #decimalsFor(estimate) {
    return hasWidth(estimate) ? within(-Math.floor(Math.log10(50 * (estimate.high - estimate.low))), 0, 3) : 1;
  }

  /**
   * Where the estimate is a rare chance, or nearly certain, each number shows two digits of what is rare.
   * @param {number} probability
   * @param {Estimate} estimate
   * @param {Towards} towards
   */
  #percentage(probability, estimate, towards) {
    const [rare, usual] = [probability, estimate.value].map((own) => Math.min(own, 1 - own));
    const shows = usual < this.rules.rare && rare > Math.max(1e-5 * usual, 1e-12 * probability);
    const decimals = Math.max(this.#decimalsFor(estimate), shows ? this.#significant(100 * rare) : 0);
    return `${this.#rounded(100 * probability, decimals, towards, 1e-7)}%`;
  }

  /** @param {Estimate} estimate */
  chance(estimate) {
    const isCertain = !hasWidth(estimate) && Number.isInteger(estimate.value);
    return isCertain ? this.percent(estimate.value) : this.#percentage(estimate.value, estimate, nearest);
  }

  /** Rounded outward, so that what is printed holds all of the interval. @param {Estimate} estimate */
  chanceEnds(estimate) {
    return [this.#percentage(estimate.low, estimate, Math.floor), this.#percentage(estimate.high, estimate, Math.ceil)];
  }

  /**
   * A difference of chances in percentage points: its value and its ends. Only 0 reads as 0.
   * @param {Estimate} estimate
   */
  points(estimate) {
    const { value, low, high } = estimate;
    return [nearest, Math.floor, Math.ceil].map((towards, place) => {
      const number = 100 * [value, low, high][place];
      if (Math.abs(number) < 1e-10) return "0";
      const usual = this.#decimalsFor(estimate);
      const decimals = towards(number * 10 ** usual) ? usual : this.#significant(number, 1);
      return (number > 0 ? "+" : "") + this.#rounded(number, decimals, towards);
    });
  }

  /** A payoff without an interval. @param {number} number */
  amount(number, digits = 4) {
    const text = number ? this.#rounded(number, Math.max(this.#significant(number, digits), 0), nearest) : "0";
    return text.includes(".") ? text.replace(/\.?0*(?=e|$)/, "") : text;
  }

  /**
   * A payoff and its ends, with two digits of the interval's width, and of each number unless the interval spans 0.
   * @param {Estimate} estimate
   */
  amounts({ value, low, high }) {
    return [nearest, Math.floor, Math.ceil].map((towards, place) => {
      const number = [value, low, high][place];
      if (low === high || (!number && !place)) return this.amount(number);
      const own = low < 0 && high > 0 ? Math.min(this.#significant(number), 0) : this.#significant(number);
      const counts = Math.abs(number) > this.rules.negligible * Math.abs(value);
      return this.#rounded(number, Math.max(this.#significant(high - low), counts ? own : -Infinity), towards);
    });
  }
}
