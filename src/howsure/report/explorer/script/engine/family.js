// One variable under the findings: the chances of its cells for any cells of its parents, times what is known of it.

import { offsetsOf, productOf } from "./arrays.js";

/** @import { Work } from "../slices.js" */
/** @import { Chances } from "./conditionals.js" */
/** @import { Evidence } from "./evidence.js" */

export class Family {
  /** @type {Chances | undefined} */
  #chances;
  /** @type {Int32Array[] | undefined} */
  #mesh;

  /**
   * @param {Evidence} evidence
   * @param {number} variable
   */
  constructor(evidence, variable) {
    const sizeOf = (/** @type {number} */ own) => evidence.refit.nodes[own].cells.states.length;
    this.evidence = evidence;
    this.node = evidence.refit.nodes[variable];
    this.known = evidence.known.get(variable);
    this.weights = evidence.weights.get(variable);
    this.forced = evidence.forced.has(variable);
    /** The parents that the findings leave open. */
    this.parents = evidence.parents(variable).filter((parent) => !evidence.known.has(parent));
    this.sizes = this.parents.map(sizeOf);
    this.combinations = productOf(this.sizes);
    this.cells = sizeOf(variable);
    /** A known variable has one cell left, whose chance is its likelihood. */
    this.size = this.known ? 1 : this.cells;
  }

  /**
   * (combinations of the open parents, size, lanes)
   * @param {number} first
   * @param {number} lanes
   */
  table(first, lanes) {
    if (!this.#mesh) {
      this.#mesh = [];
      for (const parent of this.parents) {
        const strides = this.parents.map((other) => Number(other === parent));
        this.#mesh[parent] = offsetsOf(this.sizes, strides);
      }
    }
    return this.#inRows(this.#mesh, this.combinations, first, lanes);
  }

  /**
   * The chances in some particles of one world, and where each particle's start. With few combinations, they share.
   * @param {Int32Array[]} cells By variable.
   * @param {number} count
   * @param {number} lane
   * @returns {Work<{chances: Float64Array, starts: Int32Array}>}
   */
  *inParticles(cells, count, lane) {
    if (this.combinations > count) {
      return { chances: yield* this.#inRows(cells, count, lane, 1), starts: offsetsOf([count], [this.size]) };
    }
    const starts = new Int32Array(count);
    for (const [place, parent] of this.parents.entries()) {
      const [own, stride] = [cells[parent], productOf(this.sizes.slice(place + 1)) * this.size];
      for (let particle = 0; particle < count; particle++) starts[particle] += own[particle] * stride;
    }
    return { chances: yield* this.table(lane, 1), starts };
  }

  /**
   * @param {Int32Array[]} cells By variable.
   * @param {number} rows
   * @param {number} first
   * @param {number} lanes
   * @returns {Work<Float64Array>}
   */
  *#inRows(cells, rows, first, lanes) {
    const { node, weights, known } = this;
    if (this.forced) return weighted(new Float64Array(this.size * lanes).fill(1), weights ?? [1], lanes);
    this.#chances ??= node.conditional.given(node.parents.map((parent) => this.evidence.known.get(parent)));
    const open = node.parents.map((parent) => cells[parent]);
    const chances = yield* this.#chances(open, rows, first, lanes);
    if (known) return likelihoods(chances, this.cells, lanes, known.place, node.cells.grid?.shares);
    return weights ? weighted(chances, weights, lanes) : chances;
  }
}

/**
 * @param {Float64Array} chances
 * @param {number[]} weights
 * @param {number} lanes
 */
function weighted(chances, weights, lanes) {
  for (let at = 0; at < chances.length; ) {
    for (const weight of weights) for (let lane = 0; lane < lanes; lane++) chances[at++] *= weight;
  }
  return chances;
}

/**
 * (rows, lanes). A number's is relative to its overall density, and blends the two nearest cells in the logarithms.
 * @param {Float64Array} chances
 * @param {number} cells
 * @param {number} lanes
 * @param {number} place
 * @param {number[] | undefined} shares
 */
function likelihoods(chances, cells, lanes, place, shares) {
  const [found, below, part] = [new Float64Array(chances.length / cells), Math.floor(place), place % 1];
  const overall = shares ? shares[below] ** (1 - part) * shares[Math.ceil(place)] ** part : 1;
  for (let to = 0, from = below * lanes; to < found.length; from += (cells - 1) * lanes) {
    for (let lane = 0; lane < lanes; lane++, from++) {
      const lower = chances[from];
      found[to++] = (part && lower ? lower * (chances[from + lanes] / lower) ** part : lower) / overall;
    }
  }
  return found;
}
