// The order in which to sum variables out, by the greedy rules of inference/ordering.py.

import { productOf, total } from "./arrays.js";

/** @typedef {(around: number[], graph: Set<number>[], sizes: number[]) => number} Rule From a variable's neighbours. */

/** @type {Rule} */
function tableSize(around, _, sizes) {
  return productOf(around.map((other) => sizes[other]));
}

/** @type {Rule} */
function fillIn(around, graph) {
  return total(around.map((one) => around.filter((other) => other !== one && !graph[one].has(other)).length));
}

/** @type {Rule} */
function weightedFillIn(around, graph, sizes) {
  const apart = (/** @type {number} */ one) => around.filter((other) => other !== one && !graph[one].has(other));
  return total(around.map((one) => sizes[one] * total(apart(one).map((other) => sizes[other]))));
}

/**
 * Null where every rule makes tables of `most` cells or more.
 * @param {number[][]} scopes
 * @param {number[]} sizes
 * @param {number[]} kept
 * @param {number[]} worthFill Each dearer rule is tried only while the best order so far has more cells than this.
 * @param {number} most
 */
export function* eliminationOrder(scopes, sizes, kept, worthFill, most) {
  let best = yield* greedyOrder(scopes, sizes, kept, tableSize, most);
  for (const [place, rule] of [fillIn, weightedFillIn].entries()) {
    if (best && best.cells <= worthFill[place]) break;
    best = (yield* greedyOrder(scopes, sizes, kept, rule, best?.cells ?? most)) ?? best;
  }
  return best?.order ?? null;
}

/**
 * @param {number[][]} scopes
 * @param {number[]} sizes
 * @param {number[]} kept
 * @param {Rule} rule
 * @param {number} most
 */
function* greedyOrder(scopes, sizes, kept, rule, most) {
  const graph = sizes.map(() => /** @type {Set<number>} */ (new Set()));
  const join = (/** @type {number[]} */ scope) => {
    for (const one of scope) for (const other of scope) if (other !== one) graph[one].add(other);
  };
  scopes.forEach(join);
  const open = [...new Set(scopes.flat())].filter((variable) => !kept.includes(variable)).sort((a, b) => a - b);
  const ratings = new Map(open.map((variable) => [variable, rule([...graph[variable]], graph, sizes)]));
  const order = [];
  let cells = 0;
  while (ratings.size) {
    let [chosen, least] = [-1, Infinity];
    for (const [variable, rating] of ratings) {
      if (chosen < 0 || rating < least || (rating === least && graph[variable].size < graph[chosen].size)) {
        [chosen, least] = [variable, rating];
      }
    }
    const around = [...graph[chosen]];
    cells += sizes[chosen] * tableSize(around, graph, sizes);
    if (cells >= most) return null;
    order.push(chosen);
    ratings.delete(chosen);
    for (const other of around) graph[other].delete(chosen);
    join(around);
    const further = rule !== tableSize && least > 0 ? around.flatMap((other) => [...graph[other]]) : [];
    for (const other of new Set([...around, ...further])) {
      if (ratings.has(other)) ratings.set(other, rule([...graph[other]], graph, sizes));
    }
    yield;
  }
  return { order, cells };
}
