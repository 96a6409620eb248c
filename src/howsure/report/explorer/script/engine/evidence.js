// Findings on the cells of one group of worlds, as in inference/worlds/findings.py.

import { total, within } from "./arrays.js";
import { Family } from "./family.js";
import { reached } from "./separation.js";

/** @import { Finding } from "../scenario.js" */
/** @import { Cells, Grid, Refit } from "./model.js" */

/**
 * @typedef {object} Known
 * @property {number} cell That holds it.
 * @property {number} place Among the cells' centres: 2.25 is a quarter of the way from the third to the fourth.
 * @property {number} beyond How far the trend goes on past the outer centres, in standard deviations.
 */

/**
 * No number lies part of the way to a tied cell, or beyond the outer centres.
 * @param {Grid} grid
 * @param {number} number
 * @returns {Known}
 */
export function knownNumber({ edges, centres, tied, sd, trend, farthest }, number) {
  const cell = edges.filter((edge) => edge < number).length;
  const other = number < centres[cell] ? cell - 1 : cell + 1;
  const part =
    tied[cell] || (tied[other] ?? true) ? 0 : (number - centres[cell]) / Math.abs(centres[other] - centres[cell]);
  const past = (number - within(number, centres[0], centres[centres.length - 1])) / (sd || Infinity);
  return { cell, place: cell + part, beyond: trend * within(past, farthest[0], farthest[1]) };
}

/**
 * @param {Cells} cells
 * @param {number} state
 */
export function cellsIn({ states }, state) {
  return states.map((own) => Number(own === state));
}

export class Evidence {
  /** @type {Map<number, Known>} */
  known = new Map();
  /** For each cell of a variable that a finding leaves open. @type {Map<number, number[]>} */
  weights = new Map();
  /** @type {Set<number>} */
  forced = new Set();
  /** @type {Family[]} */
  #families = [];

  /**
   * @param {Refit} refit
   * @param {Finding[]} findings
   */
  constructor(refit, findings) {
    this.refit = refit;
    for (const { variable, state, number, forced, weights } of findings) {
      const [{ cells }, stated] = [refit.nodes[variable], weights?.[refit.number]];
      if (forced) this.forced.add(variable);
      if (stated) this.weights.set(variable, stated);
      else if (!cells.grid) this.known.set(variable, { cell: state, place: state, beyond: 0 });
      else if (number !== null) this.known.set(variable, knownNumber(cells.grid, number));
      else {
        // A number that is set to a bin falls within it as the data does.
        const inside = cellsIn(cells, state).map((own, cell) => own * (forced ? (cells.grid?.shares[cell] ?? 1) : 1));
        this.weights.set(variable, forced ? inside.map((own) => own / total(inside)) : inside);
      }
    }
  }

  /** @param {number} variable */
  parents(variable) {
    return this.forced.has(variable) ? [] : this.refit.nodes[variable].parents;
  }

  /** @param {number} variable */
  family(variable) {
    this.#families[variable] ??= new Family(this, variable);
    return this.#families[variable];
  }

  /**
   * The variables whose families bear on the targets, parents first; if `whole`, on the findings' probability too.
   * @param {number[]} targets
   * @param {boolean} whole
   */
  needed(targets, whole) {
    const { known, forced, refit } = this;
    const observed = [...known.keys(), ...this.weights.keys()].filter((variable) => !forced.has(variable));
    const above = reached([...targets, ...observed], (variable) => this.parents(variable));
    for (const variable of forced) if (known.has(variable)) above.delete(variable);
    if (whole) return refit.order.filter((variable) => above.has(variable));
    const touching = (/** @type {number} */ variable) =>
      [variable, ...refit.children[variable].filter((child) => !forced.has(child))].filter((own) => above.has(own));
    const linked = reached(targets.flatMap(touching), (child) =>
      [child, ...this.parents(child)].filter((own) => !known.has(own)).flatMap(touching),
    );
    return refit.order.filter((variable) => linked.has(variable));
  }
}
