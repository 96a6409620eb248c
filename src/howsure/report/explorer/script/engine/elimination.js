// Exact inference: tables are multiplied two at a time while the variables are summed out, as in inference/plan.py.
// Going back through the same steps gives every variable's chances.

import { divide, normalize, offsetsOf, productOf, total, within } from "./arrays.js";
import { eliminationOrder } from "./ordering.js";

/** @import { Work } from "../slices.js" */
/** @import { Family } from "./family.js" */
/** @import { Inference, Solved } from "./solving.js" */

/**
 * @typedef {{scope: number[], length: number}} Tensor With the last variable fastest.
 * @typedef {{offsets: Int32Array, stride: number}} Reading Where the terms of each entry of a result lie in a tensor.
 * @typedef {{left: number, right: number, summed: number, terms: number, readings?: Reading[]}} Step
 */

const BLOCK_ENTRIES = 2 ** 20; // in all the lanes that are run together
const MOST_LANES = 128;
const MOST_ENTRIES = 2 ** 24; // that a phone can spare the memory for
const PRODUCTS_AT_ONCE = 2 ** 19;

export class Elimination {
  /** The constant 1, then each family's table, then each step's result. @type {Tensor[]} */
  #tensors = [];
  /** @type {Step[]} */
  #steps = [];

  /**
   * Null where one world would take more than the `budget` of multiplications.
   * @param {Inference} rules
   * @param {Family[]} families
   * @param {number[] | null} targets
   * @param {number} budget
   * @returns {Work<Elimination | null>}
   */
  static *planned({ cellCost, productCost, worthFill }, families, targets, budget) {
    const costs = families.map((own) => own.combinations * (cellCost * own.cells + own.node.conditional.cost));
    const products = (budget - total(costs)) / productCost;
    if (!(products > 0)) return null;
    const places = new Map(families.map(({ node }, place) => [node.variable, place]));
    const [sizes, kept] = [families.map(({ size }) => size), (targets ?? []).map((own) => Number(places.get(own)))];
    const scopes = families.map(({ parents, node }) =>
      [...parents, node.variable]
        .map((own) => Number(places.get(own)))
        .filter((at) => sizes[at] > 1 || kept.includes(at)),
    );
    const order = yield* eliminationOrder(scopes, sizes, kept, worthFill, products + 1);
    const plan = order && new Elimination(families, targets, sizes, scopes, order);
    return plan && (plan.products <= products || !families.length) && plan.entries <= MOST_ENTRIES ? plan : null;
  }

  /**
   * @param {Family[]} families
   * @param {number[] | null} targets
   * @param {number[]} sizes By place among the families, as are the scopes and the order.
   * @param {number[][]} scopes
   * @param {number[]} order
   */
  constructor(families, targets, sizes, scopes, order) {
    this.families = families;
    this.targets = targets;
    this.sizes = sizes;
    const [tensors, ranks] = [this.#tensors, new Map(order.map((variable, rank) => [variable, rank]))];
    const buckets = [...order, -1].map(() => /** @type {number[]} */ ([]));
    const made = (/** @type {number[]} */ scope) =>
      tensors.push({ scope, length: productOf(scope.map((own) => sizes[own])) }) - 1;
    const file = (/** @type {number} */ tensor) =>
      buckets[Math.min(order.length, ...tensors[tensor].scope.map((own) => ranks.get(own) ?? Infinity))].push(tensor);
    const combined = (/** @type {number} */ left, /** @type {number} */ right, summed = -1) => {
      this.#steps.push({ left, right, summed, terms: sizes[summed] ?? 1 });
      return made([...new Set([...tensors[right].scope, ...tensors[left].scope])].filter((own) => own !== summed));
    };
    made([]);
    for (const scope of scopes) file(made(scope));
    for (const [rank, bucket] of buckets.entries()) {
      bucket.sort((a, b) => tensors[a].length - tensors[b].length);
      while (bucket.length < 2) bucket.unshift(0);
      const smaller = bucket.slice(0, -1).reduce((product, tensor) => combined(product, tensor));
      const result = combined(smaller, bucket[bucket.length - 1], order[rank]);
      if (rank < order.length) file(result);
    }
    this.products = total(this.#steps.map(({ terms }, at) => terms * tensors[families.length + 1 + at].length));
    this.entries = total(tensors.map(({ length }) => length));
  }

  /**
   * @param {number} lanes
   * @returns {Work<Solved>}
   */
  *run(lanes) {
    const asked = this.families.filter(({ node, known }) => !known && (this.targets?.includes(node.variable) ?? true));
    const shares = new Map(asked.map(({ node, size }) => [node.variable, new Float64Array(size * lanes)]));
    const [logs, block] = [new Float64Array(lanes), within(Math.floor(BLOCK_ENTRIES / this.entries), 1, MOST_LANES)];
    for (let first = 0; first < lanes; first += block) {
      const count = Math.min(block, lanes - first);
      /** @type {Float64Array[]} */
      const values = [new Float64Array(count).fill(1)];
      for (const family of this.families) values.push(yield* family.table(first, count));
      const sums = yield* this.#forward(values, logs.subarray(first, first + count));
      const slopes = this.targets ? null : yield* this.#backward(values, sums);
      for (const [place, { node, size }] of this.families.entries()) {
        const into = shares.get(node.variable);
        if (!into) continue;
        const table = values[slopes ? place + 1 : values.length - 1];
        addByCell(into.subarray(first), lanes, size, table, slopes?.[place + 1], count);
      }
    }
    return { shares, logs, effective: Infinity };
  }

  /**
   * Each result is scaled to add up to 1, so that many unlikely findings don't underflow. Returns what they added up to.
   * @param {Float64Array[]} values
   * @param {Float64Array} logs
   */
  *#forward(values, logs) {
    const lanes = logs.length;
    const sums = [];
    for (const step of this.#steps) {
      const { scope, length } = this.#tensors[values.length];
      step.readings ??= [step.left, step.right].map((tensor) => this.#reading(tensor, scope, step.summed));
      const [result, run] = [new Float64Array(length * lanes), Math.ceil(PRODUCTS_AT_ONCE / (step.terms * lanes))];
      for (let from = 0; from < length; from += run) {
        multiply(result, values[step.left], values[step.right], step, lanes, from, Math.min(from + run, length));
        yield;
      }
      const sum = normalize(result, lanes);
      for (let lane = 0; lane < lanes; lane++) logs[lane] += Math.log(sum[lane]);
      values.push(result);
      sums.push(sum);
    }
    return sums;
  }

  /**
   * How the logarithm of the findings' probability moves with each entry of each tensor.
   * @param {Float64Array[]} values
   * @param {Float64Array[]} sums
   */
  *#backward(values, sums) {
    const [lanes, slopes] = [sums[0].length, values.map(({ length }) => new Float64Array(length))];
    slopes[values.length - 1].fill(1);
    for (const [place, step] of [...this.#steps.entries()].reverse()) {
      const [result, run] = [
        slopes[this.families.length + 1 + place],
        Math.ceil(PRODUCTS_AT_ONCE / (step.terms * lanes)),
      ];
      divide(result, sums[place]);
      for (let from = 0, length = result.length / lanes; from < length; from += run) {
        passBack(result, values, slopes, step, lanes, from, Math.min(from + run, length));
        yield;
      }
    }
    return slopes;
  }

  /**
   * @param {number} tensor
   * @param {number[]} result Its scope.
   * @param {number} summed
   */
  #reading(tensor, result, summed) {
    const { scope } = this.#tensors[tensor];
    const sizesOf = (/** @type {number[]} */ variables) => variables.map((own) => this.sizes[own]);
    const strideOf = (/** @type {number} */ own) =>
      scope.includes(own) ? productOf(sizesOf(scope.slice(scope.indexOf(own) + 1))) : 0;
    return { offsets: offsetsOf(sizesOf(result), result.map(strideOf)), stride: strideOf(summed) };
  }
}

/**
 * @param {Float64Array} result
 * @param {Float64Array} left
 * @param {Float64Array} right
 * @param {Step} step
 * @param {number} lanes
 * @param {number} from
 * @param {number} to
 */
function multiply(result, left, right, { terms, readings = [] }, lanes, from, to) {
  const [{ offsets: lefts, stride: leftStride }, { offsets: rights, stride: rightStride }] = readings;
  for (let entry = from; entry < to; entry++) {
    for (let term = 0; term < terms; term++) {
      let i = (lefts[entry] + term * leftStride) * lanes;
      let j = (rights[entry] + term * rightStride) * lanes;
      for (let k = entry * lanes, end = k + lanes; k < end; ) result[k++] += left[i++] * right[j++];
    }
  }
}

/**
 * @param {Float64Array} result Its slopes.
 * @param {Float64Array[]} values
 * @param {Float64Array[]} slopes
 * @param {Step} step
 * @param {number} lanes
 * @param {number} from
 * @param {number} to
 */
function passBack(result, values, slopes, { left, right, terms, readings = [] }, lanes, from, to) {
  const [{ offsets: lefts, stride: leftStride }, { offsets: rights, stride: rightStride }] = readings;
  const [ones, others, byOnes, byOthers] = [values[left], values[right], slopes[left], slopes[right]];
  for (let entry = from; entry < to; entry++) {
    for (let term = 0; term < terms; term++) {
      let i = (lefts[entry] + term * leftStride) * lanes;
      let j = (rights[entry] + term * rightStride) * lanes;
      for (let k = entry * lanes, end = k + lanes; k < end; k++, i++, j++) {
        byOnes[i] += result[k] * others[j];
        byOthers[j] += result[k] * ones[i];
      }
    }
  }
}

/**
 * Add a table of (anything, cells, lanes), times its slopes if there are any, to (cells, `stride`).
 * @param {Float64Array} into
 * @param {number} stride
 * @param {number} cells
 * @param {Float64Array} table
 * @param {Float64Array | undefined} slopes
 * @param {number} lanes
 */
function addByCell(into, stride, cells, table, slopes, lanes) {
  for (let at = 0, cell = 0; at < table.length; cell = (cell + 1) % cells) {
    for (let lane = 0; lane < lanes; lane++, at++) into[cell * stride + lane] += table[at] * (slopes ? slopes[at] : 1);
  }
}
